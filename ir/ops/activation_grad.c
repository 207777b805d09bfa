/* The gradients of the activations. At a kink each takes Paddle's value. */
#include <math.h>

#include "ir/ops/gradients.h"

/* ---- The rules ---- */

Op *create_grad_op(Builder *b, const Op *op, Values operands) {
    const char *name = arena_printf(builder_arena(b), "%s_grad", op_name(op));
    Attr *attrs = NEW_ARRAY(builder_arena(b), Attr, op_attr_count(op));
    int count = 0;
    for (int i = 0; i < op_attr_count(op); i++)
        if (opdef_find_attr(opdef_find(name), op_attr_at(op, i)->name))
            attrs[count++] = *op_attr_at(op, i);
    return ir_create(b, name, operands, (Attrs){attrs, count}, NULL);
}

void gradient_by_operand(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_result(b, create_grad_op(b, op, VALUES(op_operand(op, 0), g->dy[0])), 0);
}

void gradient_by_result(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_result(b, create_grad_op(b, op, VALUES(op_result(op, 0), g->dy[0])), 0);
}

/* The next layer keeps the result anyway, and under a positive slope that has x's sign. */
void leaky_relu_gradient(Builder *b, const Op *op, const Gradients *g) {
    (op_float(op, "slope") > 0 ? gradient_by_result : gradient_by_operand)(b, op, g);
}

void prelu_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *dy = g->dy[0], *is_positive = is_above(b, x, 0);
    g->dx[0] = ir_select(b, is_positive, dy, ir_mul(b, dy, op_operand(op, 1)));
    g->dx[1] = replaced(b, ir_mul(b, dy, x), is_positive, 0);
}

void clip_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *y = op_result(op, 0), *low = op_operand(op, 1), *high = op_operand(op, 2);
    g->dx[0] = ir_op(b, "clip_grad", VALUES(y, g->dy[0], low, high), NO_ATTRS);
    Value *is_high = ir_binary(b, "le", high, y), *rest = replaced(b, g->dy[0], is_high, 0);
    g->dx[1] = only_where(b, rest, ir_binary(b, "le", y, low));
    g->dx[2] = only_where(b, g->dy[0], is_high);
}

/* ---- The ops that they make. Each takes a value of the forward pass, and then dy. ---- */

static Value *saved(Builder *b, const Op *op) {
    return expect_floats(b, op) ? op_operand(op, 0) : ir_poison(b);
}

static Value *only_between(Builder *b, Value *dy, Value *x, Value *low, Value *high) {
    Value *is_raised = ir_binary(b, "lt", low, x);
    return only_where(b, dy, ir_binary(b, "and", is_raised, ir_binary(b, "lt", x, high)));
}

/* dy times a derivative, which may have a wider type. */
static Value *chained(Builder *b, const Op *op, Value *derivative) {
    return rounded_like(b, ir_mul(b, at_least_f32(b, op_operand(op, 1)), derivative), op);
}

static void relu_grad(Builder *b, const Op *op, Value **results) {
    results[0] = only_where(b, op_operand(op, 1), is_above(b, saved(b, op), 0));
}

static void leaky_relu_grad(Builder *b, const Op *op, Value **results) {
    Value *dy = op_operand(op, 1), *sloped = times(b, dy, op_float(op, "slope"));
    results[0] = ir_select(b, is_negative(b, saved(b, op)), sloped, dy);
}

static void clip_grad(Builder *b, const Op *op, Value **results) {
    results[0] =
        only_between(b, op_operand(op, 1), saved(b, op), op_operand(op, 2), op_operand(op, 3));
}

static void elu_grad(Builder *b, const Op *op, Value **results) {
    Value *x = at_least_f32(b, saved(b, op)), *is_positive = is_above(b, x, 0);
    Value *curve = ir_unary(b, "exp", replaced(b, x, is_positive, 0));
    results[0] =
        chained(b, op, replaced(b, times(b, curve, op_float(op, "alpha")), is_positive, 1));
}

static void sigmoid_grad(Builder *b, const Op *op, Value **results) {
    Value *y = at_least_f32(b, saved(b, op));
    results[0] = chained(b, op, ir_mul(b, y, one_minus(b, y)));
}

static void swish_grad(Builder *b, const Op *op, Value **results) {
    double beta = op_is(op, "silu_grad") ? 1 : op_float(op, "beta");
    Value *half = times(b, at_least_f32(b, saved(b, op)), beta / 2), *t = ir_unary(b, "tanh", half);
    Value *gate = plus(b, times(b, t, 0.5), 0.5);
    results[0] = chained(b, op, ir_mul(b, gate, plus(b, ir_mul(b, half, one_minus(b, t)), 1)));
}

static void hard_sigmoid_grad(Builder *b, const Op *op, Value **results) {
    Value *y = saved(b, op), *zero = number_like(b, y, 0), *one = number_like(b, y, 1);
    results[0] = only_between(b, times(b, op_operand(op, 1), op_float(op, "slope")), y, zero, one);
}

static void hard_swish_grad(Builder *b, const Op *op, Value **results) {
    double offset = op_float(op, "offset"), threshold = op_float(op, "threshold");
    double scale = op_float(op, "scale");
    Value *x = at_least_f32(b, saved(b, op)),
          *slope = plus(b, times(b, x, 2 / scale), offset / scale);
    slope = only_where(b, slope, is_above(b, x, -offset));
    Value *is_straight = ir_binary(b, "le", number_like(b, x, threshold - offset), x);
    results[0] = chained(b, op, replaced(b, slope, is_straight, threshold / scale));
}

/* Of gelu's gate, tanh(u) / 2 + 1 / 2 with u = root * (x + cubic * x^3). */
static Value *approximate_gelu_slope(Builder *b, Value *x) {
    const double root = M_2_SQRTPI * M_SQRT1_2, cubic = 0.044715;
    Value *curved = ir_mul(b, times(b, x, root * cubic), x);
    Value *t = ir_unary(b, "tanh", ir_mul(b, x, plus(b, curved, root)));
    Value *rise = ir_mul(b, x, plus(b, times(b, curved, 3), root));
    Value *gate = plus(b, times(b, t, 0.5), 0.5);
    return ir_mul(b, gate, plus(b, ir_mul(b, rise, one_minus(b, t)), 1));
}

static Value *exact_gelu_slope(Builder *b, Value *x) {
    Value *mirrored = times(b, x, -M_SQRT1_2);
    Value *gate = plus(b, times(b, ir_unary(b, "erf", mirrored), -0.5), 0.5);
    Value *bell = ir_unary(b, "exp", negated(b, ir_mul(b, mirrored, mirrored)));
    return ir_add(b, gate, times(b, ir_mul(b, mirrored, bell), -M_2_SQRTPI / 2));
}

static void gelu_grad(Builder *b, const Op *op, Value **results) {
    Value *x = at_least_f32(b, saved(b, op));
    results[0] = chained(
        b, op, op_bool(op, "approximate") ? approximate_gelu_slope(b, x) : exact_gelu_slope(b, x));
}

const OpDef activation_grad_ops[] = {
    {"relu_grad", "dy where the result is positive", .operands = 2, .decompose = relu_grad},
    {"leaky_relu_grad", "dy, times the slope where x is negative", .operands = 2,
     .attrs = ATTR_DEFS({"slope", ATTR_FLOAT}), .decompose = leaky_relu_grad},
    {"clip_grad", "dy where the result lies between low and high", .operands = 4,
     .decompose = clip_grad},
    {"elu_grad", "the gradient of elu, from x", .operands = 2,
     .attrs = ATTR_DEFS({"alpha", ATTR_FLOAT}), .decompose = elu_grad},
    {"sigmoid_grad", "dy * y * (1 - y)", .operands = 2, .decompose = sigmoid_grad},
    {"silu_grad", "the gradient of silu, from x", .operands = 2, .decompose = swish_grad},
    {"swish_grad", "the gradient of swish, from x", .operands = 2,
     .attrs = ATTR_DEFS({"beta", ATTR_FLOAT}), .decompose = swish_grad},
    {"hard_sigmoid_grad", "dy * slope where the result lies between 0 and 1", .operands = 2,
     .attrs = ATTR_DEFS({"slope", ATTR_FLOAT}), .decompose = hard_sigmoid_grad},
    {"hard_swish_grad", "the gradient of hard_swish, from x", .operands = 2,
     .attrs = ATTR_DEFS({"offset", ATTR_FLOAT}, {"threshold", ATTR_FLOAT}, {"scale", ATTR_FLOAT}),
     .decompose = hard_swish_grad},
    {"gelu_grad", "the gradient of gelu, from x", .operands = 2,
     .attrs = ATTR_DEFS({"approximate", ATTR_BOOL, ATTR_DEFAULTED}), .decompose = gelu_grad},
    {0},
};
