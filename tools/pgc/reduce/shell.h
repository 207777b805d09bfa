/* Running the user's test on a candidate. */
#ifndef PGC_TOOLS_PGC_REDUCE_SHELL_H
#define PGC_TOOLS_PGC_REDUCE_SHELL_H

#include "ir/support/diag.h"

typedef enum Outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
    OUTCOME_TIMED_OUT,
    OUTCOME_ERROR, /* it could not start, or pgc was told to stop; see the Diag */
} Outcome;

/* `test` with `path`, quoted for the shell, in place of each {}, or else at its end. */
const char *shell_command(Arena *arena, const char *test, const char *path);

/* The command's output goes to the file `log`. Whatever it started ends with it. */
Outcome shell_run(const char *command, const char *log, double seconds, Diag *diag);

#endif
