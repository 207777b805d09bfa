/* Arithmetic, comparisons and casts, element by element. */
#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/expressions.h"

static Value *unary(Node *n) { return ir_unary(n->b, n->op, arg_value(n, "x")); }

static Value *binary(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_binary(n->b, n->op, x, arg_value(n, "y"));
}

static Value *swapped(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_binary(n->b, n->op, arg_value(n, "y"), x);
}

static Value *combine_all(Node *n) {
    Values terms = arg_values(n, "x");
    Value *total = terms.at[0];
    for (int i = 1; i < terms.count; i++) total = ir_binary(n->b, n->op, total, terms.at[i]);
    return total;
}

static Value *mean(Node *n) {
    Builder *b = n->b;
    Values terms = arg_values(n, "x");
    Value *total = widened(b, terms.at[0]);
    for (int i = 1; i < terms.count; i++) total = ir_add(b, total, widened(b, terms.at[i]));
    return cast_like(b, ir_binary_number(b, "div", total, terms.count), terms.at[0]);
}

static Value *modulo(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *y = arg_value(n, "y");
    if (arg_bool(n, "fmod", false)) return ir_binary(b, "rem", x, y);
    Value *rest = ir_binary(b, "mod", x, y);
    if (!dtype_is_float(value_dtype(x))) return rest;
    /* Even a zero has y's sign. */
    Value *size = ir_unary(b, "abs", rest), *is_below = is_negative(b, y);
    Value *zero = ir_stop_gradient(b, ir_select(b, is_below, negated(b, size), size));
    return ir_select(b, is_zero(b, rest), zero, rest);
}

/* ---- Powers ---- */

static Value *real_power(Builder *b, Value *x, Value *y) {
    Value *base = value_dtype(y) == F64 ? ir_cast(b, x, F64) : as_real(b, x);
    return cast_like(b, ir_binary(b, "pow", base, cast_like(b, y, base)), x);
}

/* By squaring, since f64 does not hold every i64. Larger exponents overflow, unless x is -1, 0 or
 * 1, and there f64 is exact. */
static Value *integer_power(Builder *b, Value *x, Value *y) {
    enum { EXPONENT_LIMIT = 64 };
    Value *product = number_like(b, x, 1), *square = x;
    for (int bit = 1; bit < EXPONENT_LIMIT; bit *= 2) {
        Value *is_clear = is_zero(b, ir_binary_number(b, "and", y, bit));
        product = ir_mul(b, product, replaced(b, square, is_clear, 1));
        square = ir_mul(b, square, square);
    }
    Value *is_small =
        is_zero(b, ir_binary(b, "and", y, ir_integer(b, value_dtype(y), -EXPONENT_LIMIT)));
    return ir_select(b, is_small, product, real_power(b, x, y));
}

static Value *power(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *y = arg_value(n, "y");
    for (int exponent = 1; exponent <= 3 && value_rank(y) <= value_rank(x); exponent++)
        if (arg_is(n, "y", exponent))
            return cast_like(b, ir_whole_power(b, widened(b, x), exponent), x);
    bool is_exact = dtype_is_integer(value_dtype(x)) && dtype_is_integer(value_dtype(y));
    return is_exact ? integer_power(b, x, y) : real_power(b, x, y);
}

/* ---- Choices ---- */

static Value *where(Node *n) {
    Value *condition = arg_value(n, "condition"), *x = arg_value(n, "x");
    return ir_select(n->b, condition, x, arg_value(n, "y"));
}

static Value *bounded(Node *n, const char *op, Value *x, const char *bound) {
    return arg_given(n, bound) ? ir_binary(n->b, op, x, arg_scalar(n, bound, value_dtype(x), 0))
                               : x;
}

/* Integers get only the bounds that are given, so that what is known of sizes stays known. */
static Value *clip(Node *n) {
    Value *x = arg_value(n, "x");
    if (!dtype_is_float(value_dtype(x)))
        return bounded(n, "min", bounded(n, "max", x, "min"), "max");
    Value *low = arg_scalar(n, "min", value_dtype(x), -INFINITY);
    Value *high = arg_scalar(n, "max", value_dtype(x), INFINITY);
    return ir_op(n->b, "clip", VALUES(x, low, high), NO_ATTRS);
}

static Value *is_nan(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_binary(n->b, "ne", x, x);
}

static Value *is_infinite(Node *n) {
    Builder *b = n->b;
    Value *x = as_real(b, arg_value(n, "x"));
    bool above = arg_bool(n, "detect_positive", true), below = arg_bool(n, "detect_negative", true);
    if (!above && !below) return ir_full(b, (Type){BOOL, value_shape(x)}, false);
    if (above && below) x = ir_unary(b, "abs", x);
    return ir_binary_number(b, "eq", x, above ? INFINITY : -INFINITY);
}

/* ---- Casts ---- */

/* The two attributes concern only floats of 8 bits. */
static Value *cast_to(Node *n, DType dtype) {
    arg_given(n, "saturate");
    arg_given(n, "round_mode");
    return ir_cast(n->b, arg_value(n, "x"), dtype);
}

static Value *cast(Node *n) {
    return arg_required(n, "to") ? cast_to(n, arg_dtype(n, "to", F32)) : node_skip(n);
}

static Value *cast_as_other(Node *n) {
    Value *model = arg_value(n, "y"), *result = cast_to(n, value_dtype(model));
    return value_is_poison(model) ? model : result;
}

const OnnxImporter onnx_arithmetic_importers[] = {
    {"Abs", 1, unary, "abs"},
    {"Add", 1, binary, "add"},
    {"And", 1, binary, "and"},
    {"BitwiseAnd", 18, binary, "and"},
    {"BitwiseNot", 18, unary, "not"},
    {"BitwiseOr", 18, binary, "or"},
    {"BitwiseXor", 18, binary, "xor"},
    {"Cast", 1, cast},
    {"CastLike", 15, cast_as_other},
    {"Ceil", 1, unary, "ceil"},
    {"Clip(x, min, max)", 1, clip},
    {"Div", 1, binary, "div"},
    {"Equal", 1, binary, "eq"},
    {"Floor", 1, unary, "floor"},
    {"Greater", 1, swapped, "lt"},
    {"GreaterOrEqual", 12, swapped, "le"},
    {"IsInf", 10, is_infinite},
    {"IsNaN", 9, is_nan},
    {"Less", 1, binary, "lt"},
    {"LessOrEqual", 12, binary, "le"},
    {"Max(x...)", 1, combine_all, "max"},
    {"Mean(x...)", 1, mean},
    {"Min(x...)", 1, combine_all, "min"},
    {"Mod", 10, modulo},
    {"Mul", 1, binary, "mul"},
    {"Neg", 1, unary, "neg"},
    {"Not", 1, unary, "not"},
    {"Or", 1, binary, "or"},
    {"Pow", 1, power},
    {"Reciprocal", 1, unary, "reciprocal"},
    {"Round", 11, unary, "round"},
    {"Sign", 9, unary, "sign"},
    {"Sub", 1, binary, "sub"},
    {"Sum(x...)", 1, combine_all, "add"},
    {"Where(condition, x, y)", 9, where},
    {"Xor", 1, binary, "xor"},
    {0},
};
