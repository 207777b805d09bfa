/* The walk behind `ir_grad`, for it and for the rules of ops that hold blocks. */
#ifndef PGC_IR_AUTODIFF_BACKPROP_H
#define PGC_IR_AUTODIFF_BACKPROP_H

#include "ir/autodiff/grad.h"
#include "ir/core/opdef.h"

/* What is known of each value's gradient so far. */
typedef struct Backprop Backprop;

Backprop *backprop_create(Arena *arena, Builder *b, bool ignore_custom_rules);
/* One that knows nothing, and has the same arena and options. */
Backprop *backprop_nested(const Backprop *outer, Builder *b);
Arena *backprop_arena(const Backprop *p);

/* In this order: say which values are the inputs and which are stopped, */
void backprop_vary(Backprop *p, const Value *input);
void backprop_stop(Backprop *p, const Value *value);
/* find what depends on the inputs in the ops from `first` to `last`, both included, */
void backprop_trace(Backprop *p, const Op *first, const Op *last);
bool backprop_varies(const Backprop *p, const Value *value);
/* seed the outputs, */
void backprop_add(Backprop *p, const Value *value, Value *gradient);
/* go back through those ops, */
void backprop_run(Backprop *p, const Op *first, const Op *last);
/* and read the inputs' gradients. NULL stands for zeros. */
Value *backprop_gradient(const Backprop *p, const Value *value);
/* Whether an output depends on it, if only through a step such as `floor`. */
bool backprop_reaches(const Backprop *p, const Value *value);

#endif
