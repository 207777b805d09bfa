/* Short formulas that more than one format has an op for. They make ordinary ops, and none of
 * their own. */
#ifndef PGC_IR_OPS_EXPRESSIONS_H
#define PGC_IR_OPS_EXPRESSIONS_H

#include "ir/ops/primitives.h"

Value *ir_tan(Builder *b, Value *x);
/* x < 0 ? alpha * (exp(x / alpha) - 1) : x */
Value *ir_celu(Builder *b, Value *x, double alpha);
/* By squaring, which is exact for integers. */
Value *ir_whole_power(Builder *b, Value *x, int exponent);
/* x * factor + offset */
Value *ir_stretch(Builder *b, Value *x, double factor, double offset);
/* log(sum(exp(x))), which does not overflow. The axes stay. */
Value *ir_log_sum_exp(Builder *b, Value *x, Ints axes);
/* The sum of all elements, of rank 0. */
Value *ir_total(Builder *b, Value *x);
/* Each label's score, or `otherwise` where the label is `ignored`. The labels are i64, with a size
 * of 1 along `axis`, and so has the result. One that is no class fails the run. */
Value *ir_score_of_label(Builder *b, Value *scores, Value *label, int axis, Value *ignored,
                         double otherwise);

#endif
