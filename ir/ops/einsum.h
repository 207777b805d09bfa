/* Products of tensors, written in matrix products. */
#ifndef PGC_IR_OPS_EINSUM_H
#define PGC_IR_OPS_EINSUM_H

#include "ir/ops/primitives.h"

/* NumPy's einsum, of at least one operand. */
Value *ir_einsum(Builder *b, const char *equation, Values operands);
/* NumPy's matmul: a vector is a row on the left and a column on the right, and then loses that
 * axis. */
Value *ir_matmul_or_dot(Builder *b, Value *x, Value *y);
/* x with its last two axes swapped, if that is wanted and it has two. */
Value *transposed_if(Builder *b, Value *x, bool wanted);

#endif
