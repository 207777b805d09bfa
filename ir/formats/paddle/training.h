/* What is worked out about a training program before its ops are imported. */
#ifndef PGC_IR_FORMATS_PADDLE_TRAINING_H
#define PGC_IR_FORMATS_PADDLE_TRAINING_H

#include "ir/formats/load.h"
#include "ir/formats/paddle/source.h"

/* A gradient op, in terms of its forward op. */
struct Pairing {
    int forward; /* its position; -1 if there is none */
    Links seeds; /* what the gradient op reads, by the forward op's results */
    Links wants; /* what it writes, by the forward op's operands */
};

/* `conv2d` for `conv2d_grad`; NULL if `type` is not that of a gradient op. */
const char *forward_type(Arena *arena, const char *type);
/* The variable `v` for `v@GRAD`; NULL for any other name. */
const Variable *owner_by_name(const Source *source, const Variable *gradient);
/* Gives each gradient op of the program's own block its `pairing`. True if there is any. */
bool pair_gradients(Source *source);

/* Pairs the gradient ops, and finds the state, the learning rate and the loss. `startup` may be
 * NULL. False if there is one, though the program does not train. If only predictions are
 * fetched, it is read as a program that does not. */
MUST_USE bool plan_training(Source *source, const Source *startup, const LoadOptions *options,
                            Diag *diag);

#endif
