/* Convolution and pooling, over one to three spatial axes. */
#include <float.h>

#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/unfold.h"

enum { EXPLICIT, SAME, VALID };

/* An op's window attributes, as given. */
typedef struct Geometry {
    Value *x; /* with channels first */
    bool channels_last;
    int algorithm;
    Ints strides, dilations, paddings;
} Geometry;

static Geometry read_geometry(Node *n) {
    Geometry g = {.channels_last = arg_channels_last(n)};
    g.x = to_channels_first(n->b, arg_value(n, "x"), g.channels_last);
    g.algorithm = arg_choice(n, "padding_algorithm", "EXPLICIT|SAME|VALID");
    g.strides = arg_ints(n, "strides");
    g.dilations = arg_ints(n, "dilations");
    g.paddings = arg_ints(n, "paddings");
    return g;
}

/* Makes `list` one positive number an axis. */
static bool check_list(Node *n, const char *name, Ints *list, int count) {
    if (list->count == 0) *list = ints_repeat(count, 1);
    bool ok = list->count == count;
    for (int i = 0; i < list->count; i++) ok &= list->at[i] > 0 && list->at[i] <= INT32_MAX;
    if (!ok)
        node_error(n, "expected %d positive numbers as its %s, found %s", count, name,
                   dims_string(n->arena, dims_of(*list)));
    return ok;
}

/* As much as gives ceil(in / stride) windows, the odd cell at the end. */
static void pad_same(Window *window, int i, Dim in) {
    window->dilations.at[i] = 1; /* Paddle forgets the dilation */
    Dim total = same_padding(window, i, in);
    window->pad_low.at[i] = dim_div(total, dim_of(2));
    window->pad_high.at[i] = dim_sub(total, window->pad_low.at[i]);
}

static bool make_window(Node *n, const Geometry *g, Ints size, Window *window) {
    if (!node_check_rank(n, g->x, 3, 5)) return false;
    int count = value_rank(g->x) - 2;
    Dims zeros = dims_repeat(count, dim_of(0));
    *window = (Window){size, g->strides, g->dilations, zeros, zeros};
    if (!check_list(n, "window size", &window->size, count) ||
        !check_list(n, "strides", &window->strides, count) ||
        !check_list(n, "dilations", &window->dilations, count))
        return false;
    for (int i = 0; i < count && g->algorithm == SAME; i++)
        pad_same(window, i, value_dim(g->x, 2 + i));
    if (g->algorithm != EXPLICIT || g->paddings.count == 0) return true;

    int each = g->paddings.count / count;
    if (g->paddings.count != count && g->paddings.count != 2 * count) {
        node_error(n, "expected %d or %d paddings, found %d", count, 2 * count, g->paddings.count);
        return false;
    }
    for (int i = 0, at = 0; i < count; i++, at += each) {
        window->pad_low.at[i] = dim_of(g->paddings.at[at]);
        window->pad_high.at[i] = dim_of(g->paddings.at[at + each - 1]);
    }
    return true;
}

/* ---- Convolution ---- */

static bool filter_window(Node *n, const Geometry *g, const Value *filter, Window *window) {
    Dims shape = value_shape(filter);
    if (shape.count != value_rank(g->x) || !dims_are_constant(shape)) {
        node_error(n, "expected a filter of fixed size and of the rank of %s, found %s",
                   ir_type_name(n->b, g->x), ir_type_name(n->b, filter));
        return false;
    }
    Ints size = {0};
    for (int axis = 2; axis < shape.count; axis++) size.at[size.count++] = shape.at[axis].constant;
    return make_window(n, g, size, window);
}

static Value *conv(Node *n) {
    Geometry g = read_geometry(n);
    Value *filter = arg_value(n, "filter");
    int64_t groups = arg_int(n, "groups", 1);
    Window window;
    if (!filter_window(n, &g, filter, &window)) return ir_poison(n->b);
    return from_channels_first(n->b, ir_conv(n->b, g.x, filter, window, groups), g.channels_last);
}

static Dim transposed_size(const Window *window, int i, Dim in) {
    Dim full = covered_size(window, i, in);
    return dim_sub(full, dim_add(window->pad_low.at[i], window->pad_high.at[i]));
}

static Value *conv_transpose(Node *n) {
    Builder *b = n->b;
    Geometry g = read_geometry(n);
    Value *filter = arg_value(n, "filter");
    int64_t groups = arg_int(n, "groups", 1);
    Dims sizes = arg_dims(n, "output_size"), extra = arg_dims(n, "output_padding");
    Window window;
    if (!filter_window(n, &g, filter, &window)) return ir_poison(b);
    int count = window.size.count;
    if ((sizes.count && sizes.count != count) || (extra.count && extra.count != count))
        return node_error(n, "expected %d items in output_size and output_padding", count);

    for (int i = 0; i < count; i++) {
        if (sizes.count)
            extra.at[i] = dim_sub(sizes.at[i], transposed_size(&window, i, value_dim(g.x, 2 + i)));
        if (!ir_require(b, extra.at[i], RELATION_AT_LEAST, dim_of(0),
                        "the output padding of axis %d", 2 + i))
            return ir_poison(b);
        window.pad_high.at[i] = dim_sub(window.pad_high.at[i], extra.at[i]);
    }
    Value *y = ir_conv_transpose(b, g.x, filter, NULL, window, groups);
    return from_channels_first(b, y, g.channels_last);
}

/* ---- Pooling ---- */

/* Paddle counts (in + padding - size + (ceil_mode ? stride - 1 : 0)) / stride + 1 windows, with
 * C's division: so a window that overhangs the input by less than a stride still counts. This is
 * the padding at the high end with which pgc counts as many. */
static Dim pool_padding(Builder *b, const Window *window, int i, Dim in, bool ceil_mode) {
    int64_t stride = window->strides.at[i];
    Dim high = window->pad_high.at[i], raised = dim_plus(high, ceil_mode ? stride - 1 : 0);
    Dim spare = dim_plus(dim_add(window->pad_low.at[i], raised), -window->size.at[i]);
    Dim slack = dim_add(in, spare);
    if (dim_is_constant(slack) && slack.constant > -stride) {
        Dim unused = dim_of(slack.constant % stride);
        return dim_max(high, dim_sub(raised, unused));
    }
    if (stride == 1 || dim_proves_le(dim_of(-1), spare)) return raised;
    ir_require(b, in, RELATION_AT_LEAST, dim_sub(dim_of(1 - stride), spare), "the size of axis %d",
               2 + i);
    return dim_add(raised, dim_max(dim_times(slack, -1), dim_of(0)));
}

static bool may_miss_input(const Window *window) {
    for (int i = 0; i < window->size.count; i++) {
        Dim widest = dim_max(window->pad_low.at[i], window->pad_high.at[i]);
        if (dim_proves_le(dim_of(window->size.at[i]), widest)) return true;
    }
    return false;
}

/* Past the cells that count, Paddle divides by a negative number of them. */
static void require_windows_start_inside(Builder *b, const Value *x, const Value *y,
                                         const Window *window, Dims counted) {
    for (int i = 0; i < counted.count && !value_is_poison(y); i++) {
        if (dim_proves_le(dim_plus(window->pad_high.at[i], -window->size.at[i]), counted.at[i]))
            continue;
        Dim last = dim_times(dim_plus(value_dim(y, 2 + i), -1), window->strides.at[i]);
        ir_require(b, dim_add(value_dim(x, 2 + i), counted.at[i]), RELATION_AT_LEAST,
                   dim_sub(last, window->pad_low.at[i]),
                   "unsupported average of a window beyond the input: the size of axis %d", 2 + i);
    }
}

static Value *sliding_pool(Node *n, const Geometry *g, Ints size, bool is_max) {
    Builder *b = n->b;
    Window window;
    if (!make_window(n, g, size, &window)) return ir_poison(b);
    for (int i = 0; i < window.size.count; i++)
        window.pad_high.at[i] =
            pool_padding(b, &window, i, value_dim(g->x, 2 + i), arg_bool(n, "ceil_mode", false));
    if (is_max) {
        /* Paddle starts from the lowest f32, which shows in a window of nothing but padding. */
        Value *y = ir_window(b, "window_max", g->x, window);
        return may_miss_input(&window) ? ir_binary_number(b, "max", y, -FLT_MAX) : y;
    }
    /* Where padding counts, Paddle takes the low amount for both ends. */
    Dims counted =
        arg_bool(n, "exclusive", true) ? dims_repeat(window.size.count, dim_of(0)) : window.pad_low;
    Value *y = ir_avg_pool(b, g->x, window, counted, counted);
    require_windows_start_inside(b, g->x, y, &window, counted);
    return y;
}

static Value *pool(Node *n) {
    Builder *b = n->b;
    Geometry g = read_geometry(n);
    bool is_max = arg_choice(n, "pooling_type", "max|avg") == 0;
    bool global = arg_bool(n, "global_pooling", false), adaptive = arg_bool(n, "adaptive", false);
    Dims size = arg_dims(n, "kernel_size");
    arg_given(n, "ceil_mode"); /* only sliding windows heed these */
    arg_given(n, "exclusive");
    if (!node_check_rank(n, g.x, 3, 5)) return ir_poison(b);
    int rank = value_rank(g.x);
    if (!global && size.count != rank - 2)
        return node_error(n, "expected a kernel size for %d axes, found %d", rank - 2, size.count);

    Value *y;
    if (global || (adaptive && dims_equal(size, dims_repeat(size.count, dim_of(1)))))
        y = is_max ? ir_extreme(b, "reduce_max", g.x, ints_range(2, rank), TIES_FIRST)
                   : ir_op(b, "reduce_mean", VALUES(g.x),
                           ATTRS(attr_ints("axes", ints_range(2, rank))));
    else if (adaptive)
        y = ir_adaptive_pool(b, is_max ? "adaptive_max_pool" : "adaptive_avg_pool", g.x, size);
    else
        y = sliding_pool(n, &g, arg_ints(n, "kernel_size"), is_max);
    return from_channels_first(b, y, g.channels_last);
}

/* Without the positions of the maxima. */
static Value *max_pool_with_index(Node *n) {
    if (arg_bool(n, "ceil_mode", false)) node_refuse(n, "unsupported attribute ceil_mode = 1");
    return pool(n);
}

const Importer window_importers[] = {
    {conv, NULL, "conv2d|depthwise_conv2d|conv3d(x: Input, filter: Filter) -> Output",
     "conv2d|depthwise_conv2d|conv3d(x, filter)"},
    {conv_transpose, NULL,
     "conv2d_transpose|depthwise_conv2d_transpose|conv3d_transpose(x: Input, filter: Filter) -> "
     "Output",
     "conv2d_transpose|depthwise_conv2d_transpose|conv3d_transpose(x, filter, output_size)"},
    {max_pool_with_index, NULL, "max_pool2d_with_index|max_pool3d_with_index(kernel_size: ksize)",
     "max_pool2d_with_index|max_pool3d_with_index"},
    {pool, NULL, "pool2d|pool3d(kernel_size: ksize)", "pool2d|pool3d(x, kernel_size)"},
    {0},
};
