/* Resize, and Upsample, which it replaced. */
#include "ir/ops/resize.h"

#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"

enum { NEAREST, LINEAR, CUBIC };

/* The axes to resize, each with its own copy of the common settings. */
typedef struct Plan {
    Value *x;
    int mode, count;
    Resampling axes[MAX_RANK];
} Plan;

static Plan start_plan(Node *n, int mode, Resampling common) {
    Plan plan = {arg_value(n, "x"), mode};
    Ints axes = arg_axes(n, "axes", value_rank(plan.x));
    if (!axes.count || !value_rank(plan.x)) axes = ints_range(0, value_rank(plan.x));
    plan.count = axes.count;
    for (int i = 0; i < axes.count; i++) {
        plan.axes[i] = common;
        plan.axes[i].axis = (int)axes.at[i];
        plan.axes[i].divides = true;
    }
    return plan;
}

static Dim old_size(const Plan *plan, int i) { return value_dim(plan->x, plan->axes[i].axis); }

/* ---- The new sizes ---- */

static bool check_count(Node *n, const Plan *plan, const char *name, int64_t count) {
    if (count != plan->count)
        node_error(n, "expected %d %s, found %lld", plan->count, name, (long long)count);
    return count == plan->count;
}

static bool take_scales(Node *n, Plan *plan, Tensor scales) {
    if (!check_count(n, plan, "scales", tensor_count(&scales))) return false;
    for (int i = 0; i < plan->count; i++) {
        double scale = tensor_get_float(&scales, i);
        if (!(scale > 0) || !isfinite(scale)) {
            node_error(n, "expected positive scales, found %g", scale);
            return false;
        }
        plan->axes[i].scale = scale;
        plan->axes[i].size =
            scale == 1 ? old_size(plan, i) : scaled_size(n->b, old_size(plan, i), scale);
    }
    return true;
}

/* Gives every axis the smallest of their scales, or the largest. */
static bool keep_aspect_ratio(Node *n, Plan *plan, bool smallest) {
    float scale = smallest ? INFINITY : 0;
    for (int i = 0; i < plan->count; i++) {
        Dim in = old_size(plan, i), out = plan->axes[i].size;
        if (!dim_is_constant(in) || !dim_is_constant(out) || in.constant < 1) {
            node_error(n, "unsupported keep_aspect_ratio_policy for an open or empty axis; --shape "
                          "may fix it");
            return false;
        }
        float own = (float)out.constant / (float)in.constant;
        scale = smallest ? fminf(scale, own) : fmaxf(scale, own);
    }
    for (int i = 0; i < plan->count; i++) {
        float size = roundf(scale * (float)old_size(plan, i).constant);
        plan->axes[i].scale = scale;
        plan->axes[i].size = dim_of((int64_t)fminf(size, (float)MAX_ELEMENTS));
    }
    return true;
}

static bool take_sizes_or_scales(Node *n, Plan *plan) {
    enum { STRETCH, NOT_LARGER };
    int policy = arg_choice(n, "keep_aspect_ratio_policy", "stretch|not_larger|not_smaller");
    const Value *given = arg_optional(n, "scales");
    bool has_scales = given && !dim_is(dims_product(value_shape(given)), 0);
    Dims sizes = arg_dims(n, "sizes");
    if (has_scales == (sizes.count > 0)) {
        node_error(n, "expected either scales or sizes");
        return false;
    }
    if (has_scales) return take_scales(n, plan, arg_numbers(n, "scales"));
    if (!check_count(n, plan, "sizes", sizes.count)) return false;
    for (int i = 0; i < plan->count; i++) {
        plan->axes[i].size = sizes.at[i];
        if (!ir_require(n->b, sizes.at[i], RELATION_AT_LEAST, dim_of(0), "the new size of axis %d",
                        plan->axes[i].axis))
            return false;
    }
    return policy == STRETCH || keep_aspect_ratio(n, plan, policy == NOT_LARGER);
}

/* `roi` holds the axes' starts, and then their ends. */
static void take_regions(Node *n, Plan *plan) {
    Builder *b = n->b;
    Value *roi = ir_cast(b, arg_value(n, "roi"), F32);
    roi = ir_reshape(b, roi, DIMS(dim_of(2), dim_of(plan->count)));
    for (int i = 0; i < plan->count; i++) plan->axes[i].region = take_index(b, roi, 1, i);
}

/* ---- The ops ---- */

static bool changes_nothing(const Plan *plan, int i) {
    const Resampling *axis = &plan->axes[i];
    return !axis->region && dim_equal(axis->size, old_size(plan, i)) &&
           (axis->scale == 0 || axis->scale == 1);
}

/* Integers are interpolated as floats, and rounded once. */
static Value *carried_out(Builder *b, const Plan *plan) {
    static const char *const ops[] = {"resize_nearest", "resize_linear", "resize_cubic"};
    DType dtype = value_dtype(plan->x);
    bool is_exact = plan->mode == NEAREST;
    Value *y = is_exact ? plan->x : as_real(b, plan->x);
    for (int i = plan->count; i-- > 0;)
        if (!changes_nothing(plan, i)) y = ir_resample(b, ops[plan->mode], y, plan->axes[i]);
    if (is_exact || dtype_is_float(dtype)) return ir_cast(b, y, dtype);

    double above = ldexp(1, (8 * dtype_size(dtype)) - (dtype != U8));
    y = ir_binary_number(b, "max", ir_unary(b, "round", y), dtype == U8 ? 0 : -above);
    return ir_cast(b, ir_binary_number(b, "min", y, above - 1), dtype);
}

/* Also Resize in opset 10, which rounds up where it shrinks. */
static Value *upsample(Node *n) {
    int mode = arg_choice(n, "mode", "nearest|linear|bilinear") ? LINEAR : NEAREST;
    Plan plan = start_plan(n, mode, (Resampling){0});
    if (!take_scales(n, &plan, arg_numbers(n, "scales"))) return ir_poison(n->b);
    for (int i = 0; i < plan.count; i++)
        plan.axes[i].ceil = mode == NEAREST && plan.axes[i].scale < 1;
    return carried_out(n->b, &plan);
}

static Resampling read_coordinates(Node *n) {
    static const Resampling choices[] = {
        {.coordinates = COORDINATES_HALF_PIXEL},
        {.coordinates = COORDINATES_SYMMETRIC},
        {.coordinates = COORDINATES_HALF_PIXEL, .zero_if_single = true},
        {.coordinates = COORDINATES_CORNERS},
        {.coordinates = COORDINATES_ASYMMETRIC},
        {.coordinates = COORDINATES_CENTRES},
        {.coordinates = COORDINATES_REGION},
    };
    return choices[arg_choice(n, "coordinate_transformation_mode",
                              "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
                              "asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize")];
}

static Value *resize(Node *n) {
    enum { HALF_DOWN, HALF_UP, FLOOR, CEIL };
    int mode = arg_choice(n, "mode", "nearest|linear|cubic");
    int rounding = arg_choice(n, "nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil");
    double a = arg_float(n, "cubic_coeff_a", USUAL_CUBIC);
    Resampling common = read_coordinates(n);
    common.round = mode == NEAREST && (rounding == HALF_DOWN || rounding == HALF_UP);
    common.ceil = mode == NEAREST && (rounding == HALF_DOWN || rounding == CEIL);
    common.cubic_excess = mode == CUBIC ? a - USUAL_CUBIC : 0;
    common.antialias = arg_bool(n, "antialias", false);
    common.exclude_outside = arg_bool(n, "exclude_outside", false);
    common.outside = arg_float(n, "extrapolation_value", 0);

    Plan plan = start_plan(n, mode, common);
    if (!take_sizes_or_scales(n, &plan)) return node_skip(n);
    arg_given(n, "roi"); /* only one mode heeds it */
    if (common.coordinates == COORDINATES_REGION) take_regions(n, &plan);
    return carried_out(n->b, &plan);
}

const OnnxImporter onnx_resize_importers[] = {
    {"Resize(x, scales)", 10, upsample},
    {"Resize(x, roi, scales, sizes)", 11, resize},
    {"Upsample(x, scales)", 1, upsample},
    {0},
};
