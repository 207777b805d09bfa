/* The gradient of a block. Nothing that a block computes outlasts it, so its gradient is a block
 * that computes again what it needs from the arguments, and then goes back through that. */
#ifndef PGC_IR_AUTODIFF_REPLAY_H
#define PGC_IR_AUTODIFF_REPLAY_H

#include "ir/autodiff/backprop.h"
#include "ir/core/clone.h"

/* ---- Which values take part. These build nothing, and mark by position. ---- */

/* The results that depend on the arguments that vary. */
void mark_varying_results(Builder *b, const Gradients *g, const Block *block, const bool *varies,
                          bool *results);
/* Of the arguments that vary, those on which a seeded result depends. */
void mark_reached_arguments(Builder *b, const Gradients *g, const Block *block, const bool *varies,
                            const bool *seeded, bool *arguments);

/* ---- Building ---- */

typedef struct Replay {
    const Block *forward;
    Block *block;
    Builder *b; /* its own, at the end of `block` */
    Cloner *cloner;
    Backprop *backprop;
    /* For each argument of `forward`. The caller replaces those that the finished block uses. */
    Value **stand_ins;
} Replay;

Replay replay_begin(Builder *b, const Gradients *g, const Block *forward);
/* `dy` has an item for each result: its gradient, or NULL. */
void replay_run(Replay *r, const bool *varies, Value *const *dy);
/* Zeros if the argument got no gradient. */
Value *replay_gradient(const Replay *r, int argument);
/* Ends the block, and erases all that the results do not need. False after an error. */
MUST_USE bool replay_end(const Replay *r, Values results);

#endif
