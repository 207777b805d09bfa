/* Ops that only rearrange: each is a type rule and a map from the result's index to the
 * operand's. No back end has code for any of them. */
#include "ir/ops/gradients.h"

static Dims operand_shape(const Op *op) { return value_shape(op_operand(op, 0)); }

static Type with_shape(const Op *op, Dims shape) {
    return (Type){value_dtype(op_operand(op, 0)), shape};
}

static void infer_reshape(Builder *b, const Op *op, Type *results) {
    results[0] = with_shape(op, op_dims(op, "shape"));
    ir_require(b, dims_product(results[0].shape), RELATION_EQUAL, dims_product(operand_shape(op)),
               "reshaping %s to %s must keep the number of elements",
               ir_type_name(b, op_operand(op, 0)), dims_string(builder_arena(b), results[0].shape));
}

/* Runs of axes with equal products are mapped separately, which spares the simplifier from
 * having to divide one long polynomial by another. */
static Dims reshape_index(const Op *op, Dims index) {
    Dims from = op_dims(op, "shape"), to = operand_shape(op), result = {0};
    for (int first = 0, end = 1; end <= from.count; end++) {
        Dims run = dims_slice(from, first, end);
        int to_end = end == from.count ? to.count : result.count;
        while (end < from.count && to_end <= to.count &&
               !dim_equal(dims_product(dims_slice(to, result.count, to_end)), dims_product(run)))
            to_end++;
        if (to_end > to.count) continue;
        Dim position = dims_flatten(dims_slice(index, first, end), run);
        result = dims_join(result, dims_unflatten(position, dims_slice(to, result.count, to_end)));
        first = end;
    }
    return dims_join(result, dims_repeat(to.count - result.count, dim_of(0)));
}

static void infer_transpose(Builder *b, const Op *op, Type *results) {
    Ints perm = op_ints(op, "perm");
    Dims shape = operand_shape(op);
    if (!expect_length(b, op, "perm", perm.count, shape.count)) return;
    for (int axis = 0; axis < shape.count; axis++) {
        if (ints_find(perm, axis) >= 0) continue;
        ir_error(b, "transpose: expected a permutation, found %s",
                 dims_string(builder_arena(b), dims_of(perm)));
        return;
    }
    results[0] = with_shape(op, dims_permute(shape, perm));
}

static Dims transpose_index(const Op *op, Dims index) {
    return dims_permute(index, ints_inverse(op_ints(op, "perm")));
}

static void infer_broadcast(Builder *b, const Op *op, Type *results) {
    Dims from = operand_shape(op), to = op_dims(op, "shape");
    int added = to.count - from.count;
    results[0] = with_shape(op, to);
    if (added < 0)
        ir_error(b, "broadcast: expected at most %d axes, found %s", to.count,
                 ir_type_name(b, op_operand(op, 0)));
    for (int i = 0; added >= 0 && i < from.count; i++)
        if (!dim_is(from.at[i], 1))
            ir_require(b, from.at[i], RELATION_EQUAL, to.at[added + i],
                       "only a size of 1 can be broadcast, on axis %d", added + i);
}

static Dims broadcast_index(const Op *op, Dims index) {
    return dims_broadcast_index(index, operand_shape(op));
}

static int64_t slice_step(const Op *op, int axis) {
    Ints steps = op_ints(op, "steps");
    return steps.count ? steps.at[axis] : 1;
}

/* An empty slice reads nothing, so it may start anywhere. */
static void require_inside(Builder *b, Dim lowest, Dim highest, Dim count, Dim size, int axis) {
    if (dim_is(count, 0)) return;
    if (dim_proves_le(dim_of(0), lowest) && dim_proves_lt(highest, size)) return;
    Dim used = dim_min(count, dim_of(1));
    ir_require(b, dim_mul(lowest, used), RELATION_AT_LEAST, dim_of(0),
               "a slice must start inside axis %d", axis);
    ir_require(b, size, RELATION_AT_LEAST, dim_mul(dim_plus(highest, 1), used),
               "axis %d must be long enough for the slice", axis);
}

static void infer_slice(Builder *b, const Op *op, Type *results) {
    Dims from = operand_shape(op), starts = op_dims(op, "starts"), shape = op_dims(op, "shape");
    int steps = op_ints(op, "steps").count;
    if (!expect_length(b, op, "starts", starts.count, from.count) ||
        !expect_length(b, op, "shape", shape.count, from.count) ||
        (steps && !expect_length(b, op, "steps", steps, from.count)))
        return;
    for (int i = 0; i < from.count; i++) {
        int64_t step = slice_step(op, i);
        Dim first = starts.at[i], last = dim_add(first, dim_times(dim_plus(shape.at[i], -1), step));
        if (step == 0)
            ir_error(b, "slice: the step of axis %d is 0", i);
        else
            require_inside(b, step > 0 ? first : last, step > 0 ? last : first, shape.at[i],
                           from.at[i], i);
    }
    results[0] = with_shape(op, shape);
}

static Dims slice_index(const Op *op, Dims index) {
    Dims starts = op_dims(op, "starts");
    for (int i = 0; i < index.count; i++)
        index.at[i] = dim_add(starts.at[i], dim_times(index.at[i], slice_step(op, i)));
    return index;
}

static void infer_unpack(Builder *b, const Op *op, Type *results) {
    Dims panels = operand_shape(op), size = op_dims(op, "size");
    if (!expect_axis(b, op, op_int(op, "axis"), panels.count - 1) ||
        !expect_length(b, op, "size", size.count, 1))
        return;
    int axis = (int)op_int(op, "axis"), last = panels.count - 1;
    ir_require(b, dim_mul(panels.at[0], panels.at[last]), RELATION_AT_LEAST, size.at[0],
               "the panels must hold every element");
    Dims front = dims_join(dims_slice(panels, 1, axis + 1), size);
    results[0] = with_shape(op, dims_join(front, dims_slice(panels, axis + 1, last)));
}

static Dims unpack_index(const Op *op, Dims index) {
    int axis = (int)op_int(op, "axis");
    Dim width = operand_shape(op).at[index.count];
    Dims others = dims_join(dims_slice(index, 0, axis), dims_slice(index, axis + 1, index.count));
    return dims_join(dims_join(DIMS(dim_div(index.at[axis], width)), others),
                     DIMS(dim_mod(index.at[axis], width)));
}

static void infer_same(Builder *b, const Op *op, Type *results) {
    (void)b;
    results[0] = value_type(op_operand(op, 0));
}

static Dims same_index(const Op *op, Dims index) {
    (void)op;
    return index;
}

const OpDef view_ops[] = {
    {"reshape", "the same elements in the same order", CLASS_VIEW, .operands = 1,
     .attrs = ATTR_DEFS({"shape", ATTR_DIMS}), .infer = infer_reshape, .index = reshape_index,
     .grad = reshape_gradient},
    {"transpose", "axis i is x's axis perm[i]", CLASS_VIEW, .operands = 1,
     .attrs = ATTR_DEFS({"perm", ATTR_INTS}), .infer = infer_transpose, .index = transpose_index,
     .grad = transpose_gradient},
    {"broadcast", "x repeated along new axes and axes of size 1", CLASS_VIEW, .operands = 1,
     .attrs = ATTR_DEFS({"shape", ATTR_DIMS}), .infer = infer_broadcast, .index = broadcast_index,
     .grad = same_gradient},
    {"slice", "element i of an axis is x's start + i * step", CLASS_VIEW, .operands = 1,
     .attrs = ATTR_DEFS({"starts", ATTR_DIMS}, {"steps", ATTR_INTS, ATTR_DEFAULTED},
                        {"shape", ATTR_DIMS}),
     .infer = infer_slice, .index = slice_index, .grad = slice_gradient},
    {"unpack", "weights that are stored in panels, in their plain shape", CLASS_VIEW, .operands = 1,
     .attrs = ATTR_DEFS({"axis", ATTR_INT}, {"size", ATTR_DIMS}), .infer = infer_unpack,
     .index = unpack_index, .grad = unpack_gradient},
    {"stop_gradient", "x, through which no gradient flows", CLASS_VIEW, .operands = 1,
     .infer = infer_same, .index = same_index},
    {0},
};

static bool has_shape(const Value *x, Dims shape) { return dims_equal(value_shape(x), shape); }

Value *ir_reshape(Builder *b, Value *x, Dims shape) {
    if (has_shape(x, shape)) return x;
    return ir_op(b, "reshape", VALUES(x), ATTRS(attr_dims("shape", shape)));
}

Value *ir_align(Builder *b, Value *x, int axis, int rank) {
    if (value_is_poison(x)) return x;
    if (axis < 0 || axis + value_rank(x) > rank || rank > MAX_RANK)
        return ir_error(b, "%s does not fit at axis %d of %d", ir_type_name(b, x), axis, rank);
    Dims front = dims_join(dims_repeat(axis, dim_of(1)), value_shape(x));
    return ir_reshape(b, x, dims_join(front, dims_repeat(rank - front.count, dim_of(1))));
}

Value *ir_transpose(Builder *b, Value *x, Ints perm) {
    if (ints_equal(perm, ints_range(0, value_rank(x)))) return x;
    return ir_op(b, "transpose", VALUES(x), ATTRS(attr_ints("perm", perm)));
}

Value *ir_broadcast(Builder *b, Value *x, Dims shape) {
    if (has_shape(x, shape)) return x;
    return ir_op(b, "broadcast", VALUES(x), ATTRS(attr_dims("shape", shape)));
}

Value *ir_slice(Builder *b, Value *x, Dims starts, Ints steps, Dims shape) {
    if (ints_equal(steps, ints_repeat(value_rank(x), 1))) steps.count = 0;
    if (!steps.count && has_shape(x, shape) &&
        dims_equal(starts, dims_repeat(shape.count, dim_of(0))))
        return x;
    return ir_op(
        b, "slice", VALUES(x),
        ATTRS(attr_dims("starts", starts), attr_ints("steps", steps), attr_dims("shape", shape)));
}

Value *ir_slice_axis(Builder *b, Value *x, int axis, Dim start, int64_t step, Dim size) {
    if (value_is_poison(x)) return x;
    Dims shape = value_shape(x), starts = dims_repeat(shape.count, dim_of(0));
    if (axis < 0 || axis >= shape.count)
        return ir_error(b, "slice: %s has no axis %d", ir_type_name(b, x), axis);
    Ints steps = ints_repeat(shape.count, 1);
    starts.at[axis] = start;
    steps.at[axis] = step;
    shape.at[axis] = size;
    return ir_slice(b, x, starts, steps, shape);
}

Value *ir_stop_gradient(Builder *b, Value *x) { return ir_unary(b, "stop_gradient", x); }

Value *ir_unpack(Builder *b, Value *panels, int axis, Dim size) {
    return ir_op(b, "unpack", VALUES(panels),
                 ATTRS(attr_int("axis", axis), attr_dims("size", DIMS(size))));
}
