/* What is built from sorting and filtering, on any axis. */
#ifndef PGC_IR_OPS_SEARCHING_H
#define PGC_IR_OPS_SEARCHING_H

#include "ir/ops/ordering.h"

Sorted ir_top_k_along(Builder *b, Value *x, int axis, Dim k, bool descending);

/* The coordinates of the elements that are not zero: an i64 matrix, whose `axis` runs over x's
 * axes, of which there is at least one. */
Value *ir_nonzero(Builder *b, Value *x, int axis);

/* The distinct slices along an axis, sorted. The rest are i64 vectors: where each first occurs,
 * which of them each of x's slices is, and how often each occurs. */
typedef struct Distinct {
    Value *values, *firsts, *inverse, *counts;
} Distinct;

Distinct ir_distinct(Builder *b, Value *x, int axis);

#endif
