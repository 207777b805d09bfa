/* Functions of one tensor, element by element. */
#include <math.h>

#include "ir/formats/paddle/node.h"
#include "ir/ops/expressions.h"

static Value *apply(Builder *b, const char *name, Value *x) {
    return ir_op(b, name, VALUES(x), NO_ATTRS);
}

static Value *like(Builder *b, const Value *x, double value) {
    return ir_scalar(b, value_dtype(x), value);
}

static Attr float_attr(Node *n, const char *name, double fallback) {
    return attr_float(name, arg_float(n, name, fallback));
}

static Value *unary(Node *n) { return apply(n->b, n->op, arg_value(n, "x")); }

static Value *identity(Node *n) { return arg_value(n, "x"); }

/* What `Tensor.detach` is exported as. */
static Value *detach(Node *n) {
    Value *x = arg_value(n, "x");
    return dtype_is_float(value_dtype(x)) ? ir_stop_gradient(n->b, x) : x;
}

static Value *cast(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_cast(n->b, x, arg_dtype(n, "dtype", value_dtype(x)));
}

/* ---- Composites with attributes ---- */

static Value *relu(Node *n) {
    return ir_op(n->b, "relu", VALUES(arg_value(n, "x")), ATTRS(attr_bool("drop_nan", true)));
}

static Value *swish(Node *n) {
    return ir_op(n->b, "swish", VALUES(arg_value(n, "x")), ATTRS(float_attr(n, "beta", 1)));
}

static Value *leaky_relu(Node *n) {
    Attr slope = attr_float("slope", arg_float(n, "negative_slope", 0.02));
    return ir_op(n->b, "leaky_relu", VALUES(arg_value(n, "x")), ATTRS(slope));
}

static Value *elu(Node *n) {
    return ir_op(n->b, "elu", VALUES(arg_value(n, "x")), ATTRS(float_attr(n, "alpha", 1)));
}

static Value *gelu(Node *n) {
    Attr approximate = attr_bool("approximate", arg_bool(n, "approximate", false));
    return ir_op(n->b, "gelu", VALUES(arg_value(n, "x")), ATTRS(approximate));
}

static Value *softplus(Node *n) {
    Attr beta = float_attr(n, "beta", 1), threshold = float_attr(n, "threshold", 20);
    return ir_op(n->b, "softplus", VALUES(arg_value(n, "x")), ATTRS(beta, threshold));
}

static Value *hard_sigmoid(Node *n) {
    Attr slope = float_attr(n, "slope", 0.2), offset = float_attr(n, "offset", 0.5);
    return ir_op(n->b, "hard_sigmoid", VALUES(arg_value(n, "x")), ATTRS(slope, offset));
}

static Value *hard_swish(Node *n) {
    Attr offset = float_attr(n, "offset", 3), threshold = float_attr(n, "threshold", 6);
    Attr scale = float_attr(n, "scale", 6);
    return ir_op(n->b, "hard_swish", VALUES(arg_value(n, "x")), ATTRS(offset, threshold, scale));
}

/* ---- Bounds and thresholds ---- */

static Value *clip_between(Node *n, double default_low, double default_high) {
    Value *x = arg_value(n, "x");
    Value *low = arg_scalar(n, "min", value_dtype(x), default_low);
    Value *high = arg_scalar(n, "max", value_dtype(x), default_high);
    return ir_op(n->b, "clip", VALUES(x, low, high), NO_ATTRS);
}

static Value *clip(Node *n) { return clip_between(n, -INFINITY, INFINITY); }
static Value *relu6(Node *n) { return clip_between(n, 0, 6); }
static Value *hard_tanh(Node *n) { return clip_between(n, 0, 24); }

static Value *thresholded_relu(Node *n) {
    Value *x = arg_value(n, "x");
    Value *above = ir_binary(n->b, "lt", arg_scalar(n, "threshold", value_dtype(x), 1), x);
    return ir_select(n->b, above, x, arg_scalar(n, "value", value_dtype(x), 0));
}

/* Paddle 3 keeps an element that equals the threshold, and Paddle 2 does not. */
static Value *hard_shrink(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Value *small = ir_binary_number(b, paddle_node(n)->format == FORMAT_PIR ? "lt" : "le",
                                    ir_unary(b, "abs", x), arg_float(n, "threshold", 0.5));
    return ir_select(b, small, like(b, x, 0), x);
}

static Value *soft_shrink(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    double threshold = arg_float(n, "threshold", 0.5);
    Value *high = ir_scalar(b, value_dtype(x), threshold), *capped = ir_binary(b, "min", high, x);
    return ir_sub(b, x, ir_binary(b, "max", ir_scalar(b, value_dtype(x), -threshold), capped));
}

/* ---- Formulas ---- */

static Value *mish(Node *n) {
    Value *x = arg_value(n, "x");
    double threshold = arg_float(n, "threshold", 20);
    if (threshold >= 20) return apply(n->b, "mish", x); /* tanh has long been 1 by then */
    Value *soft = ir_op(n->b, "softplus", VALUES(x), ATTRS(attr_float("threshold", threshold)));
    return ir_mul(n->b, x, ir_unary(n->b, "tanh", soft));
}

static Value *selu(Node *n) {
    Attr alpha = float_attr(n, "alpha", 1.6732632423543772);
    Value *y = ir_op(n->b, "elu", VALUES(arg_value(n, "x")), ATTRS(alpha));
    return ir_binary_number(n->b, "mul", y, arg_float(n, "scale", 1.0507009873554805));
}

static Value *celu(Node *n) { return ir_celu(n->b, arg_value(n, "x"), arg_float(n, "alpha", 1)); }

static Value *scaled_tanh(Node *n) {
    Value *x = ir_binary_number(n->b, "mul", arg_value(n, "x"), arg_float(n, "scale_a", 0.67));
    return ir_binary_number(n->b, "mul", ir_unary(n->b, "tanh", x),
                            arg_float(n, "scale_b", 1.7159));
}

static Value *tanh_shrink(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_sub(n->b, x, ir_unary(n->b, "tanh", x));
}

static Value *log_sigmoid(Node *n) {
    Value *negated = ir_unary(n->b, "neg", arg_value(n, "x"));
    return ir_unary(n->b, "neg", apply(n->b, "softplus", negated));
}

static Value *log_in_base(Node *n, double base) {
    return ir_binary_number(n->b, "div", ir_unary(n->b, "log", arg_value(n, "x")), log(base));
}

static Value *log_2(Node *n) { return log_in_base(n, 2); }
static Value *log_10(Node *n) { return log_in_base(n, 10); }

/* Paddle 2 rounds halves away from zero, and Paddle 3 to the even neighbour. */
static Value *round_nearest(Node *n) {
    Value *x = arg_value(n, "x");
    if (!arg_is(n, "decimals", 0))
        return node_refuse(n, "unsupported attribute decimals, unless 0");
    return apply(n->b, paddle_node(n)->format == FORMAT_PIR ? "round" : "round_away", x);
}

static Value *round_to_zero(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!dtype_is_float(value_dtype(x))) return x;
    Value *up = ir_unary(b, "ceil", x), *down = ir_unary(b, "floor", x);
    return ir_select(b, ir_binary_number(b, "lt", x, 0), up, down);
}

static Value *is_nan(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_binary(n->b, "ne", x, x);
}

/* The row's op compares the magnitude with infinity. */
static Value *compare_with_infinity(Node *n) {
    Value *x = arg_value(n, "x");
    Value *real = dtype_is_float(value_dtype(x)) ? x : ir_cast(n->b, x, F32);
    return ir_binary_number(n->b, n->op, ir_unary(n->b, "abs", real), INFINITY);
}

static Value *logical_not(Node *n) {
    return ir_unary(n->b, "not", ir_cast(n->b, arg_value(n, "x"), BOOL));
}

const Importer activation_importers[] = {
    {unary, "abs", "abs", "abs"},
    {unary, "ceil", "ceil", "ceil"},
    {unary, "cos", "cos", "cos"},
    {unary, "erf", "erf", "erf"},
    {unary, "exp", "exp", "exp"},
    {unary, "floor", "floor", "floor"},
    {unary, "log", "log", "log"},
    {unary, "not", "bitwise_not", "bitwise_not"},
    {unary, "reciprocal", "reciprocal", "reciprocal"},
    {relu, NULL, "relu", "relu"},
    {unary, "rsqrt", "rsqrt", "rsqrt"},
    {unary, "sigmoid", "sigmoid", "sigmoid"},
    {unary, "sign", "sign", "sign"},
    {unary, "silu", "silu", "silu"},
    {unary, "sin", "sin", "sin"},
    {unary, "softsign", "softsign", "softsign"},
    {unary, "sqrt", "sqrt", "sqrt"},
    {unary, "square", "square", "square"},
    {unary, "tanh", "tanh", "tanh"},
    {compare_with_infinity, "eq", "isinf_v2", "isinf"},
    {compare_with_infinity, "lt", "isfinite_v2", "isfinite"},
    {cast, NULL, "cast(dtype: out_dtype, _: in_dtype)", "cast"},
    {celu, NULL, "celu", "celu"},
    {clip, NULL, "clip(min: Min|min, max: Max|max)", "clip(x, min, max)"},
    {elu, NULL, "elu", "elu"},
    {gelu, NULL, "gelu", "gelu"},
    {hard_shrink, NULL, "hard_shrink", "hardshrink"},
    {hard_sigmoid, NULL, "hard_sigmoid", "hardsigmoid"},
    {hard_swish, NULL, "hard_swish", "hardswish"},
    {hard_tanh, NULL, "brelu(min: t_min, max: t_max)", "hardtanh(x, min: t_min, max: t_max)"},
    {identity, NULL, NULL, "assign_out_(x, output, _: output)"},
    {identity, NULL, "assign", "assign"},
    {detach, NULL, "share_data", "share_data_"},
    {is_nan, NULL, "isnan_v2", "isnan"},
    {leaky_relu, NULL, "leaky_relu(negative_slope: alpha)", "leaky_relu"},
    {log_10, NULL, "log10", "log10"},
    {log_2, NULL, "log2", "log2"},
    {log_sigmoid, NULL, "logsigmoid", "logsigmoid"},
    {logical_not, NULL, "logical_not", "logical_not"},
    {mish, NULL, "mish", "mish(x, threshold: lambda)"},
    {relu6, NULL, "relu6(max: threshold)", "relu6"},
    {round_nearest, NULL, "round", "round"},
    {round_to_zero, NULL, "trunc", "trunc"},
    {scaled_tanh, NULL, "stanh", "stanh"},
    {selu, NULL, "selu", "selu"},
    {soft_shrink, NULL, "softshrink(threshold: lambda)", "softshrink"},
    {softplus, NULL, "softplus", "softplus"},
    {swish, NULL, "swish", "swish"},
    {tanh_shrink, NULL, "tanh_shrink", "tanh_shrink"},
    {thresholded_relu, NULL, "thresholded_relu", "thresholded_relu"},
    {0},
};
