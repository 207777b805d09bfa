/* Ops that read an image at computed places: grids, regions, and windows that may be deformed. */
#include "ir/ops/sampling.h"

#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/grids.h"

/* ---- Grids ---- */

/* In a volume, Paddle 2 asks whether a position is inside before it rounds it. */
static Value *legacy_nearest(Builder *b, Value *position, Dim size, bool is_volume) {
    DType dtype = value_dtype(position);
    Value *nearest = ir_op(b, "round_away", VALUES(position), NO_ATTRS);
    if (!is_volume) return nearest;
    Value *below = ir_binary_number(b, "lt", position, 0);
    Value *above = ir_binary(b, "lt", ir_dim(b, dtype, dim_plus(size, -1)), position);
    Value *is_outside = ir_binary(b, "or", below, above);
    return ir_select(b, is_outside, ir_scalar(b, dtype, -1), nearest);
}

static Value *grid_sample(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *grid = arg_value(n, "grid"), *positions[3];
    bool nearest = arg_choice(n, "mode", "bilinear|nearest");
    bool corners = arg_bool(n, "align_corners", true);
    GridPadding padding = (GridPadding)arg_choice(n, "padding_mode", "zeros|border|reflection");
    int rank = value_rank(x), axes = rank - 2;
    if (!node_check_rank(n, x, 4, 5) || !node_check_rank(n, grid, rank, rank)) return ir_poison(b);
    if (!expect_grid(b, x, grid)) return ir_poison(b);
    for (int i = 0; i < axes; i++) {
        positions[i] = ir_grid_positions(b, grid, i, value_dim(x, 2 + i), corners, padding);
        if (nearest && paddle_node(n)->format == FORMAT_LEGACY)
            positions[i] = legacy_nearest(b, positions[i], value_dim(x, 2 + i), axes == 3);
    }
    x = ir_sample(b, nearest ? "sample_nearest" : "sample_linear", from_channels_first(b, x, true),
                  (Values){positions, axes});
    return to_channels_first(b, x, true);
}

static Value *affine_grid(Node *n) {
    Value *theta = arg_value(n, "x");
    Dims shape = arg_dims(n, "output_shape");
    bool corners = arg_bool(n, "align_corners", true);
    return ir_affine_grid(n->b, theta, shape, corners);
}

/* ---- Regions ---- */

static Value *roi_align(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *boxes = arg_value(n, "boxes");
    Value *counts = arg_optional(n, "boxes_num");
    Regions regions = {INTS(arg_int(n, "pooled_height", 1), arg_int(n, "pooled_width", 1)),
                       arg_int(n, "sampling_ratio", -1), arg_float(n, "spatial_scale", 1),
                       arg_bool(n, "aligned", false)};
    if (!counts) return node_refuse(n, "unsupported boxes as a LoD sequence; give their counts");
    if (!node_check_rank(n, x, 4, 4) || !node_check_rank(n, boxes, 2, 2)) return ir_poison(b);
    return ir_roi_align(b, x, boxes, counts, regions);
}

/* ---- Windows over two axes ---- */

static bool check_pair(Node *n, const char *name, Ints list, int64_t least) {
    bool ok = list.count == 2;
    for (int i = 0; i < list.count; i++) ok &= list.at[i] >= least && list.at[i] <= INT32_MAX;
    if (!ok)
        node_error(n, "expected two numbers of at least %d as its %s, found %s", (int)least, name,
                   dims_string(n->arena, dims_of(list)));
    return ok;
}

/* Paddings are for both ends, or for the low ends and then the high ones. */
static bool read_window(Node *n, const Value *x, Ints size, Window *window) {
    Ints low = arg_ints(n, "paddings"), high = low;
    if (low.count == 4) high = INTS(low.at[2], low.at[3]);
    if (low.count == 4) low.count = 2;
    *window = (Window){size, arg_ints(n, "strides"), arg_ints(n, "dilations"), dims_of(low),
                       dims_of(high)};
    return node_check_rank(n, x, 4, 4) && check_pair(n, "window size", size, 1) &&
           check_pair(n, "strides", window->strides, 1) &&
           check_pair(n, "dilations", window->dilations, 1) && check_pair(n, "paddings", low, 0) &&
           check_pair(n, "paddings", high, 0);
}

static Value *unfold(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Window window;
    if (!read_window(n, x, arg_ints(n, "kernel_sizes"), &window)) return ir_poison(b);
    Dims none = dims_repeat(2, dim_of(0));
    Value *y = ir_pad(b, x, ir_scalar(b, value_dtype(x), 0), dims_join(none, window.pad_low),
                      dims_join(none, window.pad_high));
    for (int i = 1; i >= 0; i--) y = ir_gather(b, y, ir_window_cells(b, x, &window, i), 2 + i);
    y = ir_transpose(b, y, INTS(0, 1, 2, 4, 3, 5));
    return merge_axes(b, merge_axes(b, y, 4, 6), 1, 4);
}

static Value *deformable_conv(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *offset = arg_value(n, "offset"), *mask = arg_optional(n, "mask");
    Value *filter = arg_value(n, "filter");
    int64_t groups = arg_int(n, "groups", 1), sets = arg_int(n, "deformable_groups", 1);
    Dims kernel = value_shape(filter);
    Window window;
    if (!read_window(n, x, INTS(kernel.at[2].constant, kernel.at[3].constant), &window) ||
        !check_pair(n, "groups and deformable groups", INTS(groups, sets), 1) ||
        !node_check_rank(n, offset, 4, 4) || (mask && !node_check_rank(n, mask, 4, 4)))
        return ir_poison(b);
    if (kernel.count != 4 || !dims_are_constant(kernel))
        return node_error(n, "expected a filter of fixed size and rank 4, found %s",
                          ir_type_name(b, filter));

    return ir_deformed_conv(b, x, filter, (Deformation){offset, mask, sets}, &window, groups);
}

const Importer sampling_importers[] = {
    {affine_grid, NULL, "affine_grid(x: Theta, output_shape: OutputShape|output_shape) -> Output",
     "affine_grid(x, output_shape)"},
    {deformable_conv, NULL,
     "deformable_conv|deformable_conv_v1(x: Input, offset: Offset, filter: Filter, mask: Mask, "
     "_: im2col_step) -> Output",
     "deformable_conv(x, offset, filter, mask, _: im2col_step)"},
    {grid_sample, NULL, "grid_sampler(grid: Grid) -> Output", "grid_sample(x, grid)"},
    {roi_align, NULL, "roi_align(boxes: ROIs, boxes_num: RoisNum)",
     "roi_align(x, boxes, boxes_num)"},
    {unfold, NULL, "unfold -> Y", "unfold"},
    {0},
};
