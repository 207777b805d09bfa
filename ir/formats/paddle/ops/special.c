/* Trigonometric, hyperbolic and logarithmic functions that no primitive computes. The formulas
 * keep their relative accuracy near 0, where the schoolbook ones cancel. */
#include <math.h>

#include "ir/formats/paddle/node.h"

static Value *like(Builder *b, const Value *x, double value) {
    return ir_scalar(b, value_dtype(x), value);
}

static Value *plus(Builder *b, Value *x, double y) { return ir_binary_number(b, "add", x, y); }
static Value *times(Builder *b, Value *x, double y) { return ir_binary_number(b, "mul", x, y); }
static Value *minus_from(Builder *b, double x, Value *y) { return ir_sub(b, like(b, y, x), y); }

/* True of -0 too. */
static Value *is_negative(Builder *b, Value *x) {
    Value *inverse = ir_div(b, like(b, x, 1), x);
    return ir_binary_number(b, "lt", ir_binary(b, "min", x, inverse), 0);
}

static Value *with_sign_of(Builder *b, Value *size, Value *x) {
    return ir_select(b, is_negative(b, x), ir_unary(b, "neg", size), size);
}

/* ---- Logarithms and powers ---- */

/* 1 + x loses the low bits of x; the slope of the logarithm puts them back. */
static Value *log_1_plus(Builder *b, Value *x) {
    Value *sum = plus(b, x, 1), *kept = plus(b, sum, -1), *rough = ir_unary(b, "log", sum);
    Value *fine =
        ir_select(b, ir_binary_number(b, "eq", kept, 0), x, ir_mul(b, rough, ir_div(b, x, kept)));
    return ir_select(b, ir_binary(b, "eq", kept, x), rough, fine);
}

static Value *log_1p(Node *n) { return log_1_plus(n->b, arg_value(n, "x")); }

static Value *exp_m1(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *t = ir_unary(b, "tanh", times(b, x, 0.5));
    Value *near = ir_div(b, times(b, t, 2), minus_from(b, 1, t));
    Value *far = plus(b, ir_unary(b, "exp", x), -1);
    return ir_select(b, ir_binary_number(b, "lt", ir_unary(b, "abs", x), 0.5), near, far);
}

static Value *logit(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    double margin = arg_float(n, "eps", 1e-6);
    if (margin != 0)
        x = ir_op(b, "clip", VALUES(x, like(b, x, margin), like(b, x, 1 - margin)), NO_ATTRS);
    return ir_unary(b, "log", ir_div(b, x, minus_from(b, 1, x)));
}

/* ---- Hyperbolic functions ---- */

/* exp(x) would overflow a little before the result does. */
static Value *hyperbolic_cosine(Node *n) {
    Builder *b = n->b;
    Value *root = ir_unary(b, "exp", times(b, ir_unary(b, "abs", arg_value(n, "x")), 0.5));
    Value *half = ir_mul(b, root, times(b, root, 0.5));
    return ir_add(b, half, ir_div(b, like(b, half, 0.25), half));
}

static Value *hyperbolic_sine(Node *n) {
    Value *ratio = ir_unary(n->b, "tanh", arg_value(n, "x"));
    return ir_mul(n->b, ratio, hyperbolic_cosine(n));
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

static Value *area_sine(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *size = ir_unary(b, "abs", x);
    return with_sign_of(b, area(b, size, ir_mul(b, size, plus(b, half_angle(b, size), 1))), x);
}

static Value *area_cosine(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *over = plus(b, x, -1), *root = ir_unary(b, "sqrt", over);
    return area(b, x, ir_add(b, over, ir_mul(b, root, ir_unary(b, "sqrt", plus(b, x, 1)))));
}

static Value *area_tangent(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *above = log_1_plus(b, x);
    return times(b, ir_sub(b, above, log_1_plus(b, ir_unary(b, "neg", x))), 0.5);
}

/* ---- Trigonometric functions ---- */

static Value *tangent(Node *n) {
    Value *x = arg_value(n, "x"), *sine = ir_unary(n->b, "sin", x);
    return ir_div(n->b, sine, ir_unary(n->b, "cos", x));
}

/* For x in [0, 1]. A quarter of the angle has a tangent below 0.2, where the series is short. */
static Value *small_angle(Builder *b, Value *x) {
    Value *t = half_angle(b, half_angle(b, x)), *square = ir_mul(b, t, t), *sum = like(b, x, 0);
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
    Value *is_behind = is_negative(b, x);
    return with_sign_of(b, ir_select(b, is_behind, minus_from(b, M_PI, angle), angle), y);
}

static Value *other_leg(Builder *b, Value *x) {
    Value *below = minus_from(b, 1, x);
    return ir_unary(b, "sqrt", ir_mul(b, below, plus(b, x, 1)));
}

static Value *arc_sine(Node *n) {
    Value *x = arg_value(n, "x");
    return angle_of(n->b, other_leg(n->b, x), x);
}

static Value *arc_cosine(Node *n) {
    Value *x = arg_value(n, "x");
    return angle_of(n->b, x, other_leg(n->b, x));
}

static Value *arc_tangent(Node *n) {
    Value *rise = arg_value(n, "x"), *run = arg_optional(n, "y");
    return angle_of(n->b, run ? run : like(n->b, rise, 1), rise);
}

const Importer special_importers[] = {
    {arc_cosine, NULL, "acos", "acos"},
    {arc_sine, NULL, "asin", "asin"},
    {arc_tangent, NULL, "atan", "atan"},
    {arc_tangent, NULL, "atan2(x: X1, y: X2)", "atan2"},
    {area_cosine, NULL, "acosh", "acosh"},
    {area_sine, NULL, "asinh", "asinh"},
    {area_tangent, NULL, "atanh", "atanh"},
    {exp_m1, NULL, "expm1", "expm1"},
    {hyperbolic_cosine, NULL, "cosh", "cosh"},
    {hyperbolic_sine, NULL, "sinh", "sinh"},
    {log_1p, NULL, "log1p", "log1p"},
    {logit, NULL, "logit", "logit"},
    {tangent, NULL, "tan", "tan"},
    {0},
};
