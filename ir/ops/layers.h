/* Layers that more than one format has an op for. They make ordinary ops, and none of their own.
 * x is [n, c, ...]. */
#ifndef PGC_IR_OPS_LAYERS_H
#define PGC_IR_OPS_LAYERS_H

#include "ir/ops/primitives.h"

/* Gives each of a sample's groups of channels the mean 0 and the variance 1. */
Value *ir_standardized_groups(Builder *b, Value *x, Dim groups, double epsilon);
/* x / (bias + alpha * s) ^ beta, where s is the sum of squares over `size` channels around each. Of
 * an even number, more come after it than before. */
Value *ir_local_response_norm(Builder *b, Value *x, int64_t size, double bias, double alpha,
                              double beta);

#endif
