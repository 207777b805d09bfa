/* Reading a program from whatever a user names: a file, a folder or a path prefix. */
#ifndef PGC_IR_FORMATS_LOAD_H
#define PGC_IR_FORMATS_LOAD_H

#include "ir/ir.h"

typedef struct InputShape {
    const char *name;
    Ints shape; /* -1 leaves a dimension open */
} InputShape;

typedef struct InputValue {
    const char *name;
    Tensor value;
} InputValue;

typedef struct LoadOptions {
    const char *params; /* the weights; NULL to look beside the program */
    bool random_params; /* make up the weights if there are none */
    uint64_t seed;
    VEC(InputShape) shapes;    /* these replace the declared shapes, but not the ranks */
    VEC(InputValue) values;    /* these inputs become constants */
    VEC(const char *) fetches; /* the outputs, by name; none keeps the program's own */
    const OpSet *ops;          /* ops beyond the built-in ones, or NULL */
    const char *startup;       /* the start-up program of a Paddle training program, or NULL */
    Diag *notes;               /* gets what is no error, but worth saying; may be NULL */
} LoadOptions;

/* A verified program that lives in `arena`, or NULL with every problem found in `diag`. */
Program *load_program(Arena *arena, const char *path, const LoadOptions *options, Diag *diag);

#endif
