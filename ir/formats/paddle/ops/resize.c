/* Interpolation, and padding. */
#include "ir/ops/resize.h"
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/rearrange.h"

/* ---- Interpolation ---- */

enum { NEAREST = 3, CUBIC };

static Dims attribute_sizes(Node *n, int count) {
    int64_t depth = arg_int(n, "out_d", -1), height = arg_int(n, "out_h", -1);
    return dims_slice(dims_of(INTS(depth, height, arg_int(n, "out_w", -1))), 3 - count, 3);
}

/* In falling priority: a list of sizes, a tensor of sizes, scales, the attributes. Scales set the
 * coordinates even where a tensor overrides the sizes, but not where a list does. */
static bool plan_resize(Node *n, const Value *x, Resize *axes, int count) {
    Dims list = arg_dims(n, "size_tensor"), sizes = arg_dims(n, "out_size");
    Dims fixed = attribute_sizes(n, count);
    Tensor scales = arg_numbers(n, "scale");
    int64_t scale_count = list.count ? 0 : tensor_count(&scales);
    if (list.count) sizes = list;
    if ((sizes.count && sizes.count != count) || (scale_count > 1 && scale_count != count)) {
        node_error(n, "expected a size or a scale for each of %d axes", count);
        return false;
    }
    for (int i = 0; i < count; i++) {
        double scale = scale_count ? tensor_get_float(&scales, scale_count > 1 ? i : 0) : 0;
        axes[i].axis = 2 + i;
        axes[i].scale = scale > 0 ? scale : 0;
        if (sizes.count)
            axes[i].size = sizes.at[i];
        else
            axes[i].size = scale > 0 ? scaled_size(n->b, value_dim(x, 2 + i), scale) : fixed.at[i];
        if (!ir_require(n->b, axes[i].size, RELATION_AT_LEAST, dim_of(1), "the new size of axis %d",
                        2 + i))
            return false;
    }
    return true;
}

/* Paddle copies a tensor whose size does not change, whatever the scales would make of it. */
static bool is_copied(Builder *b, const Value *x, const Resize *axes, int count) {
    Dim changed = dim_of(0);
    bool scales_matter = false;
    for (int i = 0; i < count; i++) {
        Dim in = value_dim(x, axes[i].axis), out = axes[i].size;
        if (axes[i].scale >= 2 || (axes[i].scale > 0 && axes[i].scale < 1)) return false;
        changed = dim_add(changed, dim_max(dim_sub(out, in), dim_sub(in, out)));
        scales_matter |= axes[i].scale > 1 && axes[i].coordinates != COORDINATES_CORNERS;
    }
    if (dim_is(changed, 0)) return true;
    if (scales_matter)
        ir_require(b, changed, RELATION_AT_LEAST, dim_of(1),
                   "the change in the open sizes (fix them with --shape)");
    return false;
}

static Value *resize(Node *n, bool scales_set_coordinates) {
    Builder *b = n->b;
    bool channels_last = arg_channels_last(n), corners = arg_bool(n, "align_corners", true);
    int method = arg_choice(n, "interp_method", "bilinear|linear|trilinear|nearest|bicubic");
    bool nearest = method == NEAREST;
    bool half_pixel = (arg_int(n, "align_mode", 1) == 0 && !nearest) || method == CUBIC;
    const char *op = method == CUBIC ? "resize_cubic" : "resize_linear";
    Value *x = to_channels_first(b, arg_value(n, "x"), channels_last);
    if (!node_check_rank(n, x, 3, 5)) x = ir_poison(b);

    Resize axes[3] = {0};
    int count = value_rank(x) ? value_rank(x) - 2 : 0;
    if (!plan_resize(n, x, axes, count)) return ir_poison(b);
    for (int i = 0; i < count; i++) {
        axes[i].coordinates = half_pixel ? COORDINATES_HALF_PIXEL : COORDINATES_ASYMMETRIC;
        if (corners) axes[i].coordinates = COORDINATES_CORNERS;
        if (!scales_set_coordinates) axes[i].scale = 0;
        axes[i].first_if_single = true;
        axes[i].round = nearest && corners;
    }
    if (is_copied(b, x, axes, count)) count = 0;
    for (int i = count; i-- > 0;) x = ir_resize(b, nearest ? "resize_nearest" : op, x, axes[i]);
    return from_channels_first(b, x, channels_last);
}

static Value *interpolate(Node *n) { return resize(n, true); }
static Value *interpolate_v1(Node *n) { return resize(n, false); }

/* ---- Padding ---- */

/* `paddings` holds a low and a high amount for each of the axes from `first` on. */
static Value *pad_axes(Node *n, Value *x, int first, Dims paddings) {
    Builder *b = n->b;
    static const Border borders[] = {BORDER_REFLECT, BORDER_WRAP, BORDER_EDGE, BORDER_EDGE};
    int mode = arg_choice(n, "mode", "constant|reflect|circular|replicate|edge");
    Value *fill = arg_scalar(n, "pad_value", value_dtype(x), 0);
    Dims low = dims_repeat(value_rank(x), dim_of(0)), high = low;
    for (int at = 0, axis = first; at + 1 < paddings.count && axis < low.count; at += 2, axis++) {
        low.at[axis] = paddings.at[at];
        high.at[axis] = paddings.at[at + 1];
    }
    if (mode == 0) return ir_pad(b, x, fill, low, high);

    for (int axis = 0; axis < low.count; axis++)
        x = ir_extend(b, x, axis, borders[mode - 1], low.at[axis], high.at[axis]);
    return x;
}

static Dims read_paddings(Node *n, int axes) {
    Dims paddings = arg_dims(n, "paddings");
    if (paddings.count != 2 * axes)
        node_error(n, "expected %d paddings, found %d", 2 * axes, paddings.count);
    return paddings;
}

static Value *pad(Node *n) {
    Value *x = arg_value(n, "x");
    return pad_axes(n, x, 0, read_paddings(n, value_rank(x)));
}

static Value *pad_image(Node *n, int rank, Dims paddings) {
    Value *x = arg_value(n, "x");
    node_check_rank(n, x, rank, rank);
    return pad_axes(n, x, arg_channels_last(n) ? 1 : 2, paddings);
}

static Value *pad2d(Node *n) { return pad_image(n, 4, read_paddings(n, 2)); }

/* Its paddings start from the last axis. */
static Value *pad3d(Node *n) {
    return pad_image(n, 5, dims_permute(read_paddings(n, 3), INTS(4, 5, 2, 3, 0, 1)));
}

#define INTERPOLATION \
    "(size_tensor: SizeTensor, out_size: OutSize, scale: Scale|scale, data_format: data_layout)"

const Importer resize_importers[] = {
    {interpolate, NULL,
     "nearest_interp_v2|linear_interp_v2|bilinear_interp_v2|trilinear_interp_v2|"
     "bicubic_interp_v2" INTERPOLATION,
     "nearest_interp|linear_interp|bilinear_interp|trilinear_interp|bicubic_interp"
     "(x, out_size, size_tensor, scale_tensor, scale: scale_tensor|scale)"},
    {interpolate_v1, NULL,
     "nearest_interp|linear_interp|bilinear_interp|trilinear_interp|bicubic_interp" INTERPOLATION},
    {pad, NULL, "pad", "pad(x, pad_value)"},
    {pad2d, NULL, "pad2d(paddings: Paddings|paddings)"},
    {pad3d, NULL, "pad3d(paddings: Paddings|paddings, pad_value: value)", "pad3d(x, paddings)"},
    {0},
};
