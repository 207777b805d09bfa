/* A conv of an enlarged image multiplies each pixel by each tap many times over. Here that is done
 * once, by a pointwise conv of the small image with a channel for each tap and output; the products
 * are then enlarged, shifted and added, an axis at a time.
 *
 * Terminates: the convs that it makes have no enlarged part. */
#include "passes/simplify/convs.h"

enum { LEAST_GROWTH = 3 /* times as many pixels */, MOST_TAPS = 3 };

/* Nearest-neighbour resizing: a gather of columns, then one of rows. */
typedef struct Enlarged {
    Value *image, *rows, *columns;
} Enlarged;

static const Op *gather_along(const Value *value, int axis) {
    const Op *op = value_op_if(value, "gather");
    return op && op_int(op, "axis") == axis && value_rank(op_operand(op, 1)) == 1 ? op : NULL;
}

static int64_t typical_pixels(const Value *image) {
    return dim_typical(dim_mul(value_dim(image, HEIGHT), value_dim(image, WIDTH)));
}

static Enlarged match_enlarged(const Value *value) {
    const Op *rows = gather_along(value, HEIGHT);
    const Op *columns = rows ? gather_along(op_operand(rows, 0), WIDTH) : NULL;
    if (!columns) return (Enlarged){0};
    Value *image = op_operand(columns, 0);
    if (typical_pixels(value) / LEAST_GROWTH < typical_pixels(image)) return (Enlarged){0};
    return (Enlarged){image, op_operand(rows, 1), op_operand(columns, 1)};
}

static bool applies(const PassContext *context, const Op *conv) {
    if (pass_target(context)->gpu_arch || !is_plain_conv(conv)) return false;
    Window w = op_window(conv);
    for (int axis = 0; axis < w.size.count; axis++)
        if (w.size.at[axis] > MOST_TAPS || w.strides.at[axis] != 1 ||
            !dim_proves_le(dim_of(0), w.pad_high.at[axis]))
            return false;
    return true;
}

static Value *channels_of(Builder *b, Value *x, Dim first, Dim count) {
    return ir_slice_axis(b, x, CHANNELS, first, 1, count);
}

/* Adds up the taps along `axis`, whose products are equal parts of the channels. If the conv has
 * padding, they end in a pixel of zeros, which stands for it. */
static Value *sum_taps(Builder *b, const Op *conv, Value *products, Value *indices, int axis) {
    Window w = op_window(conv);
    int spatial = axis - HEIGHT;
    if (op_has_padding(conv)) {
        DType dtype = value_dtype(indices);
        Dim zeros = dim_plus(value_dim(products, axis), -1);
        indices = ir_binary(b, "min", indices, ir_dim(b, dtype, dim_plus(zeros, -1)));
        indices = ir_pad(b, indices, ir_dim(b, dtype, zeros), DIMS(w.pad_low.at[spatial]),
                         DIMS(w.pad_high.at[spatial]));
    }
    Dim channels = dim_div(value_dim(products, CHANNELS), dim_of(w.size.at[spatial]));
    Value *sum = NULL;
    for (int64_t tap = 0; tap < w.size.at[spatial]; tap++) {
        Value *shifted = ir_slice_axis(b, indices, 0, dim_of(tap * w.dilations.at[spatial]), 1,
                                       value_dim(op_result(conv, 0), axis));
        Value *term = ir_gather(b, channels_of(b, products, dim_times(channels, tap), channels),
                                shifted, axis);
        sum = sum ? ir_add(b, sum, term) : term;
    }
    return sum;
}

static Value *conv_of_enlarged(Builder *b, const Op *conv, Enlarged part, Value *filter) {
    Dims shape = value_shape(filter), none = dims_repeat(IMAGE_RANK, dim_of(0));
    Dim channels = dim_mul(shape.at[0], dim_mul(shape.at[HEIGHT], shape.at[WIDTH]));
    filter = ir_transpose(b, filter, INTS(WIDTH, HEIGHT, 0, CHANNELS));
    filter = ir_reshape(b, filter, DIMS(channels, shape.at[CHANNELS], dim_of(1), dim_of(1)));
    Value *x = part.image;
    if (op_has_padding(conv))
        x = ir_pad(b, x, ir_scalar(b, F32, 0), none,
                   DIMS(dim_of(0), dim_of(0), dim_of(1), dim_of(1)));
    Value *lines = sum_taps(b, conv, pointwise_conv(b, x, filter, 1), part.columns, WIDTH);
    return sum_taps(b, conv, lines, part.rows, HEIGHT);
}

static Value *in_place_of(const Op *op, Value *y) {
    return value_is_poison(y) || type_equal(value_type(y), value_type(op_result(op, 0))) ? y : NULL;
}

/* Open sizes that are required to be equal may differ in form. Of two that are as simple, a sum
 * takes its first term's; if that is not the conv's either, the conv stays. */
static Value *sum_in_place_of(Builder *b, const Op *op, Value *x, Value *y) {
    return in_place_of(op, in_place_of(op, x) ? ir_add(b, x, y) : ir_add(b, y, x));
}

typedef VEC(Value *) Parts;

static Value *joined(Builder *b, Parts parts) {
    return parts.count == 1 ? parts.items[0]
                            : ir_concat(b, (Values){parts.items, parts.count}, CHANNELS);
}

/* The parts of a concat that are not enlarged keep one conv between them. */
static Value *conv_of_parts(PassContext *context, Builder *b, Op *op) {
    if (!applies(context, op)) return NULL;
    const Op *concat = value_op_if(op_operand(op, 0), "concat");
    if (concat && op_int(concat, "axis") != CHANNELS) return NULL;
    int count = concat ? op_operand_count(concat) : 1;
    bool any = false;
    for (int i = 0; i < count; i++)
        any |= match_enlarged(op_operand(concat ? concat : op, i)).image != NULL;
    if (!any) return NULL;

    pass_remark(context, op, "multiplies its input before that is enlarged");
    Parts rest = {0}, filters = {0};
    Value *sum = NULL;
    Dim first = dim_of(0);
    for (int i = 0; i < count; i++) {
        Value *part = op_operand(concat ? concat : op, i);
        Value *filter = channels_of(b, op_operand(op, 1), first, value_dim(part, CHANNELS));
        if (value_is_poison(filter)) return filter;
        first = dim_add(first, value_dim(part, CHANNELS));
        Enlarged enlarged = match_enlarged(part);
        if (!enlarged.image) {
            VEC_PUSH(pass_scratch(context), &rest, part);
            VEC_PUSH(pass_scratch(context), &filters, filter);
            continue;
        }
        Value *term = conv_of_enlarged(b, op, enlarged, filter);
        sum = sum ? ir_add(b, sum, term) : term;
    }
    if (!rest.count) return in_place_of(op, sum);
    Value *x = joined(b, rest);
    return sum_in_place_of(b, op, ir_conv(b, x, joined(b, filters), op_window(op), 1), sum);
}

/* ---- A level of a feature pyramid: the level above, enlarged, plus a widened lateral image ----
 */

/* `conv` is pointwise. It is multiplied by `gate`, if there is one, and perhaps added to that. */
typedef struct Lateral {
    const Op *conv;
    Value *gate; /* [1, channels, 1, 1] */
    bool has_shortcut;
} Lateral;

static Lateral match_gated(const Value *value) {
    const Op *mul = value_op_if(value, "mul");
    for (int side = 0; mul && side < 2; side++) {
        const Op *conv = value_op(op_operand(mul, side));
        Value *gate = op_operand(mul, 1 - side);
        if (!is_plain_pointwise_conv(conv)) continue;
        Dim one = dim_of(1), channels = value_dim(op_result(conv, 0), CHANNELS);
        if (dims_equal(value_shape(gate), DIMS(one, channels, one, one)))
            return (Lateral){conv, gate};
    }
    return (Lateral){0};
}

static Lateral match_lateral(const Value *value) {
    if (is_plain_pointwise_conv(value_op(value))) return (Lateral){value_op(value)};
    const Op *add = value_op_if(value, "add");
    for (int side = 0; add && side < 2; side++) {
        Lateral gated = match_gated(op_operand(add, side));
        if (gated.conv && gated.conv == value_op(op_operand(add, 1 - side)))
            return (Lateral){gated.conv, gated.gate, true};
    }
    return match_gated(value);
}

/* The filter that does the work of both on the narrow image. With a gate it is made in each run. */
static Value *filter_through(Builder *b, Value *filter, Lateral lateral) {
    Dims shape = value_shape(filter);
    Dim wide = shape.at[CHANNELS], narrow = value_dim(op_operand(lateral.conv, 1), CHANNELS);
    Value *first = ir_reshape(b, op_operand(lateral.conv, 1), DIMS(wide, narrow));
    first = ir_transpose(b, first, INTS(1, 0));
    if (lateral.gate) {
        Value *gate = ir_reshape(b, lateral.gate, DIMS(wide));
        first = ir_mul(b, first, lateral.has_shortcut ? ir_binary_number(b, "add", gate, 1) : gate);
    }
    Dims taps = DIMS(shape.at[HEIGHT], shape.at[WIDTH], shape.at[0]);
    Value *second = ir_transpose(b, filter, INTS(CHANNELS, HEIGHT, WIDTH, 0));
    Value *both = ir_matmul(b, first, ir_reshape(b, second, DIMS(wide, dims_product(taps))));
    return ir_transpose(b, ir_reshape(b, both, dims_join(DIMS(narrow), taps)), INTS(3, 0, 1, 2));
}

static Value *conv_of_level(PassContext *context, Builder *b, Op *op) {
    enum {
        LEAST_WIDENING = 4,
        PIXELS_PER_CHANNEL = 8 /* so that making the filter costs little */
    };
    const Op *add = value_op_if(op_operand(op, 0), "add");
    if (!add || !applies(context, op) || op_is_pointwise_conv(op)) return NULL;
    Value *level = op_result(add, 0), *filter = op_operand(op, 1);
    if (value_is_stretched(op_operand(add, 0), level) ||
        value_is_stretched(op_operand(add, 1), level))
        return NULL;
    int64_t wide = value_dim(filter, CHANNELS).constant;
    for (int side = 0; side < 2; side++) {
        Enlarged above = match_enlarged(op_operand(add, side));
        Lateral lateral = match_lateral(op_operand(add, 1 - side));
        if (!above.image || !lateral.conv || typical_pixels(level) < PIXELS_PER_CHANNEL * wide ||
            value_dim(op_operand(lateral.conv, 1), CHANNELS).constant * LEAST_WIDENING > wide)
            continue;
        pass_remark(context, op, "multiplies its input before that is widened or enlarged");
        Value *enlarged = conv_of_enlarged(b, op, above, filter);
        filter = filter_through(b, filter, lateral);
        return sum_in_place_of(
            b, op, ir_conv(b, op_operand(lateral.conv, 0), filter, op_window(op), 1), enlarged);
    }
    return NULL;
}

const Pass pass_conv_before_resize = {
    .name = "conv_before_resize",
    .help = "Does the multiplications of a conv before its input is enlarged",
    .rules =
        (const Rule[]){{"parts", "conv", conv_of_parts}, {"level", "conv", conv_of_level}, {0}},
};
