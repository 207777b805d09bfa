/* The cross-entropy of two classes, with Paddle's bounds. */
#include "ir/ops/gradients.h"

/* The operand, which is a float, in the type in which the loss is computed. */
static Value *wide_operand(Builder *b, const Op *op, int index) {
    if (!expect_float(b, op, op_operand(op, index))) return ir_poison(b);
    return ir_cast(b, op_operand(op, index), value_dtype(op_operand(op, 0)) == F64 ? F64 : F32);
}

/* max(log(p), -100), whose gradient at 0 would be NaN if written so. */
static Value *bounded_log(Builder *b, Value *p) {
    const double lowest = -100;
    Value *vanishes = is_zero(b, p), *logarithm = ir_unary(b, "log", replaced(b, p, vanishes, 1));
    return replaced(b, ir_binary_number(b, "max", logarithm, lowest), vanishes, lowest);
}

static void bce(Builder *b, const Op *op, Value **results) {
    Value *p = wide_operand(b, op, 0), *label = wide_operand(b, op, 1);
    Value *of_no = bounded_log(b, one_minus(b, p)), *of_yes = ir_mul(b, label, bounded_log(b, p));
    results[0] = rounded_like(b, ir_sub(b, ir_mul(b, plus(b, label, -1), of_no), of_yes), op);
}

static void bce_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *p = wide_operand(b, op, 0), *label = wide_operand(b, op, 1);
    Value *dy = at_least_f32(b, g->dy[0]);
    Value *spread = ir_binary_number(b, "min", ir_mul(b, plus(b, p, -1), p), -1e-12);
    g->dx[0] = ir_mul(b, dy, ir_div(b, ir_sub(b, label, p), spread));
    Value *of_no = bounded_log(b, one_minus(b, p));
    g->dx[1] = ir_mul(b, dy, ir_sub(b, of_no, bounded_log(b, p)));
}

/* max(x, 0) - x * label + log(1 + exp(-|x|)). One condition decides both kinks, so that they cancel
 * in the gradient at 0. */
static void bce_with_logits(Builder *b, const Op *op, Value **results) {
    Value *x = wide_operand(b, op, 0), *label = wide_operand(b, op, 1), *below = is_negative(b, x);
    Value *odds = ir_unary(b, "exp", ir_select(b, below, x, negated(b, x)));
    Value *ramp = replaced(b, x, below, 0), *margin = ir_sub(b, ramp, ir_mul(b, x, label));
    results[0] = rounded_like(b, ir_add(b, margin, ir_unary(b, "log", plus(b, odds, 1))), op);
}

static void bce_with_logits_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = wide_operand(b, op, 0), *label = wide_operand(b, op, 1);
    Value *dy = at_least_f32(b, g->dy[0]);
    Value *p = inverse(b, plus(b, ir_unary(b, "exp", times(b, x, -1)), 1));
    g->dx[0] = ir_mul(b, dy, ir_sub(b, p, label));
    g->dx[1] = negated(b, ir_mul(b, dy, x));
}

const OpDef binary_loss_ops[] = {
    {"bce", "-label * log(p) - (1 - label) * log(1 - p), with no logarithm below -100",
     .operands = 2, .decompose = bce, .grad = bce_gradient},
    {"bce_with_logits", "bce(sigmoid(x), label), without its rounding", .operands = 2,
     .decompose = bce_with_logits, .grad = bce_with_logits_gradient},
    {0},
};
