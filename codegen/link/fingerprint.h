/* Telling whether ranks hold the same program. */
#ifndef PGC_CODEGEN_LINK_FINGERPRINT_H
#define PGC_CODEGEN_LINK_FINGERPRINT_H

#include "ir/ir.h"

/* A hash of all that ranks must share: the ops with their schedules, and the params, but not the
 * initial values of the state, which become rank 0's. */
uint64_t program_fingerprint(const Program *program);

#endif
