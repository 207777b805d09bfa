/* Ops in which all the ranks of a group take part; docs/data-parallel.md. The interpreter, and a
 * context that has joined no group, are a group of one.
 *
 * They stand in the body of an entry point, not in a nested block, and keep their order. Each is
 * only started where it stands, and is waited for before the first use of its result. */
#ifndef PGC_IR_OPS_COLLECTIVES_H
#define PGC_IR_OPS_COLLECTIVES_H

#include "ir/ops/primitives.h"

/* all_reduce: the sum of every rank's x. The op takes f32, f64, i32 and i64; this widens others. */
Value *ir_all_reduce(Builder *b, Value *x);
/* broadcast_from {root = 0}: the x of that rank. */
Value *ir_broadcast_from(Builder *b, Value *x, int64_t root);
/* rank: this one's number, as an i64 of rank 0. */
Value *ir_rank(Builder *b);

/* gradient_of {name}: x, marked as the gradient of that param or, as the seed of the backward pass,
 * of the loss. It tells `data_parallel` where to act, and `simplify` removes it. */
Value *ir_gradient_of(Builder *b, Value *x, const char *name);

#endif
