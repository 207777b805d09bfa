/* Ops that choose, for each element, where to read it. */
#include "ir/ops/gradients.h"

static void infer_pad(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *fill = op_operand(op, 1);
    Dims low = op_dims(op, "low"), high = op_dims(op, "high");
    if (!expect_same_dtype(b, op, x, fill) ||
        !expect_length(b, op, "low", low.count, value_rank(x)) ||
        !expect_length(b, op, "high", high.count, value_rank(x)))
        return;
    if (value_rank(fill) != 0)
        ir_error(b, "pad: expected a fill of rank 0, found %s", ir_type_name(b, fill));
    results[0] = value_type(x);
    for (int i = 0; i < low.count; i++) {
        ir_require(b, dim_min(low.at[i], high.at[i]), RELATION_AT_LEAST, dim_of(0),
                   "the padding of axis %d", i);
        results[0].shape.at[i] = dim_add(value_dim(x, i), dim_add(low.at[i], high.at[i]));
    }
}

static void infer_concat(Builder *b, const Op *op, Type *results) {
    const Value *first = op_operand(op, 0);
    if (!first) {
        ir_error(b, "concat: expected operands, found none");
        return;
    }
    int64_t axis = op_int(op, "axis");
    if (!expect_axis(b, op, axis, value_rank(first))) return;
    Dims shape = value_shape(first);
    for (int i = 1; i < op_operand_count(op); i++) {
        const Value *part = op_operand(op, i);
        if (!expect_same_dtype(b, op, first, part)) return;
        if (value_rank(part) != shape.count) {
            ir_error(b, "concat: expected operands of one rank, found %s and %s",
                     ir_type_name(b, first), ir_type_name(b, part));
            return;
        }
        for (int j = 0; j < shape.count; j++)
            shape.at[j] = j == axis ? dim_add(shape.at[j], value_dim(part, j))
                                    : unify_sizes(b, shape.at[j], value_dim(part, j), j);
    }
    results[0] = (Type){value_dtype(first), shape};
}

static void infer_gather(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *indices = op_operand(op, 1);
    if (!expect_axis(b, op, op_int(op, "axis"), value_rank(x))) return;
    if (!dtype_is_integer(value_dtype(indices)))
        ir_error(b, "gather: expected integer indices, found %s", ir_type_name(b, indices));
    int axis = (int)op_int(op, "axis");
    Dims shape = value_shape(x),
         front = dims_join(dims_slice(shape, 0, axis), value_shape(indices));
    results[0] = (Type){value_dtype(x), dims_join(front, dims_slice(shape, axis + 1, shape.count))};
    /* Clamping keeps an index inside the axis only if the axis has an element. */
    ir_require(b, shape.at[axis], RELATION_AT_LEAST,
               dim_min(dims_product(value_shape(indices)), dim_of(1)),
               "axis %d needs an element to gather", axis);
}

static void pad_gradient(Builder *b, const Op *op, const Gradients *g) {
    Dims shape = value_shape(op_operand(op, 0)), low = op_dims(op, "low");
    g->dx[0] = ir_slice(b, g->dy[0], low, (Ints){0}, shape);
    Value *inside = ir_full(b, (Type){BOOL, shape}, false);
    Value *is_fill = ir_pad(b, inside, ir_integer(b, BOOL, true), low, op_dims(op, "high"));
    g->dx[1] = only_where(b, g->dy[0], is_fill);
}

static void concat_gradient(Builder *b, const Op *op, const Gradients *g) {
    int axis = (int)op_int(op, "axis");
    Dim start = dim_of(0);
    for (int i = 0; i < op_operand_count(op); i++) {
        Dim size = value_dim(op_operand(op, i), axis);
        g->dx[i] = ir_slice_axis(b, g->dy[0], axis, start, 1, size);
        start = dim_add(start, size);
    }
}

static void gather_gradient(Builder *b, const Op *op, const Gradients *g) {
    int axis = (int)op_int(op, "axis");
    Dim size = value_dim(op_operand(op, 0), axis);
    g->dx[0] = ir_gather_grad(b, g->dy[0], op_operand(op, 1), axis, size);
}

const OpDef selection_ops[] = {
    {"pad", "x with `fill` around it", CLASS_SELECTION, .operands = 2,
     .attrs = ATTR_DEFS({"low", ATTR_DIMS}, {"high", ATTR_DIMS}), .infer = infer_pad,
     .grad = pad_gradient},
    {"concat", "the operands joined along an axis", CLASS_SELECTION, .operands = ANY_NUMBER,
     .attrs = ATTR_DEFS({"axis", ATTR_INT}, {"coalesce", ATTR_BOOL, ATTR_ANNOTATION}),
     .infer = infer_concat, .grad = concat_gradient},
    {"gather", "x at the given indices of an axis, which are clamped", CLASS_SELECTION,
     .operands = 2, .attrs = ATTR_DEFS({"axis", ATTR_INT}), .infer = infer_gather,
     .grad = gather_gradient},
    {0},
};

Value *ir_pad(Builder *b, Value *x, Value *fill, Dims low, Dims high) {
    Dims none = dims_repeat(value_rank(x), dim_of(0));
    if (dims_equal(low, none) && dims_equal(high, none)) return x;
    return ir_op(b, "pad", VALUES(x, fill), ATTRS(attr_dims("low", low), attr_dims("high", high)));
}

Value *ir_concat(Builder *b, Values parts, int axis) {
    if (parts.count == 1 && parts.at[0] && axis >= 0 && axis < value_rank(parts.at[0]))
        return parts.at[0];
    return ir_op(b, "concat", parts, ATTRS(attr_int("axis", axis)));
}

Value *ir_gather(Builder *b, Value *x, Value *indices, int axis) {
    return ir_op(b, "gather", VALUES(x, indices), ATTRS(attr_int("axis", axis)));
}
