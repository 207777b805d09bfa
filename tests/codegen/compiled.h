/* Compiling a program and running it in this process. Each function fails the test if it cannot do
 * its job. */
#ifndef PGC_TESTS_CODEGEN_COMPILED_H
#define PGC_TESTS_CODEGEN_COMPILED_H

#include "codegen/link/library.h"
#include "tests/ir/harness.h"

typedef struct Build {
    const char *cpu;    /* NULL for this machine's */
    const char *passes; /* NULL for only those that code generation needs */
    bool external_weights;
} Build;

/* The architecture that the variable TEST_GPU names, or NULL. With one, everything is compiled for
 * it, and runs through whichever libcuda.so.1 the loader finds. */
const char *tested_gpu(void);

/* One processor of each vector width that this machine can run; for a GPU, one host. */
typedef struct Cpus {
    const char *at[3];
    int count;
} Cpus;

Cpus runnable_cpus(void);

typedef struct Compiled {
    Library library;
    pgc_model *model;
} Compiled;

const Compiled *compile_or_fail(Arena *arena, Program *program, Build build);

/* The outputs, or NULL if the inputs are refused. A page that may not be touched lies right in
 * front of every buffer with one thread, and right behind it with more. The outputs and the
 * workspace start out as NaNs. A GPU has a workspace of its own. */
Tensor *run_compiled(Arena *arena, const Compiled *compiled, const Tensor *inputs, int threads,
                     pgc_error *error);
Tensor *run_or_fail(Arena *arena, const Compiled *compiled, const Tensor *inputs);

#endif
