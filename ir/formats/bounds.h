/* Indices and slice bounds that may be known only at run time. */
#ifndef PGC_IR_FORMATS_BOUNDS_H
#define PGC_IR_FORMATS_BOUNDS_H

#include "ir/formats/node.h"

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

/* The elements that a slice takes from an axis. */
typedef struct Span {
    Value *first, *count;
} Span;

/* `bound`, counted from the end if it is negative, and clamped to [low, size + low]. */
Value *clamped_position(Builder *b, Bound bound, Dim size, int64_t low);
/* From `first` up to, or down to, but without `end`. Both are clamped already. */
Span span_between(Builder *b, Value *first, Value *end, int64_t step);
/* A slice whose length is a found size. */
Value *slice_span(Builder *b, Value *x, int axis, Span span, int64_t step);
/* The same for clamped positions that are known. */
Value *slice_between(Builder *b, Value *x, int axis, Dim first, Dim end, int64_t step);
/* The one element at `index` of an axis, which stays. A negative index counts from the end. */
Value *slice_at(Builder *b, Value *x, int axis, Dim index);

#endif
