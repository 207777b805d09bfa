/* The report: one HTML page, with no script and no other file, on what the passes did to a program
 * and on the kernels and the workspace that came of it. */
#ifndef PGC_TOOLS_PGC_REPORT_REPORT_H
#define PGC_TOOLS_PGC_REPORT_REPORT_H

#include "tools/pgc/report/history.h"

/* `program` is as the passes in `history` left it. */
void report_print(Text *out, const char *title, const Program *program, const Target *target,
                  const History *history);

#endif
