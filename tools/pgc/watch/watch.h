/* The flags that show what the passes do. Each file of this folder serves some of them, with an
 * observer of the job's instruments. All print to standard error. */
#ifndef PGC_TOOLS_PGC_WATCH_WATCH_H
#define PGC_TOOLS_PGC_WATCH_WATCH_H

#include <stdarg.h>
#include <stdio.h>

#include "tools/pgc/steps.h"

/* Sets the job's instruments up as its flags ask. */
MUST_USE bool watch_begin(Job *job);
/* After the last pass, whether or not all went well. */
MUST_USE bool watch_end(Job *job);

/* A line in which names from the model cannot act on the terminal. */
void write_line(FILE *stream, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* The same, on standard error. */
void print_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* --print-before, --print-after, --print-after-all and --print-changed. */
MUST_USE bool watch_ir(Job *job);

/* --pass-remarks and --pass-remarks-missed. */
MUST_USE bool watch_remarks(Job *job);

/* --time-passes and --stats. NULL if neither is given. */
Statistics *watch_statistics(Job *job);
void statistics_print(Statistics *statistics);

/* --ir-dump-directory. The first dump is of `program` as it is now. */
Dumps *watch_dumps(Job *job);
MUST_USE bool dump_input(Dumps *dumps, const Program *program);
/* The loop IR, LLVM IR and assembly. */
MUST_USE bool dump_code(Dumps *dumps, const Program *program, CodegenOptions options);
/* Reports what could not be written while the passes ran. */
MUST_USE bool dumps_succeeded(const Dumps *dumps);

/* After `passes` failed on PROGRAM: finds the pass at fault, saves the program as it was before
 * that pass, and says so in the job's errors. */
void write_reproducer(Job *job, Passes passes);

/* The flags that choose the job's target, as in `--triple=x86_64-linux-gnu --cpu=znver3`. */
const char *target_flags(const Job *job);

#endif
