/* Finding what made compiled code differ from the interpreter. */
#ifndef PGC_TOOLS_PGC_CHECK_BLAME_H
#define PGC_TOOLS_PGC_CHECK_BLAME_H

#include "tools/pgc/check/trial.h"

/* Reports, as errors of the reference's job, the rewrite or the kernel that spoils `wrong`.
 * Rewrites are numbered as in `plain`, the trial without probes, which may be the same one. */
void blame(const Reference *reference, Trial *wrong, const Trial *plain);

#endif
