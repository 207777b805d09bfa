/* Builders for the ops in which one step depends on the steps before it. They are C kernels, and
 * do their arithmetic in f64 or i64; these builders cast to that type and back. */
#ifndef PGC_IR_OPS_ACCUMULATE_H
#define PGC_IR_OPS_ACCUMULATE_H

#include "ir/ops/primitives.h"

/* scan {combine, axis, exclusive, reverse}: running totals by "add" or "mul". An exclusive total
 * leaves out its own element. */
Value *ir_scan(Builder *b, const char *combine, Value *x, int axis, bool exclusive, bool reverse);

/* scatter {combine}: x, with row i of `updates` combined into the row `indices[i]`, in the order of
 * i, by "assign", "add", "mul", "min" or "max". An index outside x fails the run. The op takes an
 * i64 vector; here the indices have any shape, and the updates broadcast to a row for each. */
Value *ir_scatter(Builder *b, const char *combine, Value *x, Value *indices, Value *updates);

#endif
