/* Reading Paddle's programs: legacy ProgramDesc and PIR JSON. docs/paddle.md describes them.
 *
 * legacy.c and pir.c parse into one form (source.h), weights.c finds its data, and import.c builds
 * the IR through the importers in ops/, each of which serves both formats. */
#ifndef PGC_IR_FORMATS_PADDLE_PADDLE_H
#define PGC_IR_FORMATS_PADDLE_PADDLE_H

#include "ir/formats/load.h"
#include "ir/support/file.h"

bool looks_like_paddle(Bytes file);
/* True for the ops of inputs, outputs and control flow. */
bool paddle_reserves(const char *type);

/* A verified program, or NULL. Messages start with `path`, beside which the weights are found. */
Program *read_paddle(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                     Diag *diag);

#endif
