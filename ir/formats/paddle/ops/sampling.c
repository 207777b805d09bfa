/* Ops that read an image at computed places: grids, regions, and windows that may be deformed. */
#include "ir/ops/sampling.h"

#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"

/* ---- Grids, which run from -1 to 1 and list the last axis first ---- */

enum { ZEROS, BORDER, REFLECTION };

/* Folds positions into [0, length]. */
static Value *reflected(Builder *b, Value *position, Dim length) {
    DType dtype = value_dtype(position);
    Value *period = ir_dim(b, dtype, dim_max(dim_times(length, 2), dim_of(1)));
    position = ir_unary(b, "abs", position);
    Value *periods = ir_unary(b, "floor", ir_div(b, position, period));
    position = ir_sub(b, position, ir_mul(b, periods, period));
    return ir_binary(b, "min", position, ir_sub(b, period, position));
}

static Value *grid_positions(Builder *b, Value *grid, Dim size, bool corners, int padding) {
    DType dtype = value_dtype(grid);
    Dim last = dim_plus(size, -1), length = corners ? last : size;
    Value *half = ir_binary_number(b, "mul", ir_dim(b, dtype, length), 0.5);
    Value *position = ir_mul(b, ir_binary_number(b, "add", grid, 1), half);
    if (padding == REFLECTION) position = reflected(b, position, length);
    if (!corners) position = ir_binary_number(b, "sub", position, 0.5);
    if (padding == ZEROS) return position;
    position = ir_binary_number(b, "max", position, 0);
    return ir_binary(b, "min", position, ir_dim(b, dtype, last));
}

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
    int padding = arg_choice(n, "padding_mode", "zeros|border|reflection");
    int rank = value_rank(x), axes = rank - 2;
    if (!node_check_rank(n, x, 4, 5) || !node_check_rank(n, grid, rank, rank)) return ir_poison(b);
    ir_require(b, value_dim(grid, 0), RELATION_EQUAL, value_dim(x, 0), "the number of grids");
    ir_require(b, value_dim(grid, rank - 1), RELATION_EQUAL, dim_of(axes), "a grid's coordinates");
    for (int i = 0; i < axes; i++) {
        Value *coordinate = take_index(b, grid, rank - 1, axes - 1 - i);
        positions[i] = grid_positions(b, coordinate, value_dim(x, 2 + i), corners, padding);
        if (nearest && paddle_node(n)->format == FORMAT_LEGACY)
            positions[i] = legacy_nearest(b, positions[i], value_dim(x, 2 + i), axes == 3);
    }
    x = ir_sample(b, nearest ? "sample_nearest" : "sample_linear", from_channels_first(b, x, true),
                  (Values){positions, axes});
    return to_channels_first(b, x, true);
}

static Value *grid_line(Builder *b, DType dtype, Dim size, bool corners) {
    Value *length = ir_dim(b, dtype, dim_plus(size, corners ? -1 : 0));
    Value *step = ir_div(b, ir_scalar(b, dtype, 2), length);
    Value *start = corners ? ir_scalar(b, dtype, -1)
                           : ir_div(b, ir_dim(b, dtype, dim_sub(dim_of(1), size)), length);
    return ir_add(b, ir_mul(b, ir_cast(b, ir_iota(b, DIMS(size), 0), dtype), step), start);
}

static Value *affine_grid(Node *n) {
    Builder *b = n->b;
    Value *theta = arg_value(n, "x"), *grid = NULL;
    Dims shape = arg_dims(n, "output_shape");
    bool corners = arg_bool(n, "align_corners", true);
    int rank = shape.count, axes = rank - 2;
    if (rank != 4 && rank != 5) return node_error(n, "expected 4 or 5 sizes, found %d", rank);
    if (!node_check_rank(n, theta, 3, 3)) return ir_poison(b);
    ir_require(b, value_dim(theta, 1), RELATION_EQUAL, dim_of(axes), "the rows of a matrix");
    ir_require(b, value_dim(theta, 2), RELATION_EQUAL, dim_of(axes + 1), "the columns of a matrix");
    for (int i = 0; i <= axes; i++) {
        Value *term = take_index(b, theta, 2, i);
        term = ir_reshape(b, term, spliced_shape(term, 1, 1, dims_repeat(axes, dim_of(1))));
        if (i < axes) {
            Value *line = grid_line(b, value_dtype(theta), shape.at[rank - 1 - i], corners);
            term = ir_mul(b, term, ir_align(b, line, axes - i, rank));
        }
        grid = grid ? ir_add(b, grid, term) : term;
    }
    return grid;
}

/* ---- Regions ---- */

static Value *roi_align(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *boxes = arg_value(n, "boxes");
    Value *counts = arg_optional(n, "boxes_num");
    Ints size = INTS(arg_int(n, "pooled_height", 1), arg_int(n, "pooled_width", 1));
    int64_t samples = arg_int(n, "sampling_ratio", -1);
    bool aligned = arg_bool(n, "aligned", false);
    boxes = ir_binary_number(b, "mul", boxes, arg_float(n, "spatial_scale", 1));
    if (!counts) return node_refuse(n, "unsupported boxes as a LoD sequence; give their counts");
    if (!node_check_rank(n, x, 4, 4) || !node_check_rank(n, boxes, 2, 2)) return ir_poison(b);
    ir_require(b, value_dim(boxes, 1), RELATION_EQUAL, dim_of(4), "the numbers in a box");

    if (aligned) boxes = ir_binary_number(b, "sub", boxes, 0.5);
    Value *start = ir_slice_axis(b, boxes, 1, dim_of(0), 1, dim_of(2));
    Value *extent = ir_sub(b, ir_slice_axis(b, boxes, 1, dim_of(2), 1, dim_of(2)), start);
    if (!aligned) extent = ir_binary_number(b, "max", extent, 1);
    boxes = ir_concat(b, VALUES(start, extent), 1);
    x = from_channels_first(b, x, true);
    x = ir_roi_align(b, x, boxes, ir_cast(b, counts, I64), size, samples > 0 ? samples : 0);
    return to_channels_first(b, x, true);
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
