/* Chooses the direct ops (ir/ops/direct.h) for the convs of a training step, where they beat the
 * usual decompositions: those pack a filter anew in each step, multiply the padding, and interleave
 * the phases of a stride by copies. */
#include "passes/schedule/direct_convs.h"

enum {
    OPEN_BATCH = 16,     /* a batch that is left open in training is seldom 1 */
    FEWEST_IMAGES = 4,   /* that make a tile worth its loads */
    FEWEST_CHANNELS = 8, /* that are worth a vector */
    MOST_PIXELS = 512,   /* with more, packing the filter costs little, and so does the padding */
    FEW_PIXELS = 128,
    ENOUGH_TASKS = 8,
    TASK_CELLS = 8192, /* about so much of a filter's gradient is one task */
    TASK_CHANNELS = 128,
    FEWEST_PART_PIXELS = 32,
    SMALLEST_PART = 4096, /* elements read */
    LARGE = 1 << 28,
};

static int64_t at_most_large(int64_t n) { return n < LARGE ? n : LARGE; }

static int64_t expected(Dims pixels, int axis) {
    if (axis == 0 && !dim_is_constant(pixels.at[0])) return OPEN_BATCH;
    return dim_typical(pixels.at[axis]);
}

/* It stops at a number that no rule tells from larger ones. */
static int64_t pixel_count(Dims pixels) {
    int64_t count = 1;
    for (int axis = 0; axis < pixels.count; axis++)
        count = at_most_large(count * at_most_large(expected(pixels, axis)));
    return count;
}

static Dims pixels_of(const Window *window, const Value *x) {
    int first = window_first_axis(window);
    return dims_join(DIMS(value_dim(x, 0)),
                     dims_slice(value_shape(x), first, first + window->size.count));
}

/* False if no direct op can stand for it. */
static bool describe(const PassContext *context, const Op *op, const Value *x, const Value *y,
                     DirectConv *conv) {
    Window window = op_window(op);
    Dim in = value_dim(x, window_channel_axis(&window)),
        out = value_dim(y, window_channel_axis(&window));
    int64_t groups = op_int(op, "groups");
    if (pass_target(context)->gpu_arch || (value_dtype(x) != F32 && value_dtype(x) != F64) ||
        !dim_is_constant(in) || !dim_is_constant(out) || window.size.count > MOST_DIRECT_AXES ||
        value_is_invariant(op_operand(op, 1)) || is_packed(op_operand(op, 1)))
        return false;
    *conv = (DirectConv){.window = window,
                         pixels_of(&window, x),
                         pixels_of(&window, y),
                         in.constant,
                         out.constant,
                         groups > 1,
                         ints_repeat(window.size.count + 1, 1)};
    return (groups == 1 || (conv->in == groups && conv->out == groups)) && conv->in > 0 &&
           conv->out >= FEWEST_CHANNELS && direct_taps(conv) <= MOST_DIRECT_TAPS &&
           pixel_count(conv->x) > 0 && pixel_count(conv->y) > 0;
}

static bool is_strided(const DirectConv *conv) {
    return !ints_equal(conv->window.strides, ints_repeat(conv->window.size.count, 1));
}

static bool is_pointwise(const DirectConv *conv) {
    return direct_taps(conv) == 1 && !is_strided(conv) && dims_equal(conv->x, conv->y);
}

static bool fills_tiles(const DirectConv *conv) {
    return (is_pointwise(conv) || expected(conv->x, 0) >= FEWEST_IMAGES) &&
           conv->in >= FEWEST_CHANNELS;
}

static bool is_small(const DirectConv *conv) {
    return !conv->depthwise && pixel_count(conv->y) <= MOST_PIXELS;
}

static Value *rewrite_conv(PassContext *context, Builder *b, Op *op) {
    Value *x = op_operand(op, 0);
    DirectConv conv;
    if (!describe(context, op, x, op_result(op, 0), &conv) ||
        contraction_precision(op) != PRECISION_FP32 || !fills_tiles(&conv) || !is_small(&conv))
        return NULL;
    conv.gives = DIRECT_Y;
    return ir_direct(b, conv, x, op_operand(op, 1));
}

static Value *rewrite_input_grad(PassContext *context, Builder *b, Op *op) {
    Value *dy = op_operand(op, 0), *filter = op_operand(op, 1);
    DirectConv conv;
    if (!describe(context, op, op_result(op, 0), dy, &conv)) return NULL;
    if (!(is_strided(&conv) || is_small(&conv)) || !(conv.depthwise || fills_tiles(&conv)))
        return NULL;
    conv.gives = DIRECT_X;
    if (conv.depthwise) {
        filter = ir_reshape(b, filter, DIMS(dim_of(conv.in), dim_of(direct_taps(&conv))));
        filter = ir_transpose(b, filter, INTS(1, 0));
        filter = ir_reshape(b, filter, direct_shape(&conv, DIRECT_FILTER));
    }
    Value *dx = ir_direct(b, conv, dy, filter);
    Value *bias = op_operand(op, 2);
    return bias ? ir_add(b, dx, ir_align(b, bias, 1, value_rank(dx))) : dx;
}

/* Parts give a small filter tasks for every thread, and let the tasks of one part find its pixels
 * in L2. Their sums must stay small beside those pixels. */
static void choose_parts(const Target *target, DirectConv *conv, int element_bytes) {
    int64_t cells = at_most_large(dims_product(direct_shape(conv, DIRECT_FILTER)).constant);
    int64_t tasks = conv->depthwise ? conv->in / TASK_CHANNELS : cells / TASK_CELLS;
    int64_t read = pixel_count(conv->x) * at_most_large(conv->in) +
                   pixel_count(conv->y) * at_most_large(conv->out);
    for (int64_t parts = 1, axis = 0; parts < MOST_DIRECT_PARTS; parts *= 2) {
        bool is_enough = parts * (tasks < 1 ? 1 : tasks) >= ENOUGH_TASKS &&
                         read * element_bytes / parts <= target->l2_bytes / 2;
        if (is_enough || read / (2 * parts) < SMALLEST_PART || 2 * parts * cells > read / 3 ||
            pixel_count(conv->y) / (2 * parts) < FEWEST_PART_PIXELS)
            return;
        if (axis == 0 && 2 * conv->parts.at[0] > expected(conv->y, 0)) axis++;
        if (2 * conv->parts.at[axis] > expected(conv->y, (int)axis)) return;
        conv->parts.at[axis] *= 2;
    }
}

static Value *rewrite_filter_grad(PassContext *context, Builder *b, Op *op) {
    Value *x = op_operand(op, 0), *dy = op_operand(op, 1);
    DirectConv conv;
    if (!describe(context, op, x, dy, &conv)) return NULL;
    conv.gives = DIRECT_FILTER;
    choose_parts(pass_target(context), &conv, dtype_size(value_dtype(x)));
    Value *sums = ir_direct(b, conv, x, dy);
    Dim parts = dim_of(direct_part_count(&conv));
    Dims shape = value_shape(op_result(op, 0));
    if (!dim_is(parts, 1)) {
        sums = ir_reshape(b, sums, DIMS(parts, dims_product(shape)));
        sums = ir_reduce(b, "reduce_sum", sums, INTS(0));
    } else if (!conv.depthwise) {
        return sums;
    }
    if (conv.depthwise) {
        sums = ir_reshape(b, sums, DIMS(dim_of(direct_taps(&conv)), dim_of(conv.in)));
        sums = ir_transpose(b, sums, INTS(1, 0));
    }
    return ir_reshape(b, sums, shape);
}

const Pass pass_direct_convs = {
    .name = "direct_convs",
    .help = "Computes convs whose filters change, and their gradients, without packing or padding",
    .rules = (const Rule[]){{"conv", "conv", rewrite_conv},
                            {"input_grad", "conv_transpose", rewrite_input_grad},
                            {"filter_grad", "conv_filter_grad", rewrite_filter_grad},
                            {0}},
};

/* ---- Tiles ---- */

/* The rows are images, which mostly come in powers of two, or the channels of a filter's gradient.
 */
Schedule schedule_direct(const Target *target, const Op *op, int64_t lanes) {
    DirectConv conv = op_direct(op);
    if (conv.depthwise) return (Schedule){1, lanes};
    int64_t all = ((conv.gives == DIRECT_X ? conv.in : conv.out) + lanes - 1) / lanes;
    int64_t widest = target->vector_registers >= 32 && conv.gives == DIRECT_FILTER ? 4 : 3;
    int64_t vectors = all < widest ? all : widest;
    /* Narrower panels are taken if they are all whole, and are still wide or else very few. */
    if (all % vectors && all % (vectors - 1) == 0 && (vectors > 3 || all == 4)) vectors--;
    /* An update of few pixels waits for memory, where fewer columns leave room for longer runs. */
    if (conv.gives == DIRECT_FILTER && vectors == 4 && pixel_count(conv.y) <= FEW_PIXELS)
        vectors = 2;
    int64_t rows = (target->vector_registers - vectors - (target->has_fma ? 1 : 2)) / vectors;
    if (rows > 8) rows = 8;
    if (conv.gives != DIRECT_FILTER && !is_pointwise(&conv)) {
        int64_t images = expected(conv.x, 0), tiles = (images + rows - 1) / rows;
        if (images) rows = (images + tiles - 1) / tiles;
    }
    int64_t cells = conv.in * conv.out * direct_taps(&conv);
    return (Schedule){rows, vectors * lanes,
                      .prefetch = cells * (target->vector_bytes / lanes) > target->l2_bytes / 8};
}
