/* Recording the rounds of a loop, for another loop that goes back through them.
 *
 * A tape is one more carried value, to which each round appends. So it is made of ordinary ops, and
 * has a gradient itself. */
#ifndef PGC_IR_AUTODIFF_TAPE_H
#define PGC_IR_AUTODIFF_TAPE_H

#include "ir/core/builder.h"

typedef struct Tapes {
    Op *loop;
    Builder *writer;
    Dims own_sizes; /* those that the loop bound before it had tapes */
    Dim rounds;     /* the length of each tape that has a row for a round */
    /* Set by the caller: where to read, and which round. */
    Builder *reader;
    Dim round;
} Tapes;

Tapes tapes_begin(Builder *b, Op *loop);
/* How many rounds the loop has run, as an i64. */
Value *tapes_count_rounds(Tapes *t);
/* These record something of the loop's body, and read what it was in the reader's round. The value
 * gets `shape`, which is its own in the reader's sizes. */
Value *tapes_recall_size(Tapes *t, Dim size);
Value *tapes_recall(Tapes *t, Value *value, Dims shape);

#endif
