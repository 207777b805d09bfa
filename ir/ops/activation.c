/* Composites that work element by element. */
#include <math.h>

#include "ir/ops/gradients.h"

/* ---- Shared steps ---- */

static Value *float_operand(Builder *b, const Op *op) {
    return expect_float(b, op, op_operand(op, 0)) ? op_operand(op, 0) : ir_poison(b);
}

static Value *number_operand(Builder *b, const Op *op) {
    return expect_number(b, op, op_operand(op, 0)) ? op_operand(op, 0) : ir_poison(b);
}

static Value *from_zero_to(Builder *b, Value *x, double high) {
    return ir_binary_number(b, "min", ir_binary_number(b, "max", x, 0), high);
}

/* 1 / sigmoid(beta * x) */
static Value *inverse_sigmoid(Builder *b, Value *x, double beta) {
    return plus(b, ir_unary(b, "exp", ir_unary(b, "neg", times(b, x, beta))), 1);
}

static Value *soft_relu(Builder *b, Value *x, double beta, double threshold) {
    Value *scaled = times(b, x, beta);
    Value *curve = times(b, ir_unary(b, "log", plus(b, ir_unary(b, "exp", scaled), 1)), 1 / beta);
    return ir_select(b, is_above(b, scaled, threshold), x, curve);
}

static Value *leaky(Builder *b, Value *x, Value *slope) {
    Value *sloped = ir_mul(b, x, slope);
    return ir_select(b, is_negative(b, x), sloped, x);
}

/* True where the division that left `remainder` rounded up, toward zero, instead of down. */
static Value *rounded_up(Builder *b, Value *remainder, Value *divisor) {
    Value *negative = is_negative(b, remainder);
    Value *signs_differ = ir_binary(b, "xor", negative, is_negative(b, divisor));
    return ir_binary(b, "and", signs_differ, ir_binary_number(b, "ne", remainder, 0));
}

/* ---- The ops ---- */

static void relu(Builder *b, const Op *op, Value **results) {
    Value *x = number_operand(b, op), *zero = ir_scalar(b, value_dtype(x), 0);
    if (op_bool(op, "drop_nan"))
        results[0] = ir_select(b, ir_binary(b, "lt", zero, x), x, zero);
    else
        results[0] = ir_binary(b, "max", x, zero);
}

static void leaky_relu(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    results[0] = leaky(b, x, ir_scalar(b, value_dtype(x), op_float(op, "slope")));
}

static void prelu(Builder *b, const Op *op, Value **results) {
    results[0] = leaky(b, float_operand(b, op), op_operand(op, 1));
}

static void elu(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    Value *curve = times(b, plus(b, ir_unary(b, "exp", x), -1), op_float(op, "alpha"));
    results[0] = ir_select(b, is_negative(b, x), curve, x);
}

static void sigmoid(Builder *b, const Op *op, Value **results) {
    results[0] = inverse(b, inverse_sigmoid(b, float_operand(b, op), 1));
}

static void silu(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    results[0] = ir_div(b, x, inverse_sigmoid(b, x, 1));
}

static void swish(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    results[0] = ir_div(b, x, inverse_sigmoid(b, x, op_float(op, "beta")));
}

static void hard_sigmoid(Builder *b, const Op *op, Value **results) {
    Value *scaled = times(b, float_operand(b, op), op_float(op, "slope"));
    results[0] = from_zero_to(b, plus(b, scaled, op_float(op, "offset")), 1);
}

static void hard_swish(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    Value *gate = from_zero_to(b, plus(b, x, op_float(op, "offset")), op_float(op, "threshold"));
    results[0] = ir_mul(b, x, times(b, gate, 1 / op_float(op, "scale")));
}

static void softsign(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    results[0] = ir_div(b, x, plus(b, ir_unary(b, "abs", x), 1));
}

static void softplus(Builder *b, const Op *op, Value **results) {
    results[0] =
        soft_relu(b, float_operand(b, op), op_float(op, "beta"), op_float(op, "threshold"));
}

/* Where exp overflows, tanh still gives 1, so this softplus needs no threshold. */
static void mish(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op);
    Value *soft = ir_unary(b, "log", plus(b, ir_unary(b, "exp", x), 1));
    results[0] = ir_mul(b, x, ir_unary(b, "tanh", soft));
}

static void gelu(Builder *b, const Op *op, Value **results) {
    Value *x = float_operand(b, op), *gate;
    if (op_bool(op, "approximate")) {
        const double root = M_2_SQRTPI * M_SQRT1_2; /* of 2 / pi */
        Value *factor = plus(b, times(b, ir_mul(b, x, x), root * 0.044715), root);
        gate = ir_unary(b, "tanh", ir_mul(b, x, factor));
    } else {
        gate = ir_unary(b, "erf", times(b, x, M_SQRT1_2));
    }
    results[0] = ir_mul(b, x, plus(b, times(b, gate, 0.5), 0.5));
}

static void square(Builder *b, const Op *op, Value **results) {
    Value *x = number_operand(b, op);
    results[0] = ir_mul(b, x, x);
}

static void reciprocal(Builder *b, const Op *op, Value **results) {
    results[0] = inverse(b, float_operand(b, op));
}

static void reciprocal_root(Builder *b, const Op *op, Value **results) {
    results[0] = inverse(b, ir_unary(b, "sqrt", float_operand(b, op)));
}

static void sign(Builder *b, const Op *op, Value **results) {
    Value *x = number_operand(b, op);
    Value *minus_one = ir_scalar(b, value_dtype(x), -1), *one = ir_scalar(b, value_dtype(x), 1);
    Value *otherwise = ir_select(b, is_negative(b, x), minus_one, x);
    results[0] = ir_select(b, is_above(b, x, 0), one, otherwise);
}

static void clip(Builder *b, const Op *op, Value **results) {
    Value *raised = ir_binary(b, "max", number_operand(b, op), op_operand(op, 1));
    results[0] = ir_binary(b, "min", raised, op_operand(op, 2));
}

static void mod(Builder *b, const Op *op, Value **results) {
    Value *y = op_operand(op, 1), *remainder = ir_binary(b, "rem", number_operand(b, op), y);
    Value *wrapped = ir_add(b, remainder, y);
    results[0] = ir_select(b, rounded_up(b, remainder, y), wrapped, remainder);
}

/* The exact quotient, rounded toward zero. x / y may round to the next whole number, as 1 / 0.1
 * does, so the remainder is taken off first, unless it is NaN as for x / 0. */
static Value *truncated_quotient(Builder *b, Value *x, Value *y, Value *remainder) {
    if (!dtype_is_float(value_dtype(x))) return ir_div(b, x, y);
    Value *multiple = ir_sub(b, x, remainder);
    multiple = ir_select(b, ir_binary(b, "eq", remainder, remainder), multiple, x);
    return ir_unary(b, "round", ir_div(b, multiple, y));
}

static void floor_div(Builder *b, const Op *op, Value **results) {
    Value *x = number_operand(b, op), *y = op_operand(op, 1);
    Value *remainder = ir_binary(b, "rem", x, y);
    Value *quotient = truncated_quotient(b, x, y, remainder);
    results[0] = ir_sub(b, quotient, ir_cast(b, rounded_up(b, remainder, y), value_dtype(x)));
}

#define NUMBER(name, fallback) {name, ATTR_FLOAT, ATTR_DEFAULTED, fallback}

const OpDef activation_ops[] = {
    {"relu", "max(x, 0); with drop_nan, NaN gives 0", .operands = 1,
     .attrs = ATTR_DEFS({"drop_nan", ATTR_BOOL, ATTR_DEFAULTED}), .decompose = relu,
     .grad = gradient_by_result},
    {"leaky_relu", "x < 0 ? slope * x : x", .operands = 1,
     .attrs = ATTR_DEFS({"slope", ATTR_FLOAT}), .decompose = leaky_relu,
     .grad = leaky_relu_gradient},
    {"prelu", "x < 0 ? slope * x : x, with a tensor of slopes", .operands = 2, .decompose = prelu,
     .grad = prelu_gradient},
    {"elu", "x < 0 ? alpha * (exp(x) - 1) : x", .operands = 1,
     .attrs = ATTR_DEFS(NUMBER("alpha", 1)), .decompose = elu, .grad = gradient_by_operand},
    {"sigmoid", "1 / (1 + exp(-x))", .operands = 1, .decompose = sigmoid,
     .grad = gradient_by_result},
    {"silu", "x * sigmoid(x)", .operands = 1, .decompose = silu, .grad = gradient_by_operand},
    {"swish", "x * sigmoid(beta * x)", .operands = 1, .attrs = ATTR_DEFS(NUMBER("beta", 1)),
     .decompose = swish, .grad = gradient_by_operand},
    {"hard_sigmoid", "clip(slope * x + offset, 0, 1)", .operands = 1,
     .attrs = ATTR_DEFS({"slope", ATTR_FLOAT}, {"offset", ATTR_FLOAT}), .decompose = hard_sigmoid,
     .grad = gradient_by_result},
    {"hard_swish", "x * clip(x + offset, 0, threshold) / scale", .operands = 1,
     .attrs = ATTR_DEFS(NUMBER("offset", 3), NUMBER("threshold", 6), NUMBER("scale", 6)),
     .decompose = hard_swish, .grad = gradient_by_operand},
    {"softsign", "x / (1 + abs(x))", .operands = 1, .decompose = softsign},
    {"softplus", "beta * x > threshold ? x : log(1 + exp(beta * x)) / beta", .operands = 1,
     .attrs = ATTR_DEFS(NUMBER("beta", 1), NUMBER("threshold", 20)), .decompose = softplus},
    {"mish", "x * tanh(softplus(x))", .operands = 1, .decompose = mish},
    {"gelu", "x * (1 + erf(x / sqrt(2))) / 2, or its approximation by tanh", .operands = 1,
     .attrs = ATTR_DEFS({"approximate", ATTR_BOOL, ATTR_DEFAULTED}), .decompose = gelu,
     .grad = gradient_by_operand},
    {"square", "x * x", .operands = 1, .decompose = square},
    {"reciprocal", "1 / x", .operands = 1, .decompose = reciprocal},
    {"rsqrt", "1 / sqrt(x)", .operands = 1, .decompose = reciprocal_root},
    {"sign", "-1 or 1; zeros and NaN stay", .operands = 1, .decompose = sign,
     .grad = zero_gradient},
    {"clip", "min(max(x, low), high)", .operands = 3, .decompose = clip, .grad = clip_gradient},
    {"mod", "the remainder that has y's sign", .operands = 2, .decompose = mod},
    {"floor_div", "x / y, rounded down", .operands = 2, .decompose = floor_div},
    {0},
};
