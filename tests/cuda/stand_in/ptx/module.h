/* Reading PTX text into kernels that the machine can run. */
#ifndef PGC_TESTS_CUDA_STAND_IN_PTX_MODULE_H
#define PGC_TESTS_CUDA_STAND_IN_PTX_MODULE_H

#include "tests/cuda/stand_in/machine/code.h"

typedef struct Module {
    int target; /* 80 for sm_80 */
    VEC(Kernel *) kernels;
    const char *error; /* NULL unless the text was refused */
} Module;

/* The module's variables stay on the device until the arena is destroyed. */
Module *read_module(Arena *arena, const char *text, int device);

#endif
