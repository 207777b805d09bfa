/* The view that shows overlapping windows of an axis, and its inverse: the windows of a position.
 */
#include "ir/ops/unfold.h"

#include "ir/ops/families.h"

static Window unfold_window(const Op *op) {
    return (Window){INTS(op_int(op, "size")), INTS(op_int(op, "stride")),
                    INTS(op_int(op, "dilation")), DIMS(dim_of(0)), DIMS(dim_of(0))};
}

/* `list` with `count` items at `axis` replaced. */
static Dims spliced(Dims list, int axis, int count, Dims items) {
    return dims_join(dims_join(dims_slice(list, 0, axis), items),
                     dims_slice(list, axis + count, list.count));
}

static void infer_unfold(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    Window window = unfold_window(op);
    if (!expect_axis(b, op, op_int(op, "axis"), value_rank(x)) ||
        !expect_window_steps(b, op, &window, 1))
        return;
    int axis = (int)op_int(op, "axis");
    Dim windows = count_windows(b, &window, 0, value_dim(x, axis));
    results[0] = (Type){value_dtype(x),
                        spliced(value_shape(x), axis, 1, DIMS(windows, dim_of(window.size.at[0])))};
}

static Dims unfold_index(const Op *op, Dims index) {
    int axis = (int)op_int(op, "axis");
    Dim position = dim_add(dim_times(index.at[axis], op_int(op, "stride")),
                           dim_times(index.at[axis + 1], op_int(op, "dilation")));
    return spliced(index, axis, 2, DIMS(position));
}

Value *ir_overlap_add(Builder *b, Value *x, int at, const Window *window, int axis, Dim positions) {
    if (value_is_poison(x)) return x;
    Dims shape = value_shape(x);
    Cover cover = window_cover(b, window, axis, positions, shape.at[at]);
    Value *first = ir_binary_number(b, "mul", cover.window, (double)window->size.at[axis]);
    Dim cells = dim_mul(shape.at[at], shape.at[at + 1]);
    Value *flat = ir_reshape(b, x, spliced(shape, at, 2, DIMS(cells)));
    Value *parts = ir_gather(b, flat, ir_add(b, first, cover.cell), at);
    Value *holds = ir_align(b, cover.holds, at, shape.count);
    parts = ir_select(b, holds, parts, ir_scalar(b, value_dtype(x), 0));
    Value *sums = ir_reduce(b, "reduce_sum", parts, INTS(at + 1));
    return ir_reshape(b, sums, spliced(shape, at, 2, DIMS(positions)));
}

static void unfold_grad(Builder *b, const Op *op, const Gradients *g) {
    Window window = unfold_window(op);
    int axis = (int)op_int(op, "axis");
    g->dx[0] = ir_overlap_add(b, g->dy[0], axis, &window, 0, value_dim(op_operand(op, 0), axis));
}

const OpDef unfold_ops[] = {
    {"unfold", "an axis becomes two: its windows, and the cells of each", CLASS_VIEW, .operands = 1,
     .attrs =
         ATTR_DEFS({"axis", ATTR_INT}, {"size", ATTR_INT}, {"stride", ATTR_INT, ATTR_DEFAULTED, 1},
                   {"dilation", ATTR_INT, ATTR_DEFAULTED, 1}),
     .infer = infer_unfold, .index = unfold_index, .grad = unfold_grad},
    {0},
};

/* Without dilation, only every stride-th cell can fall on a position. */
Cover window_cover(Builder *b, const Window *window, int axis, Dim positions, Dim windows) {
    int64_t size = window->size.at[axis], stride = window->strides.at[axis];
    double dilation = (double)window->dilations.at[axis];
    Dims shape = DIMS(positions, dim_of(dilation == 1 ? (size + stride - 1) / stride : size));
    Value *position = ir_iota(b, shape, 0), *cell = ir_iota(b, shape, 1);
    position = ir_add(b, position, ir_dim(b, I64, window->pad_low.at[axis]));
    if (dilation == 1) {
        cell = ir_binary_number(b, "mul", cell, (double)stride);
        cell = ir_add(b, cell, ir_binary_number(b, "rem", position, (double)stride));
    }
    Value *start = ir_sub(b, position, ir_binary_number(b, "mul", cell, dilation));
    Value *number = ir_binary_number(b, "div", start, (double)stride);
    Value *holds = ir_binary(b, "eq", ir_binary_number(b, "mul", number, (double)stride), start);
    holds = ir_binary(b, "and", holds, ir_binary(b, "le", ir_integer(b, I64, 0), start));
    holds = ir_binary(b, "and", holds, ir_binary(b, "lt", number, ir_dim(b, I64, windows)));
    holds = ir_binary(b, "and", holds, ir_binary_number(b, "lt", cell, (double)size));
    return (Cover){number, cell, holds};
}

/* Negative padding crops. */
static Value *padded(Builder *b, Value *x, const Window *window, double fill) {
    Dims none = dims_repeat(value_rank(x), dim_of(0)), low = none, high = none;
    Dims shape = value_shape(x);
    for (int i = 0; i < window->size.count; i++) {
        low.at[i + 1] = window->pad_low.at[i];
        high.at[i + 1] = dim_max(window->pad_high.at[i], dim_of(0));
        shape.at[i + 1] = dim_add(shape.at[i + 1], dim_add(low.at[i + 1], window->pad_high.at[i]));
    }
    x = ir_pad(b, x, ir_scalar(b, value_dtype(x), fill), low, high);
    return ir_slice(b, x, none, (Ints){0}, shape);
}

Value *ir_patches(Builder *b, Value *x, const Window *window, double fill) {
    int axes = window->size.count;
    if (value_is_poison(x)) return x;
    if (2 * axes + 2 > MAX_RANK)
        return ir_error(b, "the windows of %s have too many axes", ir_type_name(b, x));
    x = padded(b, x, window, fill);
    Ints perm = ints_range(0, 2 * axes + 2);
    for (int i = 0; i < axes; i++) {
        x = ir_op(b, "unfold", VALUES(x),
                  ATTRS(attr_int("axis", 1 + 2 * i), attr_int("size", window->size.at[i]),
                        attr_int("stride", window->strides.at[i]),
                        attr_int("dilation", window->dilations.at[i])));
        perm.at[1 + i] = 1 + 2 * i;
        perm.at[1 + axes + i] = 2 + 2 * i;
    }
    return ir_transpose(b, x, perm);
}

static Ints to_channels_last(const Window *window) {
    int rank = window->size.count + 2;
    Ints perm = ints_range(0, rank);
    for (int i = 1; !window->channels_last && i < rank; i++) perm.at[i] = i < rank - 1 ? i + 1 : 1;
    return perm;
}

Value *with_channels_last(Builder *b, Value *x, const Window *window) {
    return ir_transpose(b, x, to_channels_last(window));
}

Value *with_channels_as(Builder *b, Value *x, const Window *window) {
    return ir_transpose(b, x, ints_inverse(to_channels_last(window)));
}
