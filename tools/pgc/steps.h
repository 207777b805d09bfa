/* The steps from a file to machine code, which the commands put together. */
#ifndef PGC_TOOLS_PGC_STEPS_H
#define PGC_TOOLS_PGC_STEPS_H

#include "codegen/codegen.h"
#include "passes/pipeline.h"
#include "tools/pgc/command.h"

/* The user's passes, or else `usual`; then `required`, which --opt-disable does not touch. */
typedef struct Passes {
    Pipeline *chosen, *required;
} Passes;

MUST_USE bool parse_passes(Job *job, const char *usual, const char *required, Passes *passes);
/* Only runs them, under the job's instruments. */
MUST_USE bool apply_passes(Job *job, Passes passes, Program *program);
/* Also delivers the dumps, statistics, report or reproducer. */
MUST_USE bool run_passes(Job *job, Passes passes, Program *program);

/* PROGRAM under the flags that say how to read it; NULL on an error. */
Program *read_source(Job *job);
/* The same, then made a training step if the flags ask for one. */
Program *load_source(Job *job);
/* With --weights=external, makes the float params bound. `load_source` does so itself. */
void bind_external_params(const Job *job, const Program *program);

/* Runs the passes and writes what --emit asks for, all of it or nothing. A command that runs the
 * program has the folder to itself. `runtime_cache` may be NULL. */
MUST_USE bool compile_program(Job *job, Passes passes, Program *program, const char *path,
                              const char *runtime_cache);

/* The same for `pgc compile`: to -o or to the job's output, and as a view if --emit names one. */
MUST_USE bool compile_to_output(Job *job, Passes passes, Program *program);

/* `second` may be NULL. */
bool is_same_file(const char *first, const char *second);
/* Refuses to write `path` if it is one of the files that were named for reading. */
MUST_USE bool check_not_a_source(Job *job, const char *path);

#endif
