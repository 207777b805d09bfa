/* Builders for the ops that sort and filter. They are serial, which makes them C kernels. */
#ifndef PGC_IR_OPS_ORDERING_H
#define PGC_IR_OPS_ORDERING_H

#include "ir/ops/primitives.h"

typedef struct Sorted {
    Value *values, *indices; /* the indices are i64 */
} Sorted;

/* top_k {k, descending}: the first k elements of x's last axis once it is sorted. Equal elements
 * keep their order, and NaN is the greatest. */
Sorted ir_top_k(Builder *b, Value *x, Dim k, bool descending);

/* Where the bool vector `mask` is true, as an i64 vector of a found size. */
Value *ir_true_positions(Builder *b, Value *mask);
/* For each element of `mask`, how many before it or at it are true. */
Value *ir_true_counts(Builder *b, Value *mask);

#endif
