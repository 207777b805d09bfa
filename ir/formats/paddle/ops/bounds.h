/* Indices and slice bounds that may be known only at run time. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_BOUNDS_H
#define PGC_IR_FORMATS_PADDLE_OPS_BOUNDS_H

#include "ir/formats/paddle/node.h"

typedef struct Bound {
    Value *value; /* an i64 of rank 0; NULL if the bound is known */
    Dim known;
} Bound;

typedef struct Bounds {
    int count;
    Bound at[MAX_RANK];
} Bounds;

Bound bound_of(Value *value);
Value *bound_value(Builder *b, Bound bound);
Bounds arg_bounds(Node *n, const char *name);
/* Like `arg_dims`, but what is not known becomes a found size. */
Dims arg_sizes(Node *n, const char *name);

/* `ir_check`, unless `ok` is known to hold. */
Value *checked_unless_known(Builder *b, Value *x, Value *ok, const char *message);
/* `index`, counted from the end if it is negative. Out of range, it fails the run. */
Value *index_into(Node *n, Value *index, Dim size);
/* x, with `row` at `index` of its first axis. */
Value *with_row(Builder *b, Value *x, Value *index, Value *row);

/* The elements that a slice takes from an axis. */
typedef struct Span {
    Value *first, *count;
} Span;

/* As in Python, but that in Paddle 2 a backward slice that ends at -1 takes in element 0.
 * Otherwise a backward slice's end is clamped to `lowest_end`. */
Span span_of(Node *n, Bound start, Bound end, int64_t step, Dim size, int64_t lowest_end);

#endif
