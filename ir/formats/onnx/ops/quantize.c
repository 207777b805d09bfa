/* Linear quantisation: a level stands for (level - zero point) * scale. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/einsum.h"

static bool is_single(const Value *x) { return dim_is(dims_product(value_shape(x)), 1); }

/* The nearest level, with halves going to the even one. The cast saturates. */
static Value *level_of(Builder *b, Value *steps, Value *zero_point, DType dtype) {
    Value *level = ir_unary(b, "round", widened(b, steps));
    if (zero_point) level = ir_add(b, level, cast_like(b, zero_point, level));
    return ir_cast(b, level, dtype);
}

static Value *steps_from(Builder *b, Value *level, Value *zero_point) {
    level = ir_cast(b, level, I32);
    return zero_point ? ir_sub(b, level, ir_cast(b, zero_point, I32)) : level;
}

/* ---- Tensors ---- */

/* A scale or a zero point, for the whole of x, each place of an axis or each block, so that it
 * broadcasts to x. NULL stays NULL. No `broadcast` is made: a large one would keep quantised
 * weights from being worked out ahead of the run. */
static Value *spread_over(Node *n, const Value *x, Value *numbers) {
    Builder *b = n->b;
    int64_t block = arg_int(n, "block_size", 0), axis = arg_int(n, "axis", 1);
    int rank = value_rank(x);
    if (!numbers || value_is_poison(numbers)) return numbers;
    if (is_single(numbers)) return ir_reshape(b, numbers, (Dims){0});
    if (block < 0) return node_error(n, "expected no negative block_size");
    if (!node_check_rank(n, x, 1, MAX_RANK) ||
        !node_check_rank(n, numbers, block ? rank : 1, block ? rank : 1))
        return ir_poison(b);
    int along = node_axis(n, axis, rank);
    Dim size = value_dim(x, along), count = block ? dim_ceil_div(size, dim_of(block)) : size;
    if (!ir_require(b, value_dim(numbers, block ? along : 0), RELATION_EQUAL, count,
                    "the number of scales and zero points along axis %d", along))
        return ir_poison(b);
    if (!block) return ir_align(b, numbers, along, rank);
    Value *places = ir_iota(b, DIMS(size), 0);
    return ir_gather(b, numbers, ir_div(b, places, ir_integer(b, I64, block)), along);
}

static Value *quantize(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *scale = spread_over(n, x, arg_value(n, "scale"));
    Value *zero_point = spread_over(n, x, arg_optional(n, "zero_point"));
    DType dtype = arg_dtype_or(n, "output_dtype", zero_point ? value_dtype(zero_point) : U8);
    DType precision =
        arg_dtype_or(n, "precision", dtype_is_float(value_dtype(scale)) ? value_dtype(scale) : F64);
    arg_given(n, "saturate"); /* it concerns only floats of 8 bits */
    x = ir_cast(b, x, precision);
    return level_of(b, ir_div(b, x, ir_cast(b, scale, precision)), zero_point, dtype);
}

static Value *dequantize(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *scale = spread_over(n, x, arg_value(n, "scale"));
    DType dtype = arg_dtype_or(n, "output_dtype", value_dtype(scale));
    Value *zero_point = spread_over(n, x, arg_optional(n, "zero_point"));
    if (!dtype_is_integer(value_dtype(x)))
        return node_error(n, "expected integers, found %s", ir_type_name(b, x));
    Value *steps = ir_cast(b, steps_from(b, x, zero_point), F32);
    return ir_cast(b, ir_mul(b, steps, ir_cast(b, scale, F32)), dtype);
}

/* The range always includes 0. */
static Value *range_end(Builder *b, Value *x, const char *reduction, const char *op) {
    Value *extreme = ir_reduce(b, reduction, x, ints_range(0, value_rank(x)));
    return ir_binary_number(b, op, ir_reshape(b, extreme, (Dims){0}), 0);
}

static Value *quantize_to_fit(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Value *low = range_end(b, x, "reduce_min", "min"), *high = range_end(b, x, "reduce_max", "max");
    Value *span = ir_sub(b, high, low), *scale = ir_binary_number(b, "div", span, UINT8_MAX);
    scale = replaced(b, scale, is_zero(b, span), 1);
    Value *zero_point = level_of(b, negated(b, ir_div(b, low, scale)), NULL, U8);
    return node_results(
        n, VALUES(level_of(b, ir_div(b, x, scale), zero_point, U8), scale, zero_point));
}

/* ---- Products ---- */

static Value *by_column(Builder *b, Value *numbers) {
    return numbers && is_single(numbers) ? ir_reshape(b, numbers, (Dims){0}) : numbers;
}

static Value *by_row(Builder *b, Value *numbers) {
    numbers = by_column(b, numbers);
    return numbers && value_rank(numbers) == 1 ? insert_axis(b, numbers, 1) : numbers;
}

static Value *integer_product(Node *n) {
    Builder *b = n->b;
    Value *x = steps_from(b, arg_value(n, "a"), by_row(b, arg_optional(n, "a_zero_point")));
    Value *y = steps_from(b, arg_value(n, "b"), by_column(b, arg_optional(n, "b_zero_point")));
    return ir_matmul_or_dot(b, x, y);
}

static Value *quantized_product(Node *n) {
    Builder *b = n->b;
    Value *product = ir_cast(b, integer_product(n), F32);
    Value *factor = by_row(b, widened(b, arg_value(n, "a_scale")));
    factor = ir_mul(b, factor, by_column(b, widened(b, arg_value(n, "b_scale"))));
    factor = ir_div(b, factor, by_row(b, widened(b, arg_value(n, "y_scale"))));
    Value *steps = ir_mul(b, product, ir_broadcast(b, factor, value_shape(product)));
    Value *zero_point = by_row(b, arg_value(n, "y_zero_point"));
    return level_of(b, steps, zero_point, value_dtype(zero_point));
}

const OnnxImporter onnx_quantize_importers[] = {
    {"DequantizeLinear(x, scale, zero_point)", 10, dequantize},
    {"DynamicQuantizeLinear", 11, quantize_to_fit},
    {"MatMulInteger(a, b, a_zero_point, b_zero_point)", 10, integer_product},
    {"QLinearMatMul(a, a_scale, a_zero_point, b, b_scale, b_zero_point, y_scale, y_zero_point)", 10,
     quantized_product},
    {"QuantizeLinear(x, scale, zero_point)", 10, quantize},
    {0},
};
