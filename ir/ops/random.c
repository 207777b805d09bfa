/* Random numbers and dropout. Each number is a hash of its key and its position, so it does not
 * depend on the order in which elements are computed, nor on the number of threads. */
#include <math.h>

#include "ir/ops/gradients.h"

/* ---- Hashing ---- */

/* Shifts zeros in. The division is exact, so that it becomes one instruction with its masks. */
static Value *shifted_right(Builder *b, Value *x, int bits) {
    DType dtype = value_dtype(x);
    int64_t unit = (int64_t)1 << bits;
    x = ir_binary(b, "and", x, ir_integer(b, dtype, -unit));
    x = ir_div(b, x, ir_integer(b, dtype, unit));
    int kept = (8 * dtype_size(dtype)) - bits;
    return ir_binary(b, "and", x, ir_integer(b, dtype, ((int64_t)1 << kept) - 1));
}

/* Folds the high bits into the low ones, and carries those up again. */
static Value *stirred(Builder *b, Value *x, int shift, int64_t multiplier) {
    x = ir_binary(b, "xor", x, shifted_right(b, x, shift));
    return ir_mul(b, x, ir_integer(b, value_dtype(x), multiplier));
}

/* One step of SplitMix64 from the sum of the two. */
static Value *absorbed(Builder *b, Value *state, Value *word) {
    state = ir_add(b, state, word);
    state = ir_add(b, state, ir_integer(b, I64, (int64_t)0x9e3779b97f4a7c15U));
    state = stirred(b, state, 30, (int64_t)0xbf58476d1ce4e5b9U);
    state = stirred(b, state, 27, (int64_t)0x94d049bb133111ebU);
    return ir_binary(b, "xor", state, shifted_right(b, state, 31));
}

static Value *key_word(Builder *b, Value *key, int index) {
    return ir_reshape(b, ir_slice_axis(b, key, 0, dim_of(index), 1, dim_of(1)), (Dims){0});
}

/* One i64 from the seed, the step and the op's stream. */
static Value *mixed_key(Builder *b, const Op *op, Value *key) {
    if (!type_equal(value_type(key), (Type){I64, DIMS(dim_of(2))}))
        return ir_error(b, "%s: expected a key of type i64[2], found %s", op_name(op),
                        ir_type_name(b, key));
    Value *state = ir_integer(b, I64, 0);
    for (int i = 0; i < 2; i++) state = absorbed(b, state, key_word(b, key, i));
    return absorbed(b, state, ir_integer(b, I64, op_int(op, "stream")));
}

/* For each counter, a number in [0, 1) that `dtype` holds exactly. Only 32-bit arithmetic is done
 * for an element, with the constants of Wellons' triple32. The counters start at the key, and its
 * high half keeps apart two sequences whose counters overlap. */
static Value *fractions(Builder *b, Value *counters, Value *key, DType dtype) {
    if (value_is_poison(counters)) return counters;
    Value *x = stirred(b, ir_cast(b, counters, I32), 17, (int32_t)0xed5ad4bbU);
    x = ir_add(b, x, ir_cast(b, shifted_right(b, key, 32), I32));
    x = stirred(b, stirred(b, x, 11, (int32_t)0xac4c1b51U), 15, 0x31848bab);
    int bits = dtype == BF16 ? 8 : dtype == F16 ? 11 : 24;
    return ir_cast(b, times(b, ir_cast(b, shifted_right(b, x, 32 - bits), F32), ldexp(1, -bits)),
                   dtype);
}

static Value *positions(Builder *b, Dims shape) {
    return ir_reshape(b, ir_iota(b, DIMS(dims_product(shape)), 0), shape);
}

static Value *uniform(Builder *b, Value *key, Dims shape, DType dtype) {
    return fractions(b, ir_add(b, positions(b, shape), key), key, dtype);
}

/* ---- Distributions ---- */

static Value *source_key(Builder *b, const Op *op) {
    if (dtype_is_float(op_dtype(op, "dtype"))) return mixed_key(b, op, op_operand(op, 0));
    return ir_error(b, "%s: expected a float type, found %s", op_name(op),
                    dtype_name(op_dtype(op, "dtype")));
}

static void random_uniform(Builder *b, const Op *op, Value **results) {
    results[0] = uniform(b, source_key(b, op), op_dims(op, "shape"), op_dtype(op, "dtype"));
}

/* By Box and Muller's transform. */
static void random_normal(Builder *b, const Op *op, Value **results) {
    DType dtype = op_dtype(op, "dtype"), wide = dtype == F64 ? F64 : F32;
    Dims shape = op_dims(op, "shape");
    Value *key = source_key(b, op), *tail = one_minus(b, uniform(b, key, shape, wide));
    Value *radius = ir_unary(b, "sqrt", times(b, ir_unary(b, "log", tail), -2));
    Value *turn = uniform(b, absorbed(b, key, ir_integer(b, I64, 0)), shape, wide);
    results[0] = ir_cast(b, ir_mul(b, radius, ir_unary(b, "cos", times(b, turn, 2 * M_PI))), dtype);
}

/* ---- Dropout ---- */

/* It is its own gradient, but for the way in which it counts: see gradients.h. */
static void dropout(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    double rate = op_float(op, "rate");
    bool upscale = op_bool(op, "upscale");
    if (!expect_float(b, op, x)) return;
    if (isnan(rate) || rate < 0 || rate > 1) {
        ir_error(b, "%s: expected a rate from 0 to 1, found %g", op_name(op), rate);
        return;
    }
    Value *key = op_operand(op, 1) ? mixed_key(b, op, op_operand(op, 1)) : NULL;
    if (!key || rate == 0) {
        results[0] = upscale ? x : times(b, x, 1 - rate);
        return;
    }
    Value *counters = positions(b, value_shape(x));
    counters =
        op_is(op, "dropout") ? ir_add(b, counters, key) : ir_sub(b, counters, negated(b, key));
    Value *is_dropped = ir_binary_number(b, "lt", fractions(b, counters, key, F32), rate);
    results[0] = replaced(b, upscale && rate < 1 ? times(b, x, 1 / (1 - rate)) : x, is_dropped, 0);
}

static void dropout_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_result(b, create_grad_op(b, op, VALUES(g->dy[0], op_operand(op, 1))), 0);
}

static const AttrDef source_attrs[] = {
    {"shape", ATTR_DIMS},
    {"stream", ATTR_INT, ATTR_DEFAULTED},
    {"dtype", ATTR_DTYPE, ATTR_DEFAULTED, F32},
    {0},
};

static const AttrDef dropout_attrs[] = {
    {"rate", ATTR_FLOAT},
    {"upscale", ATTR_BOOL, ATTR_DEFAULTED, true},
    {"stream", ATTR_INT, ATTR_DEFAULTED},
    {0},
};

const OpDef random_ops[] = {
    {"random_uniform", "numbers in [0, 1)", .operands = 1, .attrs = source_attrs,
     .decompose = random_uniform},
    {"random_normal", "numbers of mean 0 and variance 1", .operands = 1, .attrs = source_attrs,
     .decompose = random_normal},
    {"dropout", "x, with elements zeroed at random if there is a key", .operands = 1,
     .optional_operands = 1, .attrs = dropout_attrs, .decompose = dropout,
     .grad = dropout_gradient},
    {"dropout_grad", "dropout of dy, with the mask made again", .operands = 1,
     .optional_operands = 1, .attrs = dropout_attrs, .decompose = dropout},
    {0},
};
