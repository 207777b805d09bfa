/* The gradients of conv and conv_transpose. With conv_filter_grad they are the three derivatives of
 * one number, sum(conv(x, filter) * dy), so each has the other two as its own gradients. */
#include "ir/ops/composites.h"
#include "ir/ops/families.h"
#include "ir/ops/unfold.h"

static Value *filter_gradient(Builder *b, const Op *op, Value *x, Value *dy) {
    Window window = op_window(op);
    return sliding_op(
        b, "conv_filter_grad", VALUES(x, dy), window,
        ATTRS(attr_ints("size", window.size), attr_int("groups", op_int(op, "groups"))));
}

/* conv_transpose has channels first, and crops to the size of `x` by its padding. */
static Value *input_gradient(Builder *b, const Op *op, const Value *x, Value *filter, Value *dy) {
    Window window = op_window(op), first = window;
    first.channels_last = false;
    for (int i = 0, axis = window_first_axis(&window); i < window.size.count; i++, axis++) {
        int64_t span = window.dilations.at[i] * (window.size.at[i] - 1) + 1;
        Dim last_start = dim_times(dim_plus(value_dim(dy, axis), -1), window.strides.at[i]);
        first.pad_high.at[i] =
            dim_sub(dim_plus(last_start, span), dim_add(value_dim(x, axis), window.pad_low.at[i]));
    }
    if (window.channels_last) dy = with_channels_as(b, dy, &first);
    Value *dx = ir_conv_transpose(b, dy, filter, NULL, first, op_int(op, "groups"));
    return window.channels_last ? with_channels_last(b, dx, &first) : dx;
}

void conv_grad(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *filter = op_operand(op, 1);
    if (dim_is(dims_product(value_shape(x)), 0) || dim_is(dims_product(value_shape(g->dy[0])), 0))
        return;
    if (g->wanted[1]) g->dx[1] = filter_gradient(b, op, x, g->dy[0]);
    if (g->wanted[0]) g->dx[0] = input_gradient(b, op, x, filter, g->dy[0]);
}

void conv_transpose_grad(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *filter = op_operand(op, 1), *dy = g->dy[0];
    if (g->wanted[1]) g->dx[1] = filter_gradient(b, op, dy, x);
    if (g->wanted[0]) g->dx[0] = ir_conv(b, dy, filter, op_window(op), op_int(op, "groups"));
    if (!g->wanted[2]) return;
    Ints others = ints_range(1, value_rank(dy));
    others.at[0] = 0;
    g->dx[2] = ir_reshape(b, ir_reduce(b, "reduce_sum", dy, others), DIMS(value_dim(dy, 1)));
}

static void filter_gradient_grad(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *dy = op_operand(op, 1), *filter = g->dy[0];
    if (g->wanted[0]) g->dx[0] = input_gradient(b, op, x, filter, dy);
    if (g->wanted[1]) g->dx[1] = ir_conv(b, x, filter, op_window(op), op_int(op, "groups"));
}

/* ---- conv_filter_grad. Both ways take channels last, and give [out, cell, in]. ---- */

static Value *depthwise_sums(Builder *b, Value *patches, Value *dy, Dim cells) {
    int pixel_axes = value_rank(dy) - 1;
    Dim channels = value_dim(dy, pixel_axes);
    Dims pixels = dims_slice(value_shape(dy), 0, pixel_axes);
    Dims spread = dims_join(dims_repeat(pixel_axes - 1, dim_of(1)), DIMS(channels));
    dy = ir_reshape(b, dy, dims_join(pixels, spread));
    Value *products = ir_mul(b, at_least_f32(b, patches), at_least_f32(b, dy));
    Value *sums = ir_reduce(b, "reduce_sum", products, ints_range(0, pixel_axes));
    sums = ir_reshape(b, ir_cast(b, sums, value_dtype(patches)), DIMS(cells, channels, dim_of(1)));
    return ir_transpose(b, sums, INTS(1, 0, 2));
}

/* For each group, [out, pixel] by [pixel, (cell, in)]. The patches are a view, not a copy. */
static Value *grouped_products(Builder *b, Value *patches, Value *dy, Dim cells, Dim groups) {
    int pixel_axes = value_rank(dy) - 1;
    Dim pixels = dims_product(dims_slice(value_shape(dy), 0, pixel_axes));
    Dim out = value_dim(dy, pixel_axes);
    Dim in = dim_div(value_dim(patches, value_rank(patches) - 1), groups);
    Value *left = ir_reshape(b, dy, DIMS(pixels, groups, dim_div(out, groups)));
    left = ir_transpose(b, left, INTS(1, 2, 0));
    Value *right = ir_reshape(b, patches, DIMS(pixels, cells, groups, in));
    right = ir_transpose(b, right, INTS(2, 0, 1, 3));
    right = ir_reshape(b, right, DIMS(groups, pixels, dim_mul(cells, in)));
    return ir_reshape(b, ir_matmul(b, left, right), DIMS(out, cells, in));
}

/* The gradient must have the type of the conv's result. */
static bool check_operands(Builder *b, const Op *op, Value *x, const Value *dy) {
    Window window = op_window(op);
    int last = value_rank(x) - 1;
    Dim in = value_dim(x, last), out = value_dim(dy, last);
    int64_t groups = op_int(op, "groups");
    if (!dim_is_constant(in) || !dim_is_constant(out) || groups < 1 || in.constant % groups ||
        out.constant % groups) {
        ir_error(b, "conv_filter_grad: expected fixed numbers of channels that the groups divide");
        return false;
    }
    bool ok = true;
    for (int axis = 0; ok && axis < last; axis++) {
        Dim size = value_dim(x, axis);
        ok = ir_require(b, value_dim(dy, axis), RELATION_EQUAL,
                        axis ? count_windows(b, &window, axis - 1, size) : size,
                        "conv_filter_grad: the gradient needs an element for each window");
    }
    return ok;
}

static void conv_filter_grad(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0), *dy = op_operand(op, 1);
    if (!expect_window(b, op) || !expect_same_dtype(b, op, x, dy) ||
        !expect_length(b, op, "the gradient's axes", value_rank(dy), value_rank(x)))
        return;
    Window window = op_window(op);
    x = with_channels_last(b, x, &window);
    dy = with_channels_last(b, dy, &window);
    if (!check_operands(b, op, x, dy)) return;
    Dim groups = dim_of(op_int(op, "groups")), cells = dims_product(dims_of(window.size));
    Dim out = value_dim(dy, value_rank(x) - 1),
        in = dim_div(value_dim(x, value_rank(x) - 1), groups);
    Value *patches = ir_patches(b, x, &window, 0);
    if (value_is_poison(patches)) return;
    Value *sums = groups.constant > 1 && dim_equal(out, groups) && dim_is(in, 1)
                      ? depthwise_sums(b, patches, dy, cells)
                      : grouped_products(b, patches, dy, cells, groups);
    results[0] = ir_reshape(b, ir_transpose(b, sums, INTS(0, 2, 1)),
                            dims_join(DIMS(out, in), dims_of(window.size)));
}

const OpDef conv_grad_ops[] = {
    {"conv_filter_grad", "the gradient of conv's filter, from its input and its result's gradient",
     .operands = 2,
     .attrs =
         ATTR_DEFS({"size", ATTR_INTS}, SLIDING_ATTRS, {"groups", ATTR_INT, ATTR_DEFAULTED, 1}),
     .decompose = conv_filter_grad, .grad = filter_gradient_grad},
    {0},
};
