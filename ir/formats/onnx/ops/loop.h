/* The loop that Loop and Scan are made of. */
#ifndef PGC_IR_FORMATS_ONNX_OPS_LOOP_H
#define PGC_IR_FORMATS_ONNX_OPS_LOOP_H

#include "ir/formats/onnx/import.h"

/* What a round leaves. */
typedef struct Round {
    Value *goes_on; /* a bool of rank 0; NULL for true */
    Values outputs; /* the next state, and then an item of each stack */
} Round;

typedef struct Loop {
    Value *limit;  /* on the number of rounds, an i64 of rank 0; NULL for none */
    Value *starts; /* a bool of rank 0; NULL for true */
    Values state;
    int stack_count;
    /* Builds a round, and may be called several times. `index` is an i64 of rank 0. */
    Round (*build_round)(Node *n, const void *context, Value *index, Values state);
    const void *context;
} Loop;

/* The last state, and then each stack, whose first axis has the items of the rounds. They are
 * poison on an error. */
Values build_loop(Node *n, const Loop *loop);

#endif
