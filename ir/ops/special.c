/* Trigonometric, hyperbolic and logarithmic functions that no primitive computes. The formulas
 * keep their relative accuracy near 0, where the schoolbook ones cancel. They choose between cases,
 * which would spoil their derivatives, so each has a rule. */
#include <math.h>

#include "ir/ops/gradients.h"

static Value *minus_from(Builder *b, double x, Value *y) {
    return ir_sub(b, number_like(b, y, x), y);
}

static Value *has_sign_bit(Builder *b, Value *x) {
    return is_negative(b, ir_binary(b, "min", x, inverse(b, x)));
}

static Value *with_sign_of(Builder *b, Value *size, Value *x) {
    return ir_select(b, has_sign_bit(b, x), ir_unary(b, "neg", size), size);
}

/* ---- Logarithms and powers ---- */

/* 1 + x loses the low bits of x; the slope of the logarithm puts them back. */
static Value *log_1_plus(Builder *b, Value *x) {
    Value *sum = plus(b, x, 1), *kept = plus(b, sum, -1), *rough = ir_unary(b, "log", sum);
    Value *fine =
        ir_select(b, ir_binary_number(b, "eq", kept, 0), x, ir_mul(b, rough, ir_div(b, x, kept)));
    return ir_select(b, ir_binary(b, "eq", kept, x), rough, fine);
}

static Value *exp_m1(Builder *b, Value *x) {
    Value *t = ir_unary(b, "tanh", times(b, x, 0.5));
    Value *near = ir_div(b, times(b, t, 2), minus_from(b, 1, t));
    Value *far = plus(b, ir_unary(b, "exp", x), -1);
    return ir_select(b, ir_binary_number(b, "lt", ir_unary(b, "abs", x), 0.5), near, far);
}

/* ---- Hyperbolic functions ---- */

/* exp(x) would overflow a little before the result does. */
static Value *hyperbolic_cosine(Builder *b, Value *x) {
    Value *root = ir_unary(b, "exp", times(b, ir_unary(b, "abs", x), 0.5));
    Value *half = ir_mul(b, root, times(b, root, 0.5));
    return ir_add(b, half, ir_div(b, number_like(b, half, 0.25), half));
}

static Value *hyperbolic_sine(Builder *b, Value *x) {
    Value *ratio = ir_unary(b, "tanh", x);
    return ir_mul(b, ratio, hyperbolic_cosine(b, x));
}

/* log(1 + excess), where that is about 2x and so may have overflowed. */
static Value *area(Builder *b, Value *x, Value *excess) {
    Value *near = log_1_plus(b, excess), *far = plus(b, ir_unary(b, "log", x), M_LN2);
    return ir_select(b, ir_binary_number(b, "lt", x, 1e9), near, far);
}

/* tan(a / 2), from tan(a). */
static Value *half_angle(Builder *b, Value *tangent) {
    Value *secant = ir_unary(b, "sqrt", plus(b, ir_mul(b, tangent, tangent), 1));
    return ir_div(b, tangent, plus(b, secant, 1));
}

static Value *area_sine(Builder *b, Value *x) {
    Value *size = ir_unary(b, "abs", x);
    return with_sign_of(b, area(b, size, ir_mul(b, size, plus(b, half_angle(b, size), 1))), x);
}

static Value *area_cosine(Builder *b, Value *x) {
    Value *over = plus(b, x, -1), *root = ir_unary(b, "sqrt", over);
    return area(b, x, ir_add(b, over, ir_mul(b, root, ir_unary(b, "sqrt", plus(b, x, 1)))));
}

static Value *area_tangent(Builder *b, Value *x) {
    Value *above = log_1_plus(b, x);
    return times(b, ir_sub(b, above, log_1_plus(b, ir_unary(b, "neg", x))), 0.5);
}

/* ---- Trigonometric functions ---- */

/* For x in [0, 1]. A quarter of the angle has a tangent below 0.2, where the series is short. */
static Value *small_angle(Builder *b, Value *x) {
    Value *t = half_angle(b, half_angle(b, x)), *square = ir_mul(b, t, t),
          *sum = number_like(b, x, 0);
    for (int power = value_dtype(x) == F64 ? 23 : 11; power > 0; power -= 2)
        sum = minus_from(b, 4.0 / power, ir_mul(b, sum, square));
    return ir_mul(b, sum, t);
}

/* The angle of the point (x, y), as atan2 gives it. */
static Value *angle_of(Builder *b, Value *x, Value *y) {
    Value *run = ir_unary(b, "abs", x), *rise = ir_unary(b, "abs", y);
    Value *low = ir_binary(b, "min", run, rise), *high = ir_binary(b, "max", run, rise);
    /* Two zeros count as a slope of 0, and two infinities as one of 1. */
    Value *of_equals = ir_op(b, "sign", VALUES(high), NO_ATTRS);
    Value *is_diagonal = ir_binary(b, "eq", low, high);
    Value *angle = small_angle(b, ir_select(b, is_diagonal, of_equals, ir_div(b, low, high)));
    Value *is_steep = ir_binary(b, "lt", run, rise);
    angle = ir_select(b, is_steep, minus_from(b, M_PI_2, angle), angle);
    Value *is_behind = has_sign_bit(b, x);
    return with_sign_of(b, ir_select(b, is_behind, minus_from(b, M_PI, angle), angle), y);
}

static Value *other_leg(Builder *b, Value *x) {
    Value *below = minus_from(b, 1, x);
    return ir_unary(b, "sqrt", ir_mul(b, below, plus(b, x, 1)));
}

static Value *arc_sine(Builder *b, Value *x) { return angle_of(b, other_leg(b, x), x); }

static Value *arc_cosine(Builder *b, Value *x) { return angle_of(b, x, other_leg(b, x)); }

/* ---- Derivatives ---- */

static Value *slope_of_log_1_plus(Builder *b, Value *x) { return inverse(b, plus(b, x, 1)); }
static Value *slope_of_exp_m1(Builder *b, Value *x) { return ir_unary(b, "exp", x); }
static Value *slope_of_hyperbolic_sine(Builder *b, Value *x) { return ir_unary(b, "cosh", x); }
static Value *slope_of_hyperbolic_cosine(Builder *b, Value *x) { return ir_unary(b, "sinh", x); }
static Value *slope_of_arc_sine(Builder *b, Value *x) { return inverse(b, other_leg(b, x)); }

static Value *slope_of_arc_cosine(Builder *b, Value *x) {
    return negated(b, slope_of_arc_sine(b, x));
}

static Value *slope_of_area_sine(Builder *b, Value *x) {
    return ir_unary(b, "rsqrt", plus(b, ir_mul(b, x, x), 1));
}

static Value *slope_of_area_cosine(Builder *b, Value *x) {
    Value *below = plus(b, x, -1);
    return ir_unary(b, "rsqrt", ir_mul(b, below, plus(b, x, 1)));
}

static Value *slope_of_area_tangent(Builder *b, Value *x) {
    Value *below = one_minus(b, x);
    return inverse(b, ir_mul(b, below, plus(b, x, 1)));
}

/* ---- The ops ---- */

typedef struct Formula {
    const char *op;
    Value *(*value)(Builder *b, Value *x), *(*slope)(Builder *b, Value *x);
} Formula;

static const Formula *formula_of(const Op *op) {
    static const Formula formulas[] = {
        {"log1p", log_1_plus, slope_of_log_1_plus},
        {"expm1", exp_m1, slope_of_exp_m1},
        {"sinh", hyperbolic_sine, slope_of_hyperbolic_sine},
        {"cosh", hyperbolic_cosine, slope_of_hyperbolic_cosine},
        {"asin", arc_sine, slope_of_arc_sine},
        {"acos", arc_cosine, slope_of_arc_cosine},
        {"asinh", area_sine, slope_of_area_sine},
        {"acosh", area_cosine, slope_of_area_cosine},
        {"atanh", area_tangent, slope_of_area_tangent},
    };
    const Formula *formula = formulas;
    while (!op_is(op, formula->op)) formula++;
    return formula;
}

static void apply_formula(Builder *b, const Op *op, Value **results) {
    if (expect_floats(b, op)) results[0] = formula_of(op)->value(b, op_operand(op, 0));
}

static void formula_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_mul(b, g->dy[0], formula_of(op)->slope(b, op_operand(op, 0)));
}

static void arc_tangent(Builder *b, const Op *op, Value **results) {
    if (expect_floats(b, op)) results[0] = angle_of(b, op_operand(op, 1), op_operand(op, 0));
}

static void angle_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *y = op_operand(op, 0), *x = op_operand(op, 1), *square = ir_mul(b, x, x);
    Value *share = ir_div(b, g->dy[0], ir_add(b, square, ir_mul(b, y, y)));
    g->dx[0] = ir_mul(b, share, x);
    g->dx[1] = negated(b, ir_mul(b, share, y));
}

#define FORMULA(name, summary) \
    {name, summary, .operands = 1, .decompose = apply_formula, .grad = formula_gradient}

const OpDef special_ops[] = {
    FORMULA("log1p", "log(1 + x)"),
    FORMULA("expm1", "exp(x) - 1"),
    FORMULA("sinh", "the hyperbolic sine"),
    FORMULA("cosh", "the hyperbolic cosine"),
    FORMULA("asin", "the inverse of sin"),
    FORMULA("acos", "the inverse of cos"),
    FORMULA("asinh", "the inverse of sinh"),
    FORMULA("acosh", "the inverse of cosh"),
    FORMULA("atanh", "the inverse of tanh"),
    {"atan2", "the angle of the point (x, y); y is the first operand", .operands = 2,
     .decompose = arc_tangent, .grad = angle_gradient},
    {0},
};
