/* Composites built on reductions: means, softmax, the norms, and the places of extremes. */
#include "ir/ops/families.h"

static Value *rounded_like(Builder *b, Value *x, const Op *op) {
    return ir_cast(b, x, value_dtype(op_operand(op, 0)));
}

/* The attribute `axis`; -1, with an error, if the first operand has no such axis. */
static int checked_axis(Builder *b, const Op *op) {
    int64_t axis = op_int(op, "axis");
    return expect_axis(b, op, axis, value_rank(op_operand(op, 0))) ? (int)axis : -1;
}

static bool expect_floats(Builder *b, const Op *op) {
    for (int i = 0; i < op_operand_count(op); i++)
        if (!expect_float(b, op, op_operand(op, i))) return false;
    return true;
}

/* A true division costs little after a reduction, and keeps the mean of equal numbers exact. */
static Value *mean_over(Builder *b, Value *x, Ints axes) {
    Value *sum = ir_reduce(b, "reduce_sum", x, axes);
    Dim count = dim_of(1);
    for (int i = 0; i < axes.count; i++) count = dim_mul(count, value_dim(x, (int)axes.at[i]));
    return ir_div(b, sum, ir_dim(b, value_dtype(x), count));
}

static void reduce_mean(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    if (!expect_number(b, op, x)) return;
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count; i++)
        if (!expect_axis(b, op, axes.at[i], value_rank(x))) return;
    x = dtype_is_float(value_dtype(x)) ? at_least_f32(b, x) : ir_cast(b, x, I64);
    results[0] = rounded_like(b, mean_over(b, x, axes), op);
}

/* x less its largest element along the axis: never positive, so its exp cannot overflow. */
static Value *below_peak(Builder *b, const Op *op) {
    if (!expect_floats(b, op) || checked_axis(b, op) < 0) return ir_poison(b);
    Value *x = at_least_f32(b, op_operand(op, 0));
    return ir_sub(b, x, ir_reduce(b, "reduce_max", x, INTS(op_int(op, "axis"))));
}

static void softmax(Builder *b, const Op *op, Value **results) {
    Value *powers = ir_unary(b, "exp", below_peak(b, op));
    Value *total = ir_reduce(b, "reduce_sum", powers, INTS(op_int(op, "axis")));
    Value *share = ir_op(b, "reciprocal", VALUES(total), NO_ATTRS);
    results[0] = rounded_like(b, ir_mul(b, powers, share), op);
}

static void log_softmax(Builder *b, const Op *op, Value **results) {
    Value *shifted = below_peak(b, op), *powers = ir_unary(b, "exp", shifted);
    Value *total = ir_reduce(b, "reduce_sum", powers, INTS(op_int(op, "axis")));
    results[0] = rounded_like(b, ir_sub(b, shifted, ir_unary(b, "log", total)), op);
}

/* A NaN counts as the extreme, as in NumPy. */
static Value *place_of(Builder *b, const Op *op, const char *reduction) {
    Value *x = op_operand(op, 0);
    int axis = checked_axis(b, op);
    if (axis < 0) return ir_poison(b);
    Dim size = value_dim(x, axis);
    ir_require(b, size, RELATION_AT_LEAST, dim_of(1), "%s needs elements along axis %d",
               op_name(op), axis);
    if (value_dtype(x) == BOOL) x = ir_cast(b, x, U8);

    Value *found = ir_binary(b, "eq", x, ir_reduce(b, reduction, x, INTS(axis)));
    if (dtype_is_float(value_dtype(x))) found = ir_binary(b, "or", found, ir_binary(b, "ne", x, x));
    Value *places = ir_align(b, ir_iota(b, DIMS(size), 0), axis, value_rank(x));
    places = ir_select(b, found, places, ir_integer(b, I64, INT64_MAX));
    return ir_reduce(b, "reduce_min", places, INTS(axis));
}

static void arg_max(Builder *b, const Op *op, Value **results) {
    results[0] = place_of(b, op, "reduce_max");
}

static void arg_min(Builder *b, const Op *op, Value **results) {
    results[0] = place_of(b, op, "reduce_min");
}

static Value *deviation(Builder *b, const Op *op, Value *variance) {
    return ir_unary(b, "sqrt", ir_binary_number(b, "add", variance, op_float(op, "epsilon")));
}

static Value *channel_vector(Builder *b, const Op *op, int index, const Value *x, int axis) {
    static const char *const names[] = {"input", "scale", "bias", "mean", "variance"};
    Value *vector = op_operand(op, index);
    if (value_rank(vector) != 1)
        return ir_error(b, "batch_norm: expected the %s as a vector, found %s", names[index],
                        ir_type_name(b, vector));
    if (!ir_require(b, value_dim(vector, 0), RELATION_EQUAL, value_dim(x, axis),
                    "batch_norm: the %s needs an element for each channel", names[index]))
        return ir_poison(b);
    return ir_cast(b, vector, value_dtype(x));
}

static void batch_norm(Builder *b, const Op *op, Value **results) {
    int axis = checked_axis(b, op);
    if (axis < 0 || !expect_floats(b, op)) return;
    Value *x = at_least_f32(b, op_operand(op, 0));
    Value *scale = channel_vector(b, op, 1, x, axis), *bias = channel_vector(b, op, 2, x, axis);
    Value *mean = channel_vector(b, op, 3, x, axis), *variance = channel_vector(b, op, 4, x, axis);

    Value *factor = ir_div(b, scale, deviation(b, op, variance));
    Value *shift = ir_sub(b, bias, ir_mul(b, mean, factor));
    x = ir_mul(b, x, ir_align(b, factor, axis, value_rank(x)));
    results[0] = rounded_like(b, ir_add(b, x, ir_align(b, shift, axis, value_rank(x))), op);
}

static void layer_norm(Builder *b, const Op *op, Value **results) {
    int axis = checked_axis(b, op);
    if (axis < 0 || !expect_floats(b, op)) return;
    Value *x = at_least_f32(b, op_operand(op, 0));
    Ints axes = ints_range(axis, value_rank(x));
    for (int i = 1; i < op_operand_count(op); i++) {
        /* Fails unless the operand broadcasts to those axes. */
        Dims normalized = dims_slice(value_shape(x), axis, value_rank(x));
        if (value_is_poison(ir_broadcast(b, op_operand(op, i), normalized))) return;
    }

    /* Two passes: the mean of squares less the squared mean cancels when the mean is large. */
    Value *centred = ir_sub(b, x, mean_over(b, x, axes));
    Value *variance = mean_over(b, ir_mul(b, centred, centred), axes);
    Value *spread = deviation(b, op, variance);
    Value *y = ir_mul(b, centred, ir_op(b, "reciprocal", VALUES(spread), NO_ATTRS));
    if (op_operand(op, 1)) y = ir_mul(b, y, ir_cast(b, op_operand(op, 1), value_dtype(x)));
    if (op_operand(op, 2)) y = ir_add(b, y, ir_cast(b, op_operand(op, 2), value_dtype(x)));
    results[0] = rounded_like(b, y, op);
}

static const AttrDef axis_attrs[] = {{"axis", ATTR_INT}, {0}};
static const AttrDef norm_attrs[] = {{"epsilon", ATTR_FLOAT}, {"axis", ATTR_INT}, {0}};

const OpDef normalize_ops[] = {
    {"reduce_mean", "the mean over the axes, which stay", .operands = 1,
     .attrs = ATTR_DEFS({"axes", ATTR_INTS}), .decompose = reduce_mean},
    {"softmax", "exp(x) over its sum along the axis", .operands = 1, .attrs = axis_attrs,
     .decompose = softmax},
    {"log_softmax", "log(softmax(x))", .operands = 1, .attrs = axis_attrs,
     .decompose = log_softmax},
    {"arg_max", "the place of the first largest element along the axis, which stays", .operands = 1,
     .attrs = axis_attrs, .decompose = arg_max},
    {"arg_min", "the place of the first smallest element along the axis, which stays",
     .operands = 1, .attrs = axis_attrs, .decompose = arg_min},
    {"batch_norm", "(x - mean) / sqrt(variance + epsilon) * scale + bias, by channel",
     .operands = 5, .attrs = norm_attrs, .decompose = batch_norm},
    {"layer_norm", "x standardised over the axes from `axis` on, then * scale + bias",
     .operands = 1, .optional_operands = 2, .attrs = norm_attrs, .decompose = layer_norm},
    {0},
};
