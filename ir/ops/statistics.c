/* Composites that are a reduction: means, and the places of extremes. */
#include "ir/ops/formulas.h"

static void reduce_mean(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    if (!expect_number(b, op, x)) return;
    Ints axes = op_ints(op, "axes");
    for (int i = 0; i < axes.count; i++)
        if (!expect_axis(b, op, axes.at[i], value_rank(x))) return;
    x = dtype_is_float(value_dtype(x)) ? at_least_f32(b, x) : ir_cast(b, x, I64);
    results[0] = rounded_like(b, mean_over(b, x, axes), op);
}

/* A NaN counts as the extreme, as in NumPy. */
static Value *place_of(Builder *b, const Op *op, const char *reduction) {
    Value *x = op_operand(op, 0);
    if (!expect_axis(b, op, op_int(op, "axis"), value_rank(x))) return ir_poison(b);
    int axis = (int)op_int(op, "axis");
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

static const AttrDef axis_attrs[] = {{"axis", ATTR_INT}, {0}};

const OpDef statistics_ops[] = {
    {"reduce_mean", "the mean over the axes, which stay", .operands = 1,
     .attrs = ATTR_DEFS({"axes", ATTR_INTS}), .decompose = reduce_mean},
    {"arg_max", "the place of the first largest element along the axis, which stays", .operands = 1,
     .attrs = axis_attrs, .decompose = arg_max},
    {"arg_min", "the place of the first smallest element along the axis, which stays",
     .operands = 1, .attrs = axis_attrs, .decompose = arg_min},
    {0},
};
