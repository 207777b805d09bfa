/* The tables of op definitions, each ending in a zeroed row, and the checks that they share. */
#ifndef PGC_IR_OPS_FAMILIES_H
#define PGC_IR_OPS_FAMILIES_H

#include "ir/ops/primitives.h"

extern const OpDef source_ops[], elementwise_ops[], view_ops[], selection_ops[], reduce_ops[],
    window_ops[], matmul_ops[], structure_ops[];

/* Each reports what is wrong and returns false. */
bool expect_axis(Builder *b, const Op *op, int64_t axis, int rank);
bool expect_float(Builder *b, const Op *op, const Value *x);
bool expect_number(Builder *b, const Op *op, const Value *x);
bool expect_same_dtype(Builder *b, const Op *op, const Value *x, const Value *y);
/* A list attribute with an item for each of `count` axes. */
bool expect_length(Builder *b, const Op *op, const char *attr, int found, int count);

/* The one size that `x` and `y` must both be, on `axis`; a fixed one if either is. */
Dim unify_sizes(Builder *b, Dim x, Dim y, int axis);
/* The shape that both broadcast to. */
Dims broadcast_shapes(Builder *b, Dims x, Dims y);

#endif
