/* Ops that give a tensor another shape, or tell its shape. */
#include "ir/formats/bounds.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"
#include "ir/ops/formulas.h"
#include "ir/ops/rearrange.h"

static int clamped_axis(int64_t axis, int rank) {
    if (axis < 0) return axis < -rank ? 0 : (int)axis + rank;
    return axis > rank ? rank : (int)axis;
}

static Value *shape_of(Node *n) {
    Dims shape = value_shape(arg_value(n, "x"));
    int start = clamped_axis(arg_int(n, "start", 0), shape.count);
    int end = clamped_axis(arg_int(n, "end", shape.count), shape.count);
    return ir_dims(n->b, dims_slice(shape, start, end < start ? start : end));
}

static Value *size_of(Node *n) {
    return ir_dim(n->b, I64, dims_product(value_shape(arg_value(n, "x"))));
}

/* ---- Reshaping ---- */

/* What a size of -1 stands for, if any size may be that one. */
static Value *rest_at_run_time(Builder *b, const Value *x, const Bounds *sizes) {
    Value *others = ir_integer(b, I64, 1);
    for (int i = 0; i < sizes->count; i++)
        others = ir_mul(b, others, ir_unary(b, "abs", bound_value(b, sizes->at[i])));
    return ir_div(b, ir_dim(b, I64, dims_product(value_shape(x))), others);
}

/* 0 copies the operand's size, and -1 takes what is left. */
static Value *reshape(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *rest = NULL;
    Bounds sizes = arg_bounds(n, "shape");
    int copied = arg_bool(n, "allowzero", false) ? 0 : value_rank(x);
    for (int i = 0; i < sizes.count && i < copied; i++) {
        Bound *size = &sizes.at[i];
        if (size->value) {
            Value *own = ir_dim(b, I64, value_dim(x, i));
            size->value = ir_select(b, is_zero(b, size->value), own, size->value);
        } else if (dim_is(size->known, 0)) {
            size->known = value_dim(x, i);
        }
    }
    Dims shape = {sizes.count};
    for (int i = 0; i < sizes.count; i++) {
        Value *size = sizes.at[i].value;
        shape.at[i] = sizes.at[i].known;
        if (!size) continue;
        if (!rest) rest = rest_at_run_time(b, x, &sizes);
        shape.at[i] =
            ir_bind_size(b, ir_select(b, ir_binary_number(b, "eq", size, -1), rest, size));
    }
    return ir_reshape_with_rest(b, x, shape);
}

static Value *flatten(Node *n) {
    Value *x = arg_value(n, "x");
    int rank = value_rank(x);
    int64_t given = arg_int(n, "axis", 1);
    int axis = given == rank ? rank : node_axis(n, given, rank);
    return merge_axes(n->b, merge_axes(n->b, x, axis, rank), 0, axis);
}

/* Without axes the rank would depend on the open sizes, so those are required not to be 1. */
static Ints axes_of_size_one(Builder *b, Dims shape) {
    Ints axes = {0};
    for (int axis = 0; axis < shape.count; axis++) {
        if (dim_is(shape.at[axis], 1))
            axes.at[axes.count++] = axis;
        else if (!dim_is_constant(shape.at[axis]))
            ir_require(b, shape.at[axis], RELATION_AT_LEAST, dim_of(2),
                       "the open size of axis %d, which is kept (fix it with --shape)", axis);
    }
    return axes;
}

static Value *squeeze(Node *n) {
    Value *x = arg_value(n, "x");
    Ints axes = arg_axes(n, "axes", value_rank(x));
    return drop_axes(n->b, x, arg_given(n, "axes") ? axes : axes_of_size_one(n->b, value_shape(x)));
}

/* The axes are those of the result. */
static Value *unsqueeze(Node *n) {
    Value *x = arg_value(n, "x");
    int rank = value_rank(x) + arg_ints(n, "axes").count;
    Ints axes = arg_axes(n, "axes", rank);
    if (rank > MAX_RANK || value_rank(x) + axes.count != rank) return ir_poison(n->b);
    Dims shape = {rank};
    for (int axis = 0, next = 0; axis < rank; axis++)
        shape.at[axis] = ints_find(axes, axis) < 0 ? value_dim(x, next++) : dim_of(1);
    return ir_reshape(n->b, x, shape);
}

static Value *transpose(Node *n) {
    Value *x = arg_value(n, "x");
    Ints reversed = {value_rank(x)};
    for (int i = 0; i < reversed.count; i++) reversed.at[i] = reversed.count - 1 - i;
    Ints perm = arg_axes(n, "perm", value_rank(x));
    return ir_transpose(n->b, x, perm.count ? perm : reversed);
}

static Value *shuffle_blocks(Node *n, Value *(*shuffle)(Builder *, Value *, Dim, bool)) {
    Value *x = arg_value(n, "x");
    int64_t side = arg_int(n, "blocksize", 0);
    bool channels_outermost = arg_choice(n, "mode", "DCR|CRD");
    if (side < 1)
        return node_error(n, "expected a positive blocksize, found %lld", (long long)side);
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(n->b);
    return shuffle(n->b, x, dim_of(side), channels_outermost);
}

static Value *depth_to_space(Node *n) { return shuffle_blocks(n, ir_depth_to_space); }
static Value *space_to_depth(Node *n) { return shuffle_blocks(n, ir_space_to_depth); }

/* ---- Repeating ---- */

static Dim expanded_size(Builder *b, Dim own, Bound given) {
    if (!given.value) return dim_is(given.known, 1) ? own : given.known;
    if (dim_is(own, 1)) return ir_bind_size(b, given.value);
    Value *is_one = ir_binary_number(b, "eq", given.value, 1);
    return ir_bind_size(b, ir_select(b, is_one, ir_dim(b, I64, own), given.value));
}

/* The operand and the shape broadcast against each other. */
static Value *expand(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Bounds sizes = arg_bounds(n, "shape");
    if (sizes.count > value_rank(x)) x = ir_align(b, x, sizes.count - value_rank(x), sizes.count);
    if (value_is_poison(x)) return x;
    Dims shape = value_shape(x);
    for (int i = 0, axis = shape.count - sizes.count; i < sizes.count; i++, axis++)
        shape.at[axis] = expanded_size(b, shape.at[axis], sizes.at[i]);
    return ir_broadcast(b, x, shape);
}

static Value *tile(Node *n) {
    Value *x = arg_value(n, "x");
    Dims times = arg_sizes(n, "repeats");
    if (times.count == value_rank(x)) return ir_tile(n->b, x, times);
    return node_error(n, "expected %d repeats, found %d", value_rank(x), times.count);
}

/* ---- Joining and splitting ---- */

static Value *concat(Node *n) {
    Values parts = arg_values(n, "parts");
    return ir_concat(n->b, parts, arg_axis(n, "axis", 0, value_rank(parts.at[0])));
}

/* Only since opset 18 may the last part be shorter. */
static void split_evenly(Node *n, Dim total, Dim *sizes, int count) {
    Dim each = dim_ceil_div(total, dim_of(count));
    for (int i = 0; i < count; i++) sizes[i] = each;
    if (onnx_opset(n) >= 18) sizes[count - 1] = dim_sub(total, dim_times(each, count - 1));
}

static void split_as_given(Node *n, Dim *sizes, int count) {
    Dims few = count <= MAX_RANK ? arg_sizes(n, "split") : (Dims){0};
    Tensor many = count <= MAX_RANK ? (Tensor){I64, INTS(0)} : arg_numbers(n, "split");
    int64_t given = few.count + tensor_count(&many);
    if (given != count)
        node_error(n, "expected a size for each of its %d outputs, found %lld", count,
                   (long long)given);
    for (int i = 0; i < count && given == count; i++)
        sizes[i] = few.count ? few.at[i] : dim_of(tensor_get_int(&many, i));
}

static Value *split(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", 0, value_rank(x)), count = onnx_output_count(n);
    if (count == 0 || arg_int(n, "num_outputs", count) != count) {
        node_error(n, "expected num_outputs outputs, found %d", count);
        return node_skip(n);
    }
    Dim total = value_shape(x).at[axis], start = dim_of(0);
    Dim *sizes = NEW_ARRAY(n->arena, Dim, count);
    if (arg_given(n, "split"))
        split_as_given(n, sizes, count);
    else
        split_evenly(n, total, sizes, count);
    if (n->errors.count || value_is_poison(x)) return ir_poison(b);

    Value **parts = NEW_ARRAY(n->arena, Value *, count);
    for (int i = 0; i < count; i++) {
        parts[i] = ir_slice_axis(b, x, axis, start, 1, sizes[i]);
        start = dim_add(start, sizes[i]);
    }
    ir_require(b, start, RELATION_EQUAL, total, "the sum of the parts");
    return node_results(n, (Values){parts, count});
}

const OnnxImporter onnx_shape_importers[] = {
    {"Concat(parts...)", 1, concat},
    {"DepthToSpace(x)", 1, depth_to_space},
    {"Expand(x, shape)", 8, expand},
    {"Flatten(x)", 1, flatten},
    {"Reshape(x, shape)", 1, reshape},
    {"Shape(x)", 1, shape_of},
    {"Size(x)", 1, size_of},
    {"SpaceToDepth(x)", 1, space_to_depth},
    {"Split(x, split)", 1, split},
    {"Squeeze(x, axes)", 1, squeeze},
    {"Tile(x, repeats)", 1, tile},
    {"Transpose(x)", 1, transpose},
    {"Unsqueeze(x, axes)", 1, unsqueeze},
    {0},
};
