/* Composite ops: each is a signature and a decomposition into simpler ops. Those without a
 * builder here are made with `ir_op`. Axes are never negative.
 *
 *   sigmoid softsign mish silu rsqrt square reciprocal sign (x)       relu(x; drop_nan = false)
 *   log1p expm1 sinh cosh asin acos asinh acosh atanh (x)             atan2(y, x)
 *   swish(x; beta = 1)                     leaky_relu(x; slope)       elu(x; alpha = 1)
 *   gelu(x; approximate = false)           softplus(x; beta = 1, threshold = 20)
 *   hard_sigmoid(x; slope, offset)         hard_swish(x; offset = 3, threshold = 6, scale = 6)
 *   prelu(x, slope)                        clip(x, low, high)         operands broadcast
 *   floor_div(x, y)                        mod(x, y)                  mod has y's sign
 *   softmax(x; axis)                       log_softmax(x; axis, precise = false)
 *   reduce_mean(x; axes)                   the axes stay, with size 1
 *   arg_max(x; axis), arg_min              the first of equals, as i64; the axis stays
 *   batch_norm(x, scale, bias, mean, variance; epsilon, axis)         with given statistics
 *   layer_norm(x, scale, bias; epsilon, axis)     over the axes from `axis` on, to which scale
 *                                                 and bias, which are optional, broadcast
 *   quantize(x, scale; top, ties_to_even = false)     dequantize(x, scale; top)     round_away(x)
 *                                                 the level `top` stands for the scale
 *   embedding(table, ids; padding_index = -1)     an id out of range fails the run
 */
#ifndef PGC_IR_OPS_COMPOSITES_H
#define PGC_IR_OPS_COMPOSITES_H

#include "ir/ops/primitives.h"

/* conv_transpose: the gradient of `conv` with respect to its input, plus `bias` ([out], or NULL).
 * The filter is [in, out / groups, spatial...], and channels come first. An output size is
 * (in - 1) * stride + dilation * (size - 1) + 1 - low - high; output padding is a smaller, even
 * negative, `pad_high`. */
Value *ir_conv_transpose(Builder *b, Value *x, Value *filter, Value *bias, Window window,
                         int64_t groups);

/* avg_pool: a window's sum over the number of its cells that lie inside the input extended by
 * `counted_low` and `counted_high`. Max pooling is `window_max`. Channels come first. */
Value *ir_avg_pool(Builder *b, Value *x, Window window, Dims counted_low, Dims counted_high);

/* adaptive_avg_pool, adaptive_max_pool: x's last axes get `sizes`. Window i of an axis is
 * [floor(i * in / out), ceil((i + 1) * in / out)). */
Value *ir_adaptive_pool(Builder *b, const char *name, Value *x, Dims sizes);

/* Where output element i of a resized axis lies in the input. The ratio, computed in f32, is
 * 1 / scale if a scale is given, else in / out. */
typedef enum Coordinates {
    COORDINATES_ASYMMETRIC, /* ratio * i */
    COORDINATES_HALF_PIXEL, /* ratio * (i + 0.5) - 0.5 */
    COORDINATES_CORNERS,    /* (in - 1) / (out - 1) * i, and 0 if out is 1 */
    COORDINATES_SYMMETRIC,  /* as half_pixel, but centred where the scale leaves a rest */
    COORDINATES_CENTRES,    /* ratio * (i + 0.5) */
    COORDINATES_REGION,     /* evenly between the ends of a second operand; see resize.h */
} Coordinates;

typedef struct Resize {
    int axis;
    Dim size;
    double scale; /* 0 if there is none */
    Coordinates coordinates;
    bool first_if_single; /* for a size of 1 the ratio is 0 */
    bool round;           /* for resize_nearest: add 0.5 before rounding down */
} Resize;

/* resize_nearest, resize_linear, resize_cubic: one axis at a time; the edges are repeated. */
Value *ir_resize(Builder *b, const char *name, Value *x, Resize resize);

#endif
