/* What the training passes share: the functions `step` and `evaluate`, and their state. */
#ifndef PGC_PASSES_TRAINING_STEP_H
#define PGC_PASSES_TRAINING_STEP_H

#include "passes/autodiff/signature.h"

/* The function `step`. If there is none yet, the entry point becomes both it and `evaluate`. NULL
 * on an error. */
Function *find_or_make_step(PassContext *context);

/* Puts the builder before the function's `return`. What it makes comes from `what`. */
void build_at_end(Builder *b, const Function *function, const char *what);

Outputs function_outputs(Arena *arena, const Function *function);
void replace_outputs(PassContext *context, Function *function, Outputs outputs);
/* The trainable param whose gradient this is; else NULL. */
Param *param_of_gradient(PassContext *context, Output output);

/* New state, with `value` in every element. */
Param *add_state(Builder *b, const char *name, DType dtype, Ints shape, double value);
/* RANDOM_STATE. The first call makes it, and has `step` count itself in it. */
Param *random_state(PassContext *context, Function *step);
/* The op that stores `param`, or NULL. */
Op *find_store(const Function *function, const Param *param);

/* For the list in the option `glob`: sets `is_chosen[i]` if one matches `names[i]`, which may be
 * NULL. A glob that matches none is an error, in which the names are called `what`. */
MUST_USE bool match_globs(PassContext *context, const char *what, const char *const *names,
                          int count, bool *is_chosen);

#endif
