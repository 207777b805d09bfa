/* Editing what a function takes and gives. */
#ifndef PGC_PASSES_AUTODIFF_SIGNATURE_H
#define PGC_PASSES_AUTODIFF_SIGNATURE_H

#include "passes/pass.h"

/* As in `w@GRAD`. */
const char *gradient_name(Arena *arena, const char *name);

/* One without a name is called by its position, as in `output0`. */
const char *input_label(Arena *arena, const Function *function, int index);
const char *output_label(Arena *arena, const Function *function, int index);
/* The first with that label, or -1. */
int input_position(Arena *arena, const Function *function, const char *label);
int output_position(Arena *arena, const Function *function, const char *label);

/* An open size that is not yet in use. */
Dim new_input_size(Program *program, int axis);
/* A new last input of the builder's function, as a value of `type`. Where an input cannot have one
 * of the sizes, it gets a new size that is required to be the same. */
Value *append_input(Builder *b, Type type, const char *name);

typedef struct Output {
    const char *name;
    Value *value;
} Output;

typedef VEC(Output) Outputs;

/* Ends the function in a `return` of the outputs that it has, if any, and then of these. */
void append_outputs(PassContext *context, Function *function, Outputs added);

#endif
