/* --loss, --optimizer and the other flags that make a training step of a program. */
#ifndef PGC_TOOLS_PGC_TRAINING_H
#define PGC_TOOLS_PGC_TRAINING_H

#include "passes/pipeline.h"
#include "tools/pgc/command.h"

/* The passes that those flags stand for, perhaps none. `program` is NULL if none has been read.
 * NULL on an error. */
Pipeline *training_passes(Job *job, const Program *program);

/* Runs them, under the job's instruments. They come before all others, and as they say what the
 * program is to compute, neither --opt-disable nor a bisect limit leaves any out. */
MUST_USE bool apply_training_flags(Job *job, Program *program);

#endif
