/* Convolutions: plain, transposed, of integers, and deformed. */
#include "ir/formats/onnx/ops/sliding.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/composites.h"
#include "ir/ops/sampling.h"
#include "ir/ops/unfold.h"

/* The filter's spatial sizes, which `kernel_shape` may repeat. Empty after an error. */
static Ints filter_size(Node *n, const Value *x, const Value *filter) {
    Dims shape = value_shape(filter);
    Ints stated = arg_ints(n, "kernel_shape"), size = {0};
    if (shape.count != value_rank(x) || !dims_are_constant(shape)) {
        node_error(n, "expected a filter of fixed size and of the rank of %s, found %s",
                   ir_type_name(n->b, x), ir_type_name(n->b, filter));
        return size;
    }
    for (int axis = 2; axis < shape.count; axis++) size.at[size.count++] = shape.at[axis].constant;
    if (!stated.count || ints_equal(stated, size)) return size;
    node_error(n, "its kernel_shape %s is not that of the filter %s",
               dims_string(n->arena, dims_of(stated)), ir_type_name(n->b, filter));
    return (Ints){0};
}

static Value *with_bias(Node *n, Value *y) {
    Builder *b = n->b;
    Value *bias = arg_optional(n, "bias");
    if (!bias || value_is_poison(y)) return y;
    if (!node_check_rank(n, bias, 1, 1) ||
        !ir_require(b, value_dim(bias, 0), RELATION_EQUAL, value_dim(y, 1),
                    "the bias needs an element for each output channel"))
        return ir_poison(b);
    return ir_add(b, y, ir_align(b, bias, 1, value_rank(y)));
}

static Value *convolved(Node *n, Value *x, Value *filter) {
    Window window;
    if (!read_padded_window(n, x, filter_size(n, x, filter), &window)) return node_skip(n);
    return with_bias(n, ir_conv(n->b, x, filter, window, arg_int(n, "group", 1)));
}

static Value *conv(Node *n) {
    Value *x = arg_value(n, "x");
    return convolved(n, x, arg_value(n, "filter"));
}

/* ---- Integers ---- */

/* One number, or one for each place along `axis`. */
static Value *along(Node *n, Value *numbers, int axis, int rank) {
    if (!node_check_rank(n, numbers, 0, 1) || axis >= rank) return ir_poison(n->b);
    return ir_align(n->b, numbers, axis, rank);
}

static Value *less_zero_point(Node *n, const char *name, const char *zero_name, int axis) {
    Builder *b = n->b;
    Value *x = ir_cast(b, arg_value(n, name), I32), *zero = arg_optional(n, zero_name);
    return zero ? ir_sub(b, x, along(n, ir_cast(b, zero, I32), axis, value_rank(x))) : x;
}

static Value *conv_integer(Node *n) {
    Value *x = less_zero_point(n, "x", "x_zero_point", 1);
    return convolved(n, x, less_zero_point(n, "filter", "w_zero_point", 0));
}

static Value *quantized_conv(Node *n) {
    Builder *b = n->b;
    Value *sum = conv_integer(n), *zero = arg_value(n, "y_zero_point");
    Value *scale = arg_scalar(n, "x_scale", F32, 1);
    scale = ir_mul(b, scale, along(n, arg_value(n, "w_scale"), 1, value_rank(sum)));
    scale = ir_div(b, scale, arg_scalar(n, "y_scale", F32, 1));
    DType dtype = value_dtype(zero);
    if (dtype != U8 && dtype != I8)
        return node_error(n, "expected a y_zero_point of u8 or i8, found %s", dtype_name(dtype));
    Value *level = ir_unary(b, "round", ir_mul(b, ir_cast(b, sum, F32), scale));
    level = ir_add(b, level, arg_scalar(n, "y_zero_point", F32, 0));
    level = ir_binary_number(b, "max", level, dtype == U8 ? 0 : INT8_MIN);
    return ir_cast(b, ir_binary_number(b, "min", level, dtype == U8 ? UINT8_MAX : INT8_MAX), dtype);
}

/* ---- Transposed ---- */

/* Crops spatial axis i from `full` to `size`. One that is too short grows at its end. */
static void crop_to(Window *window, int i, Dim full, Dim size, AutoPad mode) {
    Dim excess = dim_sub(full, size);
    split_padding(window, i, dim_max(excess, dim_of(0)), mode);
    window->pad_high.at[i] = dim_sub(excess, window->pad_low.at[i]);
}

static Value *conv_transpose(Node *n) {
    Value *x = arg_value(n, "x"), *filter = arg_value(n, "filter");
    Dims sizes = arg_dims(n, "output_shape");
    Ints extra = arg_ints(n, "output_padding");
    AutoPad mode = arg_auto_pad(n);
    int axes = value_rank(x) - 2;
    Window window;
    if (!read_window(n, axes, filter_size(n, x, filter), &window)) return node_skip(n);
    if (sizes.count == axes + 2) sizes = dims_slice(sizes, 2, sizes.count);
    if (!extra.count) extra = ints_repeat(axes, 0);
    if ((sizes.count && sizes.count != axes) || extra.count != axes) {
        node_error(n, "expected %d items in its output_shape and output_padding", axes);
        return node_skip(n);
    }
    for (int i = 0; i < axes; i++) {
        Dim in = value_dim(x, 2 + i), full = dim_plus(covered_size(&window, i, in), extra.at[i]);
        ir_require(n->b, dim_of(extra.at[i]), RELATION_AT_LEAST, dim_of(0), "its output_padding");
        if (sizes.count)
            crop_to(&window, i, full, sizes.at[i], mode);
        else if (mode != PAD_AS_GIVEN)
            crop_to(&window, i, full,
                    mode == PAD_VALID ? full : dim_times(in, window.strides.at[i]), mode);
        window.pad_high.at[i] = dim_sub(window.pad_high.at[i], dim_of(extra.at[i]));
    }
    Value *bias = arg_optional(n, "bias");
    return ir_conv_transpose(n->b, x, filter, bias, window, arg_int(n, "group", 1));
}

/* ---- Deformed, and windows put back ---- */

static Value *deform_conv(Node *n) {
    Value *x = arg_value(n, "x"), *filter = arg_value(n, "filter");
    Deformation by = {arg_value(n, "offset"), arg_optional(n, "mask"),
                      arg_int(n, "offset_group", 1)};
    int rank = value_rank(x);
    Window window;
    if (!node_check_rank(n, x, 3, 5) ||
        !read_window(n, rank - 2, filter_size(n, x, filter), &window))
        return node_skip(n);
    return with_bias(n, ir_deformed_conv(n->b, x, filter, by, &window, arg_int(n, "group", 1)));
}

/* x is [n, channels * cells, windows]. Where windows overlap they are summed. */
static Value *col2im(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Dims image = arg_dims(n, "image_shape"), windows = {0};
    int axes = image.count;
    Window window;
    if (!read_window(n, axes, arg_ints(n, "block_shape"), &window) || !node_check_rank(n, x, 3, 3))
        return node_skip(n);
    Ints perm = INTS(0, 1);
    for (int i = 0; i < axes; i++) {
        windows.at[windows.count++] = count_windows(b, &window, i, image.at[i]);
        perm.at[perm.count++] = 2 + axes + i;
        perm.at[perm.count++] = 2 + i;
    }
    if (!ir_require(b, value_dim(x, 2), RELATION_EQUAL, dims_product(windows),
                    "the number of blocks"))
        return ir_poison(b);
    Dims cells = dims_of(window.size);
    Dims front = DIMS(value_dim(x, 0), dim_div(value_dim(x, 1), dims_product(cells)));
    x = ir_transpose(b, ir_reshape(b, x, dims_join(front, dims_join(cells, windows))), perm);
    for (int i = 0; i < axes; i++) x = ir_overlap_add(b, x, 2 + i, &window, i, image.at[i]);
    return x;
}

const OnnxImporter onnx_conv_importers[] = {
    {"Col2Im(x, image_shape, block_shape)", 18, col2im},
    {"Conv(x, filter, bias)", 1, conv},
    {"ConvInteger(x, filter, x_zero_point, w_zero_point)", 10, conv_integer},
    {"ConvTranspose(x, filter, bias)", 1, conv_transpose},
    {"DeformConv(x, filter, offset, bias, mask)", 19, deform_conv},
    {"QLinearConv(x, x_scale, x_zero_point, filter, w_scale, w_zero_point, y_scale, y_zero_point, "
     "bias)",
     10, quantized_conv},
    {0},
};
