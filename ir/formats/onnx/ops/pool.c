/* Pooling, and its inverse. */
#include "ir/formats/onnx/ops/sliding.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"
#include "ir/ops/composites.h"
#include "ir/ops/formulas.h"
#include "ir/ops/unfold.h"

/* With ceil_mode a last window may overhang the padding, unless it would start beyond the input.
 * This is the padding at the high end with which pgc counts as many. */
static Dim ceiling_padding(const Window *window, int i, Dim in) {
    int64_t stride = window->strides.at[i], span = window_span(window, i);
    Dim given = window->pad_high.at[i];
    Dim most = dim_min(dim_plus(given, stride - 1), dim_of(span - 1));
    Dim slack = dim_plus(dim_add(in, dim_add(window->pad_low.at[i], most)), -span);
    if (!dim_is_constant(slack) || slack.constant < 0) return most;
    return dim_max(dim_min(given, most), dim_plus(most, -(slack.constant % stride)));
}

/* `given` is the window before ceil_mode adds to its padding. */
typedef struct Pooling {
    Value *x;
    Window window, given;
} Pooling;

/* If `auto_pad` leaves several cells after the last window, ONNX Runtime crops the start, and
 * TensorFlow, from which it comes, does not. */
static bool windows_reach_the_end(Builder *b, const Pooling *p) {
    for (int i = 0; i < p->window.size.count; i++) {
        int64_t stride = p->window.strides.at[i];
        if (stride <= window_span(&p->window, i) + 1) continue;
        Dim in = value_dim(p->x, 2 + i), windows = dim_ceil_div(in, dim_of(stride));
        if (!ir_require(
                b, covered_size(&p->window, i, windows), RELATION_AT_LEAST, dim_plus(in, -1),
                "unsupported auto_pad that would crop: the cells of axis %d that windows cover",
                2 + i))
            return false;
    }
    return true;
}

static bool read_pooling(Node *n, Pooling *p) {
    p->x = arg_value(n, "x");
    if (!read_padded_window(n, p->x, arg_ints(n, "kernel_shape"), &p->given)) return false;
    p->window = p->given;
    AutoPad mode = arg_auto_pad(n);
    bool ceil_mode = arg_bool(n, "ceil_mode", false);
    if (mode == PAD_SAME_UPPER || mode == PAD_SAME_LOWER) return windows_reach_the_end(n->b, p);
    for (int i = 0; ceil_mode && i < p->window.size.count; i++)
        p->window.pad_high.at[i] = ceiling_padding(&p->given, i, value_dim(p->x, 2 + i));
    return true;
}

static bool has_dilated_overhang(const Pooling *p) {
    for (int i = 0; i < p->window.size.count; i++)
        if (p->window.dilations.at[i] > 1 &&
            !dim_proves_le(p->window.pad_high.at[i], p->given.pad_high.at[i]))
            return true;
    return false;
}

/* What overhangs the padding never counts in PyTorch and ONNX Runtime, but does in ONNX's
 * reference. PyTorch has no dilated windows, so for those nothing settles what a file means. */
static Value *average_pool(Node *n) {
    Pooling p;
    if (!read_pooling(n, &p)) return node_skip(n);
    if (!arg_bool(n, "count_include_pad", false)) {
        Dims none = dims_repeat(p.window.size.count, dim_of(0));
        return ir_avg_pool(n->b, p.x, p.window, none, none);
    }
    if (has_dilated_overhang(&p))
        return node_error(n,
                          "unsupported count_include_pad for a dilated window that ceil_mode lets "
                          "overhang, whose divisor differs between implementations of ONNX");
    return ir_avg_pool(n->b, p.x, p.window, p.given.pad_low, p.given.pad_high);
}

/* ---- Maxima, and where they lie ---- */

static Value *counting(Builder *b, Dims shape) {
    return ir_reshape(b, ir_iota(b, DIMS(dims_product(shape)), 0), shape);
}

/* For each of the maxima y, the first place in its plane of x that holds it, counted row-major. */
static Value *places_in_plane(Builder *b, const Pooling *p, Value *y) {
    const Window *window = &p->window;
    int axes = window->size.count;
    Ints cells = ints_range(1 + axes, 1 + (2 * axes));
    Value *places =
        ir_align(b, counting(b, dims_slice(value_shape(p->x), 2, 2 + axes)), 1, 2 + axes);
    places = ir_patches(b, places, window, (double)MAX_ELEMENTS);
    Value *seen = ir_patches(b, with_channels_last(b, p->x, window), window, 0);
    y = with_channels_last(b, y, window);
    y = ir_reshape(b, y, spliced_shape(y, 1 + axes, 1 + axes, dims_repeat(axes, dim_of(1))));
    Value *is_nan = ir_binary(b, "ne", seen, seen);
    Value *wins = ir_binary(b, "or", is_nan, ir_binary(b, "eq", seen, y));
    places = ir_select(b, wins, places, ir_integer(b, I64, MAX_ELEMENTS));
    places = drop_axes(b, ir_reduce(b, "reduce_min", places, cells), cells);
    return with_channels_as(b, places, window);
}

static Value *column_major(Builder *b, Value *place, Dims plane) {
    Value *turned = ir_integer(b, I64, 0);
    for (int i = plane.count; i-- > 0;) {
        Value *size = ir_dim(b, I64, plane.at[i]), *index = ir_binary(b, "rem", place, size);
        turned = ir_add(b, ir_mul(b, turned, size), index);
        place = ir_div(b, place, size);
    }
    return turned;
}

static Value *max_pool(Node *n) {
    Builder *b = n->b;
    Pooling p;
    if (!read_pooling(n, &p)) return node_skip(n);
    bool by_columns = arg_bool(n, "storage_order", false);
    Value *y = ir_window(b, "window_max", p.x, p.window);
    if (!onnx_wants(n, 1) || value_is_poison(y)) return y;

    Dims shape = value_shape(p.x), plane = dims_slice(shape, 2, shape.count);
    Value *place = places_in_plane(b, &p, y);
    if (by_columns) place = column_major(b, place, plane);
    Value *planes = ir_align(b, counting(b, dims_slice(shape, 0, 2)), 0, shape.count);
    Value *first = ir_mul(b, planes, ir_dim(b, I64, dims_product(plane)));
    return node_results(n, VALUES(y, ir_add(b, first, place)));
}

/* The indices count through the whole result. */
static Value *max_unpool(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "indices");
    Dims shape = arg_dims(n, "output_shape");
    int rank = value_rank(x);
    Window window;
    if (!read_window(n, rank - 2, arg_ints(n, "kernel_shape"), &window)) return node_skip(n);
    if (!shape.count) {
        shape = value_shape(x);
        for (int i = 0; i < rank - 2; i++)
            shape.at[2 + i] = dim_sub(covered_size(&window, i, shape.at[2 + i]),
                                      dim_add(window.pad_low.at[i], window.pad_high.at[i]));
    }
    if (shape.count != rank)
        return node_error(n, "expected %d sizes as its output_shape, found %d", rank, shape.count);
    Value *blank = ir_broadcast(b, number_like(b, x, 0), DIMS(dims_product(shape)));
    indices = flattened(b, indices);
    return ir_reshape(b, ir_scatter(b, "assign", blank, indices, flattened(b, x)), shape);
}

/* ---- Norms, and whole planes ---- */

static double arg_order(Node *n) {
    double p = arg_float(n, "p", 2);
    if (!(p > 0)) node_error(n, "expected a positive p, found %g", p);
    return p;
}

static Value *raised(Builder *b, Value *x, double p) {
    x = at_least_f32(b, x);
    if (p == 2) return ir_mul(b, x, x);
    x = ir_unary(b, "abs", x);
    return p == 1 ? x : ir_binary_number(b, "pow", x, p);
}

static Value *root(Builder *b, Value *sum, double p, DType dtype) {
    if (p == 2) return ir_cast(b, ir_unary(b, "sqrt", sum), dtype);
    return ir_cast(b, p == 1 ? sum : ir_binary_number(b, "pow", sum, 1 / p), dtype);
}

static Value *lp_pool(Node *n) {
    Pooling p;
    if (!read_pooling(n, &p)) return node_skip(n);
    double order = arg_order(n);
    Value *sum = ir_window(n->b, "window_sum", raised(n->b, p.x, order), p.window);
    return root(n->b, sum, order, value_dtype(p.x));
}

static Ints spatial_axes(Node *n, const Value *x) {
    return node_check_rank(n, x, 2, MAX_RANK) ? ints_range(2, value_rank(x)) : (Ints){0};
}

static Value *global_average_pool(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_op(n->b, "reduce_mean", VALUES(x), ATTRS(attr_ints("axes", spatial_axes(n, x))));
}

static Value *global_max_pool(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_extreme(n->b, "reduce_max", x, spatial_axes(n, x), TIES_FIRST);
}

static Value *global_lp_pool(Node *n) {
    Value *x = arg_value(n, "x");
    double order = arg_order(n);
    Value *sum = sum_over(n->b, raised(n->b, x, order), spatial_axes(n, x));
    return root(n->b, sum, order, value_dtype(x));
}

const OnnxImporter onnx_pool_importers[] = {
    {"AveragePool", 1, average_pool},
    {"GlobalAveragePool", 1, global_average_pool},
    {"GlobalLpPool", 1, global_lp_pool},
    {"GlobalMaxPool", 1, global_max_pool},
    {"LpPool", 1, lp_pool},
    {"MaxPool", 1, max_pool},
    {"MaxUnpool(x, indices, output_shape)", 9, max_unpool},
    {0},
};
