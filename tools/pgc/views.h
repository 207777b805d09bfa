/* Ways to look at a program besides its text: --emit=dot, --emit=html and --report. */
#ifndef PGC_TOOLS_PGC_VIEWS_H
#define PGC_TOOLS_PGC_VIEWS_H

#include "tools/pgc/command.h"

/* A report's three steps: before the command, after its passes, and once it has succeeded. They do
 * nothing unless a flag asks for one. */
MUST_USE bool begin_report(Job *job);
void fill_report(Job *job, const Program *program);
MUST_USE bool save_report(Job *job);

/* Writes `options.view` of the program, whose passes have run, to -o or to standard output. */
MUST_USE bool emit_view(Job *job, const Program *program);

#endif
