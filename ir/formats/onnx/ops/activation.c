/* Activations, and the other functions of one real number. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/expressions.h"

static Value *operand(Node *n) { return widened(n->b, arg_value(n, "x")); }
static Value *rounded(Node *n, Value *y) { return cast_like(n->b, y, arg_value(n, "x")); }

/* The row's op, not yet rounded. */
static Value *applied(Node *n, Attrs attrs) {
    return ir_op(n->b, n->op, VALUES(operand(n)), attrs);
}

static Value *function(Node *n) { return rounded(n, applied(n, NO_ATTRS)); }
static Value *one_step(Node *n) { return ir_unary(n->b, n->op, arg_value(n, "x")); }

/* Up to opset 12 it takes integers too. */
static Value *error_function(Node *n) {
    return rounded(n, ir_unary(n->b, "erf", as_real(n->b, arg_value(n, "x"))));
}

static Value *tangent(Node *n) { return ir_tan(n->b, arg_value(n, "x")); }

static Value *arc_tangent(Node *n) {
    Value *x = operand(n);
    return rounded(n, ir_binary(n->b, "atan2", x, number_like(n->b, x, 1)));
}

/* Defaults are those of attributes, which are f32. */
static double alpha(Node *n, float fallback) { return arg_float(n, "alpha", fallback); }

static Value *leaky_relu(Node *n) {
    return rounded(n, applied(n, ATTRS(attr_float("slope", alpha(n, 0.01F)))));
}

static Value *prelu(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *slope = arg_value(n, "slope");
    if (dtype_is_float(value_dtype(x))) return ir_binary(b, "prelu", x, slope);
    Value *sloped = ir_mul(b, x, slope);
    return ir_select(b, is_negative(b, x), sloped, x);
}

static Value *elu(Node *n) {
    return rounded(n, applied(n, ATTRS(attr_float("alpha", alpha(n, 1)))));
}

static Value *selu(Node *n) {
    Value *y = applied(n, ATTRS(attr_float("alpha", alpha(n, 1.6732632F))));
    return rounded(n, times(n->b, y, arg_float(n, "gamma", 1.050701F)));
}

static Value *celu(Node *n) {
    Value *x = operand(n);
    return rounded(n, ir_celu(n->b, x, alpha(n, 1)));
}

static Value *hard_sigmoid(Node *n) {
    Attr slope = attr_float("slope", alpha(n, 0.2F));
    return rounded(n, applied(n, ATTRS(slope, attr_float("offset", arg_float(n, "beta", 0.5)))));
}

static Value *gated(Node *n, Value *gate) {
    return rounded(n, ir_mul(n->b, gate, widened(n->b, arg_value(n, "y"))));
}

static Value *gelu_of(Node *n) {
    return applied(n, ATTRS(attr_bool("approximate", arg_choice(n, "approximate", "none|tanh"))));
}

static Value *swish_of(Node *n) { return applied(n, ATTRS(attr_float("beta", alpha(n, 1)))); }
static Value *gelu(Node *n) { return rounded(n, gelu_of(n)); }
static Value *swish(Node *n) { return rounded(n, swish_of(n)); }
static Value *gated_by_gelu(Node *n) { return gated(n, gelu_of(n)); }
static Value *gated_by_swish(Node *n) { return gated(n, swish_of(n)); }

static Value *thresholded_relu(Node *n) {
    Value *x = operand(n);
    return rounded(n, only_where(n->b, x, is_above(n->b, x, alpha(n, 1))));
}

static Value *shrink(Node *n) {
    Builder *b = n->b;
    Value *x = as_real(b, arg_value(n, "x"));
    double bias = arg_float(n, "bias", 0), threshold = arg_float(n, "lambd", 0.5);
    Value *lowered = plus(b, x, -bias), *raised = plus(b, x, bias);
    Value *otherwise = only_where(b, lowered, is_above(b, x, threshold));
    return rounded(n, ir_select(b, ir_binary_number(b, "lt", x, -threshold), raised, otherwise));
}

static Value *binarize(Node *n) {
    Value *x = as_real(n->b, arg_value(n, "x"));
    return rounded(n, is_above(n->b, x, arg_float(n, "threshold", 0)));
}

const OnnxImporter onnx_activation_importers[] = {
    {"Acos", 1, function, "acos"},
    {"Acosh", 9, function, "acosh"},
    {"Asin", 1, function, "asin"},
    {"Asinh", 9, function, "asinh"},
    {"Atan", 1, arc_tangent},
    {"Atanh", 9, function, "atanh"},
    {"Celu", 12, celu},
    {"Cos", 1, one_step, "cos"},
    {"Cosh", 9, function, "cosh"},
    {"Elu", 1, elu, "elu"},
    {"Erf", 9, error_function},
    {"Exp", 1, one_step, "exp"},
    {"Expm1", 29, function, "expm1"},
    {"GeGLU", 29, gated_by_gelu, "gelu"},
    {"Gelu", 20, gelu, "gelu"},
    {"HardSigmoid", 1, hard_sigmoid, "hard_sigmoid"},
    {"HardSwish", 14, function, "hard_swish"},
    {"LeakyRelu", 1, leaky_relu, "leaky_relu"},
    {"Log", 1, one_step, "log"},
    {"Log1p", 29, function, "log1p"},
    {"Mish", 18, function, "mish"},
    {"PRelu(x, slope)", 1, prelu},
    {"Relu", 1, one_step, "relu"},
    {"Selu", 1, selu, "elu"},
    {"Shrink", 9, shrink},
    {"Sigmoid", 1, function, "sigmoid"},
    {"Sin", 1, one_step, "sin"},
    {"Sinh", 9, function, "sinh"},
    {"Softplus", 1, function, "softplus"},
    {"Softsign", 1, function, "softsign"},
    {"Sqrt", 1, one_step, "sqrt"},
    {"SwiGLU", 28, gated_by_swish, "swish"},
    {"Swish", 24, swish, "swish"},
    {"Tan", 1, tangent},
    {"Tanh", 1, one_step, "tanh"},
    {"ThresholdedRelu", 10, thresholded_relu},
    {"ai.onnx.ml:Binarizer", 1, binarize},
    {0},
};
