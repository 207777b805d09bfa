/* The gradients of the scalar functions. Where one has a kink, it takes Paddle's value. */
#include <math.h>

#include "ir/ops/gradients.h"

void zero_gradient(Builder *b, const Op *op, const Gradients *g) { (void)b, (void)op, (void)g; }

void same_gradient(Builder *b, const Op *op, const Gradients *g) {
    (void)b, (void)op;
    g->dx[0] = g->dy[0];
}

static Value *through_abs(Builder *b, Value *x, Value *dy) {
    Value *rising = only_where(b, dy, is_above(b, x, 0)), *falling = negated(b, dy);
    return ir_select(b, is_negative(b, x), falling, rising);
}

/* An overflow that did no harm, as in 1 / (1 + exp(x)), must not turn a gradient of 0 into NaN. */
static Value *through_exp(Builder *b, Value *y, Value *dy) {
    Value *overflowed = ir_binary_number(b, "eq", y, INFINITY);
    return ir_mul(b, dy, replaced(b, y, ir_binary(b, "and", overflowed, is_zero(b, dy)), 0));
}

static Value *through_unary(Builder *b, Scalar function, Value *x, Value *y, Value *dy) {
    switch (function) {
    case SCALAR_ABS: return through_abs(b, x, dy);
    case SCALAR_EXP: return through_exp(b, y, dy);
    case SCALAR_LOG: return ir_div(b, dy, x);
    case SCALAR_SQRT: return ir_div(b, times(b, dy, 0.5), y);
    case SCALAR_TANH: return ir_mul(b, dy, one_minus(b, ir_mul(b, y, y)));
    case SCALAR_ERF:
        return ir_mul(b, dy, times(b, ir_unary(b, "exp", negated(b, ir_mul(b, x, x))), M_2_SQRTPI));
    case SCALAR_SIN: return ir_mul(b, dy, ir_unary(b, "cos", x));
    case SCALAR_COS: return ir_mul(b, dy, negated(b, ir_unary(b, "sin", x)));
    default: return negated(b, dy);
    }
}

void unary_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = through_unary(b, op_def(op)->scalar, op_operand(op, 0), op_result(op, 0), g->dy[0]);
}

/* At a base of 0 the formulas would multiply 0 by infinity, where the power is constant. */
static void pow_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *y = op_operand(op, 1), *at_zero = is_zero(b, x);
    Value *base = replaced(b, x, ir_binary(b, "and", at_zero, is_zero(b, y)), 1);
    g->dx[0] = ir_mul(b, g->dy[0], ir_mul(b, y, ir_binary(b, "pow", base, plus(b, y, -1))));
    Value *logarithm = ir_unary(b, "log", replaced(b, x, at_zero, 1));
    g->dx[1] = ir_mul(b, g->dy[0], ir_mul(b, op_result(op, 0), logarithm));
}

static void share_out(Builder *b, Value *to_first, Value *dy, Value **dx) {
    dx[0] = only_where(b, dy, to_first);
    dx[1] = replaced(b, dy, to_first, 0);
}

void binary_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *y = op_operand(op, 1), *result = op_result(op, 0);
    Value *dy = g->dy[0], **dx = g->dx;
    dx[0] = dx[1] = dy;
    switch (op_def(op)->scalar) {
    case SCALAR_SUB: dx[1] = negated(b, dy); break;
    case SCALAR_MUL:
        dx[0] = ir_mul(b, dy, y);
        dx[1] = ir_mul(b, dy, x);
        break;
    case SCALAR_DIV:
        dx[0] = ir_div(b, dy, y);
        dx[1] = negated(b, ir_mul(b, dx[0], result));
        break;
    case SCALAR_REM:
        dx[1] = ir_mul(b, dy, ir_unary(b, "round", ir_div(b, ir_sub(b, result, x), y)));
        break;
    case SCALAR_POW: pow_gradient(b, op, g); break;
    /* Of two equals, the second gets it all. */
    case SCALAR_MIN: share_out(b, ir_binary(b, "lt", x, y), dy, dx); break;
    case SCALAR_MAX: share_out(b, ir_binary(b, "lt", y, x), dy, dx); break;
    default: break;
    }
}

void select_gradient(Builder *b, const Op *op, const Gradients *g) {
    share_out(b, op_operand(op, 0), g->dy[0], g->dx + 1);
}
