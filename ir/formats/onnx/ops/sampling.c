/* Ops that read an image at computed places: grids and regions. */
#include "ir/ops/sampling.h"

#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/grids.h"
#include "ir/ops/resize.h"

/* ---- Grids ---- */

typedef struct Sampling {
    Value *x; /* with channels last */
    int axes;
    bool corners;
    GridPadding padding;
    Value *positions[MOST_SAMPLED_AXES];
} Sampling;

static Value *sampled(Builder *b, const Sampling *s, const char *op) {
    return ir_sample(b, op, s->x, (Values){s->positions, s->axes});
}

/* Interpolates along the axes from `axis` on. The padding applies to each of the four taps. */
static Value *cubic(Builder *b, Sampling s, int axis) {
    if (axis == s.axes || axis == MOST_SAMPLED_AXES) return sampled(b, &s, "sample_nearest");
    Value *below = ir_unary(b, "floor", s.positions[axis]), *sum = NULL;
    Value *fraction = ir_align(b, ir_sub(b, s.positions[axis], below), 0, s.axes + 2);
    for (int tap = -1; tap <= 2; tap++) {
        s.positions[axis] =
            ir_grid_padding(b, plus(b, below, tap), value_dim(s.x, 1 + axis), s.corners, s.padding);
        Value *term = cubic(b, s, axis + 1);
        term = ir_mul(b, term, ir_cubic_weight(b, fraction, tap, USUAL_CUBIC));
        sum = sum ? ir_add(b, sum, term) : term;
    }
    return sum;
}

static Value *grid_sample(Node *n) {
    enum { LINEAR, NEAREST, CUBIC, MODES };
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *grid = arg_value(n, "grid");
    int mode = arg_choice(n, "mode", "linear|nearest|cubic|bilinear|nearest|bicubic") % MODES;
    int rank = value_rank(x);
    Sampling s = {from_channels_first(b, as_real(b, x), true), rank - 2,
                  arg_bool(n, "align_corners", false),
                  (GridPadding)arg_choice(n, "padding_mode", "zeros|border|reflection")};
    if (!node_check_rank(n, x, 3, 2 + MOST_SAMPLED_AXES) || !node_check_rank(n, grid, rank, rank) ||
        !expect_grid(b, x, grid))
        return ir_poison(b);
    grid = cast_like(b, grid, s.x);
    for (int i = 0; i < s.axes; i++)
        s.positions[i] = ir_grid_positions(b, grid, i, value_dim(x, 2 + i), s.corners,
                                           mode == CUBIC ? GRID_ZEROS : s.padding);
    Value *y = mode == CUBIC ? cubic(b, s, 0)
                             : sampled(b, &s, mode == LINEAR ? "sample_linear" : "sample_nearest");
    return cast_like(b, to_channels_first(b, y, true), x);
}

static Value *affine_grid(Node *n) {
    Value *theta = arg_value(n, "theta");
    Dims shape = arg_dims(n, "size");
    bool corners = arg_bool(n, "align_corners", false);
    if (n->errors.count) return ir_poison(n->b);
    return cast_like(n->b, ir_affine_grid(n->b, widened(n->b, theta), shape, corners), theta);
}

/* ---- Regions ---- */

/* Before opset 16 there was only output_half_pixel. */
static Value *roi_align(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *boxes = arg_value(n, "rois");
    Value *images = arg_value(n, "batch_indices");
    Regions regions = {INTS(arg_int(n, "output_height", 1), arg_int(n, "output_width", 1)),
                       arg_int(n, "sampling_ratio", 0), arg_float(n, "spatial_scale", 1),
                       .indexed = true, .max = arg_choice(n, "mode", "avg|max")};
    regions.aligned = onnx_opset(n) >= 16 && !arg_choice(n, "coordinate_transformation_mode",
                                                         "half_pixel|output_half_pixel");
    if (!node_check_rank(n, x, 4, 4) || !node_check_rank(n, boxes, 2, 2)) return ir_poison(b);
    Value *wide = widened(b, x);
    return cast_like(b, ir_roi_align(b, wide, widened(b, boxes), images, regions), x);
}

/* [boxes, bins, size]: whether each element of an axis lies in each bin. The ends are inclusive. */
static Value *bin_members(Builder *b, Value *first, Value *last, int64_t bins, Dim size) {
    Value *extent = ir_binary_number(b, "max", plus(b, ir_sub(b, last, first), 1), 1);
    Value *width = ir_align(b, ir_binary_number(b, "div", extent, (double)bins), 0, 3);
    Dims shape = DIMS(dim_of(bins), size);
    Value *bin = ir_cast(b, ir_iota(b, shape, 0), F32), *at = ir_cast(b, ir_iota(b, shape, 1), F32);
    at = ir_sub(b, at, ir_align(b, first, 0, 3));
    Value *start = ir_unary(b, "floor", ir_mul(b, bin, width));
    Value *end = ir_unary(b, "ceil", ir_mul(b, plus(b, bin, 1), width));
    Value *has_begun = ir_binary(b, "le", start, at);
    return ir_binary(b, "and", has_begun, ir_binary(b, "lt", at, end));
}

/* x is [boxes, c, other, axis], and the result [boxes, c, bins, other]. An empty bin gives 0. */
static Value *bin_maxima(Builder *b, Value *x, Value *members) {
    members = insert_axis(b, insert_axis(b, members, 2), 1);
    Value *seen = ir_select(b, members, insert_axis(b, x, 2), number_like(b, x, -INFINITY));
    Value *most = ir_extreme(b, "reduce_max", seen, INTS(4), TIES_FIRST);
    Value *any = ir_reduce(b, "reduce_max", ir_cast(b, members, U8), INTS(4));
    return drop_axes(b, replaced(b, most, is_zero(b, any), 0), INTS(4));
}

/* A row of `rois` holds the number of an image, and left, top, right and bottom. */
static Value *max_roi_pool(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *rois = ir_cast(b, arg_value(n, "rois"), F32);
    Ints bins = arg_ints(n, "pooled_shape");
    double scale = arg_float(n, "spatial_scale", 1);
    if (bins.count != 2 || bins.at[0] < 1 || bins.at[1] < 1)
        return node_error(n, "expected two positive numbers as its pooled_shape");
    if (!node_check_rank(n, x, 4, 4) || !node_check_rank(n, rois, 2, 2) ||
        !ir_require(b, value_dim(rois, 1), RELATION_EQUAL, dim_of(5), "the numbers in a region"))
        return ir_poison(b);
    Value *image = ir_cast(b, take_index(b, rois, 1, 0), I64);
    image = checked_below(b, image, value_dim(x, 0), "expected the number of an image");
    Value *y = ir_gather(b, x, image, 0);
    Value *corners = ir_op(b, "round_away", VALUES(times(b, rois, scale)), NO_ATTRS);
    for (int i = 0; i < 2; i++) { /* the columns, then the rows */
        Value *first = take_index(b, corners, 1, 1 + i), *last = take_index(b, corners, 1, 3 + i);
        y = bin_maxima(b, y, bin_members(b, first, last, bins.at[1 - i], value_dim(x, 3 - i)));
    }
    return y;
}

const OnnxImporter onnx_sampling_importers[] = {
    {"AffineGrid(theta, size)", 20, affine_grid},
    {"GridSample(x, grid)", 16, grid_sample},
    {"MaxRoiPool(x, rois)", 1, max_roi_pool},
    {"RoiAlign(x, rois, batch_indices)", 10, roi_align},
    {0},
};
