/* A program as functions of the loop IR: its kernels, and the plan and host functions that
 * runtime/generated.h describes. */
#ifndef PGC_CODEGEN_HOST_H
#define PGC_CODEGEN_HOST_H

#include "codegen/loops/loop.h"
#include "codegen/machine_code.h"

typedef VEC(LoopFunction *) LoopFunctions;

MUST_USE bool lower_program(Arena *arena, const Version *version, Manifest *manifest,
                            LoopFunctions *functions, Diag *diag);

/* As in `conv 3x3 f32[1,56,56,64] from conv2d 'res2a'`. */
const char *describe_launch(Arena *arena, const Op *op);

#endif
