/* Counted loops, and the sweep of a recurrent layer along a sequence, built as `while` ops. */
#ifndef PGC_IR_OPS_ROUNDS_H
#define PGC_IR_OPS_ROUNDS_H

#include "ir/ops/primitives.h"

enum { MAX_STATES = 3 };

/* Between `begin_rounds` and `end_rounds` the builder is in the body, which reads `round` and
 * replaces `states`. Afterwards they hold the last values. */
typedef struct Rounds {
    Value *round, *states[MAX_STATES];
    Value *limit, *first[MAX_STATES + 2];
    int count;
    Block *outer, *body;
} Rounds;

Rounds begin_rounds(Builder *b, int64_t first, Value *limit, Values states);
void end_rounds(Builder *b, Rounds *loop);

/* x, with `row` at `index` of its first axis. */
Value *with_row(Builder *b, Value *x, Value *index, Value *row);

/* One direction of one layer. */
typedef struct Sweep {
    /* Replaces the states by the next ones. The first is also the output. */
    void (*advance)(Builder *b, const void *cell, Value *input, Value *states[2]);
    const void *cell;
    bool backward;
    Value *lengths;   /* i64 [batch, 1]; NULL if every sequence is whole */
    Value *states[2]; /* [batch, width]; the second may be NULL */
} Sweep;

/* `inputs` is [time, batch, features]. Returns the output at each time, and leaves the last states
 * in `sweep`. Past a sequence's end the states rest and the output is zero. */
Value *ir_sweep(Builder *b, Sweep *sweep, Value *inputs);

#endif
