/* Running a program in either way, many times over in one command. */
#ifndef PGC_TOOLS_PGC_CHECK_EVALUATE_H
#define PGC_TOOLS_PGC_CHECK_EVALUATE_H

#include "tools/pgc/steps.h"

/* `job` without its instruments, dumps and reports. */
Job unwatched_job(const Job *job);
/* The same, with an arena and a Diag of its own. Destroy its arena afterwards. */
Job scratch_job(const Job *job);
/* Moves the scratch job's errors to `job`. Returns false. */
bool pass_errors_on(const Job *scratch, Job *job);

/* Whatever --passes says, only `required` runs. */
MUST_USE bool required_only(const Job *job, const char *required, Passes *passes);

/* Those of --input, and seeded ones for the rest. NULL on an error. */
const Tensor *check_inputs_for(Job *job, const Program *program);

/* The outputs, in the job's arena. `at` is NULL on an error. */
typedef struct Results {
    const Tensor *at;
    int count;
} Results;

/* This decomposes the program first. */
Results interpret_program(Job *job, Program *program, const Tensor *inputs);
/* For a program that is ready for code generation. `*was_built` tells a failed run from a failed
 * compilation. */
Results execute_program(Job *job, Program *program, const Tensor *inputs, bool *was_built);

#endif
