/* Ops that rearrange, repeat, join and split. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/rearrange.h"

/* 0 copies the operand's size, and -1 takes what is left. */
static Value *reshape(Node *n) {
    Value *x = arg_value(n, "x");
    Dims from = value_shape(x), shape = arg_dims(n, "shape");
    bool is_empty = dim_is(dims_product(from), 0);
    for (int i = 0; i < shape.count; i++)
        if (dim_is(shape.at[i], 0) && i < from.count && !is_empty) shape.at[i] = from.at[i];
    return ir_reshape_with_rest(n->b, x, shape);
}

static Value *flatten(Node *n) {
    Value *x = arg_value(n, "x");
    int rank = value_rank(x), first = arg_axis(n, "start_axis", 1, rank);
    int last = arg_axis(n, "stop_axis", 1, rank);
    if (first > last) return node_error(n, "its start_axis is after its stop_axis");
    return merge_axes(n->b, x, first, rank ? last + 1 : 0);
}

static Value *flatten_to_matrix(Node *n) {
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", 1, value_rank(x) + 1);
    return merge_axes(n->b, merge_axes(n->b, x, axis, value_rank(x)), 0, axis);
}

/* An axis that is not of size 1 stays. So with open sizes the rank is open too: the declared one
 * decides, and the sizes are checked against it. */
static Value *squeeze(Node *n) {
    Value *x = arg_value(n, "x");
    Dims shape = value_shape(x);
    Ints named = arg_ints(n, "axis"), ones = {0}, open = {0};
    for (int i = 0; i < named.count; i++) named.at[i] = node_axis(n, named.at[i], shape.count);
    for (int axis = 0; axis < shape.count; axis++) {
        if (named.count && ints_find(named, axis) < 0) continue;
        if (dim_is(shape.at[axis], 1))
            ones.at[ones.count++] = axis;
        else if (!dim_is_constant(shape.at[axis]))
            open.at[open.count++] = axis;
    }
    const Variable *declared = node_declared(n);
    bool drops_open = declared ? declared->shape.count < shape.count - ones.count : named.count > 0;
    for (int i = 0; i < open.count; i++) {
        if (drops_open)
            ones.at[ones.count++] = open.at[i];
        else
            ir_require(n->b, shape.at[open.at[i]], RELATION_AT_LEAST, dim_of(2),
                       "the open size of axis %d, which is kept (fix it with --shape)",
                       (int)open.at[i]);
    }
    return drop_axes(n->b, x, ones);
}

/* One after another, so that each axis counts those inserted before it. */
static Value *unsqueeze(Node *n) {
    Value *x = arg_value(n, "x");
    Ints axes = arg_ints(n, "axis");
    for (int i = 0; i < axes.count; i++)
        x = insert_axis(n->b, x, node_axis(n, axes.at[i], value_rank(x) + 1));
    return x;
}

static Value *transpose(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_transpose(n->b, x, arg_axes(n, "perm", value_rank(x)));
}

/* ---- Repeating ---- */

/* -1 keeps the operand's size. */
static Value *expand(Node *n) {
    Value *x = arg_value(n, "x"), *like = arg_optional(n, "y");
    Dims from = value_shape(x), shape = arg_dims(n, "shape");
    if (like) shape = value_shape(like);
    for (int i = 1; i <= from.count && i <= shape.count; i++)
        if (dim_is(shape.at[shape.count - i], -1))
            shape.at[shape.count - i] = from.at[from.count - i];
    return ir_broadcast(n->b, x, shape);
}

static Value *tile(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Dims times = arg_dims(n, "repeat_times");
    if (times.count > value_rank(x)) x = ir_align(b, x, times.count - value_rank(x), times.count);
    return ir_tile(b, x, times);
}

/* ---- Joining and splitting ---- */

static Value *concat(Node *n) {
    Values parts = arg_values(n, "x");
    return ir_concat(n->b, parts, arg_axis(n, "axis", 0, value_rank(parts.at[0])));
}

static Value *stack(Node *n) {
    Values parts = arg_values(n, "x");
    int axis = arg_axis(n, "axis", 0, value_rank(parts.at[0]) + 1);
    Value **layers = NEW_ARRAY(n->arena, Value *, parts.count);
    for (int i = 0; i < parts.count; i++) layers[i] = insert_axis(n->b, parts.at[i], axis);
    return ir_concat(n->b, (Values){layers, parts.count}, axis);
}

/* A size for each result. One section may be -1, for what is left. */
static Dim *section_sizes(Node *n, Dim total) {
    int count = paddle_node(n)->outputs.count, rest = -1;
    Dim *sizes = NEW_ARRAY(n->arena, Dim, count), left = total;
    bool equal_parts = arg_int(n, "num", 0) > 0;
    Dims few = count <= MAX_RANK ? arg_dims(n, "sections") : (Dims){0};
    Tensor many = count <= MAX_RANK ? (Tensor){I64, INTS(0)} : arg_numbers(n, "sections");
    int64_t given = equal_parts ? arg_int(n, "num", 0) : few.count + tensor_count(&many);
    if (given != count) {
        node_error(n, "expected a section for each of its %d results, found %lld", count,
                   (long long)given);
        return sizes;
    }
    for (int i = 0; i < count; i++) {
        if (equal_parts)
            sizes[i] = dim_div(total, dim_of(count));
        else
            sizes[i] = few.count ? few.at[i] : dim_of(tensor_get_int(&many, i));
        if (dim_is(sizes[i], -1))
            rest = i;
        else
            left = dim_sub(left, sizes[i]);
    }
    if (rest >= 0)
        sizes[rest] = left;
    else
        ir_require(n->b, dim_sub(total, left), RELATION_EQUAL, total, "the sum of the sections");
    return sizes;
}

static Value *split(Node *n) {
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    const Dim *sizes = section_sizes(n, value_shape(x).at[axis]);
    Value **parts = NEW_ARRAY(n->arena, Value *, paddle_node(n)->outputs.count);
    Dim start = dim_of(0);
    for (int i = 0; i < paddle_node(n)->outputs.count; i++) {
        parts[i] = ir_slice_axis(n->b, x, axis, start, 1, sizes[i]);
        start = dim_add(start, sizes[i]);
    }
    return node_results(n, (Values){parts, paddle_node(n)->outputs.count});
}

static Value *unstack(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", 0, value_rank(x)), count = paddle_node(n)->outputs.count;
    ir_require(b, value_shape(x).at[axis], RELATION_EQUAL, dim_of(count), "the size of axis %d",
               axis);
    Value **parts = NEW_ARRAY(n->arena, Value *, count);
    for (int i = 0; i < count; i++)
        parts[i] = drop_axes(b, ir_slice_axis(b, x, axis, dim_of(i), 1, dim_of(1)), INTS(axis));
    return node_results(n, (Values){parts, count});
}

/* ---- Shuffles ---- */

static Value *pixel_shuffle(Node *n) {
    Builder *b = n->b;
    bool channels_last = arg_channels_last(n);
    Value *x = to_channels_first(b, arg_value(n, "x"), channels_last);
    Dim factor = dim_of(arg_int(n, "upscale_factor", 1));
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(b);
    return from_channels_first(b, ir_depth_to_space(b, x, factor, true), channels_last);
}

static Value *pixel_unshuffle(Node *n) {
    Builder *b = n->b;
    bool channels_last = arg_channels_last(n);
    Value *x = to_channels_first(b, arg_value(n, "x"), channels_last);
    Dim factor = dim_of(arg_int(n, "downscale_factor", 1));
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(b);
    return from_channels_first(b, ir_space_to_depth(b, x, factor, true), channels_last);
}

static Value *channel_shuffle(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_channels_last(n) ? 3 : 1;
    Dim groups = dim_of(arg_int(n, "groups", 1));
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(b);
    Dims grouped = DIMS(groups, dim_div(value_dim(x, axis), groups));
    x = ir_reshape(b, x, spliced_shape(x, axis, axis + 1, grouped));
    return merge_axes(b, move_axis(b, x, axis, axis + 1), axis, axis + 2);
}

const Importer shape_importers[] = {
    {channel_shuffle, NULL, "channel_shuffle|shuffle_channel(groups: groups|group)",
     "channel_shuffle"},
    /* As the gradient of a split, it keeps that op's attributes. */
    {concat, NULL, "concat(axis: AxisTensor|axis, _: num|sections)", "concat(x, axis)"},
    {expand, NULL, "expand_v2(shape: Shape|expand_shapes_tensor|shape)", "expand(x, shape)"},
    {expand, NULL, "expand_as_v2(y: Y|target_tensor, shape: target_shape)",
     "expand_as(x, y, shape: target_shape)"},
    {flatten, NULL, "flatten_contiguous_range", "flatten"},
    {flatten_to_matrix, NULL, "flatten|flatten2"},
    {pixel_shuffle, NULL, "pixel_shuffle", "pixel_shuffle"},
    {pixel_unshuffle, NULL, "pixel_unshuffle", "pixel_unshuffle"},
    {reshape, NULL, "reshape|reshape2(shape: ShapeTensor|Shape|shape, _: inplace)",
     "reshape(x, shape)"},
    {split, NULL, "split(axis: AxisTensor|axis, sections: SectionsTensorList|sections)",
     "split(x, sections, axis)"},
    {split, NULL, NULL, "split_with_num(x, axis)"},
    {squeeze, NULL, "squeeze|squeeze2(axis: axes)", "squeeze(x, axis)"},
    {stack, NULL, "stack -> Y", "stack"},
    {tile, NULL, "tile(repeat_times: RepeatTimes|repeat_times_tensor|repeat_times)",
     "tile(x, repeat_times)"},
    {tile, NULL, "expand(repeat_times: ExpandTimes|expand_times_tensor|expand_times)"},
    {transpose, NULL, "transpose|transpose2(perm: axis, _: data_format)", "transpose"},
    {unsqueeze, NULL, "unsqueeze|unsqueeze2(axis: AxesTensor|AxesTensorList|axes)",
     "unsqueeze(x, axis)"},
    {unstack, NULL, "unstack|unbind(_: num) -> Y, Out", "unstack|unbind(x, _: num)"},
    {0},
};
