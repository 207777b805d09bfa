/* Matching the --input flags to the inputs of a program or a library. */
#ifndef PGC_TOOLS_PGC_INPUTS_H
#define PGC_TOOLS_PGC_INPUTS_H

#include "runtime/model.h"
#include "tools/pgc/command.h"

typedef struct Inputs {
    const pgc_tensor_info *at;
    int count;
} Inputs;

/* They live in the job's arena. */
Inputs program_inputs(Job *job, const Program *program);

/* The position of the input that `flag` names, or of the only one for NULL; -1 on an error. */
int find_input(Job *job, Inputs inputs, const char *flag, const char *name);

/* The same files, but an archive without a NAME= stands for each input that it has an array for. */
NamedFiles spread_archives(Arena *arena, Inputs inputs, NamedFiles files);

/* A tensor for each input, without data where no --input gives one. NULL on an error. */
Tensor *read_given_inputs(Job *job, Inputs inputs);
/* The same, but every input must be given. */
Tensor *read_all_inputs(Job *job, Inputs inputs);
/* The same, but seeded numbers stand in. A batch that is left open is 1, and any other open size
 * is `guess`, or an error if that is 0. */
Tensor *seeded_inputs(Job *job, Inputs inputs, int64_t guess);

#endif
