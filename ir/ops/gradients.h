/* The gradient rules that stand in a file `FAMILY_grad.c`, beside that of their ops.
 *
 * A composite's rule reads as little of the forward pass as it can. Where it needs a large
 * temporary again, it computes that by another formula: `cse` would merge the same one with the
 * forward's, which would then stay in memory until the backward pass. */
#ifndef PGC_IR_OPS_GRADIENTS_H
#define PGC_IR_OPS_GRADIENTS_H

#include "ir/ops/formulas.h"

typedef void GradientRule(Builder *b, const Op *op, const Gradients *g);

/* elementwise_grad.c */
GradientRule zero_gradient, same_gradient, unary_gradient, binary_gradient, select_gradient;
/* view_grad.c */
GradientRule reshape_gradient, transpose_gradient, slice_gradient, unpack_gradient;
/* accumulate_grad.c */
GradientRule scan_gradient, scatter_gradient;
/* activation_grad.c. The first two make the op `NAME_grad`, from the operand or the result. */
GradientRule gradient_by_operand, gradient_by_result, leaky_relu_gradient, prelu_gradient,
    clip_gradient;

/* The op `NAME_grad` for the op NAME, with those of its attributes that it takes. */
Op *create_grad_op(Builder *b, const Op *op, Values operands);

/* gather_grad {axis, size}: zeros of that size along the axis, to which each part of dy is added
 * where `gather` would read it. */
Value *ir_gather_grad(Builder *b, Value *dy, Value *indices, int axis, Dim size);

#endif
