/* Average and adaptive pooling. */
#include <math.h>

#include "ir/ops/composites.h"
#include "ir/ops/gradients.h"

/* first + i * step, for i in [0, count). */
static Value *progression(Builder *b, Dim first, Dim step, Dim count) {
    Value *index = ir_iota(b, DIMS(count), 0);
    index = ir_mul(b, index, ir_dim(b, I64, step));
    return ir_add(b, index, ir_dim(b, I64, first));
}

static Value *divided_by(Builder *b, Value *sum, Value *count) {
    Value *cells = ir_cast(b, count, value_dtype(sum));
    return ir_mul(b, sum, ir_op(b, "reciprocal", VALUES(cells), NO_ATTRS));
}

/* ---- avg_pool ---- */

/* For each output along spatial axis `i`: how many of its window's cells lie before `bound`. */
static Value *cells_before(Builder *b, const Window *window, int i, Dim outputs, Dim bound) {
    int64_t dilation = window->dilations.at[i];
    Dim first = dim_plus(dim_add(bound, window->pad_low.at[i]), dilation - 1);
    Value *room = progression(b, first, dim_of(-window->strides.at[i]), outputs);
    Value *cells = ir_div(b, room, ir_integer(b, I64, dilation));
    cells = ir_binary_number(b, "max", cells, 0);
    return ir_binary_number(b, "min", cells, (double)window->size.at[i]);
}

static Dim counted_padding(const Op *op, const char *attr, int i) {
    Dims list = op_dims(op, attr);
    return list.count ? list.at[i] : dim_of(0);
}

/* How many cells count along spatial axis `i`, for each output; NULL if all of them always do. */
static Value *counted_cells(Builder *b, const Op *op, int i, const Value *sum) {
    Window window = op_window(op);
    int axis = window_first_axis(&window) + i;
    Dim low = counted_padding(op, "counted_low", i), high = counted_padding(op, "counted_high", i);
    Dim outputs = value_dim(sum, axis), end = dim_add(value_dim(op_operand(op, 0), axis), high);
    Dim last_start =
        dim_sub(dim_times(dim_plus(outputs, -1), window.strides.at[i]), window.pad_low.at[i]);
    Dim last_cell = dim_plus(last_start, (window.size.at[i] - 1) * window.dilations.at[i]);
    if (dim_proves_le(window.pad_low.at[i], low) &&
        (dim_proves_le(window.pad_high.at[i], high) || dim_proves_lt(last_cell, end)))
        return NULL;
    Value *before_end = cells_before(b, &window, i, outputs, end);
    Value *before_start = cells_before(b, &window, i, outputs, dim_times(low, -1));
    return ir_align(b, ir_sub(b, before_end, before_start), axis, value_rank(sum));
}

static bool expect_per_axis(Builder *b, const Op *op, const char *attr, int count) {
    int found = op_dims(op, attr).count;
    return !found || expect_length(b, op, attr, found, count);
}

static void avg_pool(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    int count = value_rank(x) - 2;
    if (!expect_float(b, op, x) || !expect_window(b, op) ||
        !expect_per_axis(b, op, "counted_low", count) ||
        !expect_per_axis(b, op, "counted_high", count))
        return;
    Window window = op_window(op);
    Value *sum = ir_window(b, "window_sum", at_least_f32(b, x), window);

    Value *varying = NULL;
    double fixed = 1;
    for (int i = 0; i < count; i++) {
        Value *cells = counted_cells(b, op, i, sum);
        if (cells)
            varying = varying ? ir_mul(b, varying, cells) : cells;
        else
            fixed *= (double)window.size.at[i];
    }
    Value *mean = varying ? divided_by(b, sum, ir_binary_number(b, "mul", varying, fixed))
                          : ir_binary_number(b, "mul", sum, 1 / fixed);
    results[0] = ir_cast(b, mean, value_dtype(x));
}

/* ---- Adaptive pooling. It is separable, so each axis takes the cheapest way open to it. ---- */

static Value *pool_whole_axes(Builder *b, Value *x, Dims shape, bool average) {
    Ints axes = {0};
    for (int axis = 0; axis < shape.count; axis++)
        if (dim_is(shape.at[axis], 1) && !dim_is(value_dim(x, axis), 1))
            axes.at[axes.count++] = axis;
    if (!axes.count) return x;
    return average ? ir_op(b, "reduce_mean", VALUES(x), ATTRS(attr_ints("axes", axes)))
                   : ir_extreme(b, "reduce_max", x, axes, TIES_FIRST);
}

static Value *pool_even_axes(Builder *b, Value *x, Dims shape, bool average) {
    Window window = {0};
    bool any = false;
    for (int axis = 2; axis < shape.count; axis++) {
        Dim in = value_dim(x, axis), out = shape.at[axis];
        bool even = dim_is_constant(in) && dim_is_constant(out) && out.constant > 0 &&
                    in.constant % out.constant == 0 && in.constant > 0;
        window.size.at[window.size.count++] = even ? in.constant / out.constant : 1;
        any |= even && in.constant > out.constant;
    }
    if (!any) return x;
    window.strides = window.size;
    return average ? ir_avg_pool(b, x, window, (Dims){0}, (Dims){0})
                   : ir_window(b, "window_max", x, window);
}

/* The cells of an axis's windows, [out, longest]. A short window repeats its last cell. */
typedef struct Windows {
    Value *cells, *is_inside, *count;
} Windows;

static Windows adaptive_windows(Builder *b, Dim in, Dim out) {
    Dim longest = dim_min(dim_plus(dim_ceil_div(in, out), 1), in);
    Value *divisor = ir_dim(b, I64, out);
    Value *start = ir_div(b, progression(b, dim_of(0), in, out), divisor);
    Value *last = ir_div(b, progression(b, dim_plus(in, -1), in, out), divisor);
    Value *cells = ir_iota(b, DIMS(dim_of(1), longest), 1);
    cells = ir_add(b, cells, ir_align(b, start, 0, 2));
    Value *limit = ir_align(b, last, 0, 2), *is_inside = ir_binary(b, "le", cells, limit);
    Value *count = plus(b, ir_sub(b, last, start), 1);
    return (Windows){ir_binary(b, "min", cells, limit), is_inside, count};
}

/* Gathers each window into an axis as long as the longest, and reduces over that. */
static Value *pool_uneven_axis(Builder *b, Value *x, int axis, Dim out, bool average) {
    Dims shape = value_shape(x);
    Windows w = adaptive_windows(b, shape.at[axis], out);
    Value *windows = ir_gather(b, x, w.cells, axis);
    Value *inside = ir_align(b, w.is_inside, axis, shape.count + 1);
    windows = ir_select(b, inside, windows, number_like(b, x, average ? 0 : -INFINITY));
    shape.at[axis] = out;
    Value *y = average ? ir_reduce(b, "reduce_sum", windows, INTS(axis + 1))
                       : ir_extreme(b, "reduce_max", windows, INTS(axis + 1), TIES_FIRST);
    y = ir_reshape(b, y, shape);
    return average ? divided_by(b, y, ir_align(b, w.count, axis, shape.count)) : y;
}

static Value *adaptive_pool(Builder *b, const Op *op, Value *x, bool average) {
    Dims sizes = op_dims(op, "sizes");
    int first = value_rank(x) - sizes.count;
    if (first < 0)
        return ir_error(b, "%s: expected at least %d axes, found %s", op_name(op), sizes.count,
                        ir_type_name(b, x));
    Dims shape = dims_join(dims_slice(value_shape(x), 0, first), sizes);
    for (int axis = first; axis < shape.count; axis++)
        if (!ir_require(b, shape.at[axis], RELATION_AT_LEAST, dim_of(1),
                        "%s: the new size of axis %d", op_name(op), axis) ||
            !ir_require(b, value_dim(x, axis), RELATION_AT_LEAST, dim_of(1),
                        "%s: the size of axis %d", op_name(op), axis))
            return ir_poison(b);

    x = pool_even_axes(b, pool_whole_axes(b, x, shape, average), shape, average);
    for (int axis = first; axis < shape.count && !value_is_poison(x); axis++)
        if (!dim_equal(value_dim(x, axis), shape.at[axis]))
            x = pool_uneven_axis(b, x, axis, shape.at[axis], average);
    return x;
}

static void adaptive_avg_pool(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    if (expect_float(b, op, x))
        results[0] = ir_cast(b, adaptive_pool(b, op, at_least_f32(b, x), true), value_dtype(x));
}

static void adaptive_max_pool(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    if (expect_number(b, op, x)) results[0] = adaptive_pool(b, op, x, false);
}

/* The gradient of x, whose axes after `axis` are pooled already. Taking the last axis first sends
 * it to the first of equal maxima in row-major order, as Paddle does. */
static Value *through_maxima(Builder *b, Value *x, Value *dy, int axis) {
    if (axis < 0 || value_is_poison(x)) return dy;
    Dim in = value_dim(x, axis), out = value_dim(dy, axis);
    if (dim_equal(in, out)) return through_maxima(b, x, dy, axis - 1);
    Value *pooled = through_maxima(b, pool_uneven_axis(b, x, axis, out, false), dy, axis - 1);
    Value *cells = adaptive_windows(b, in, out).cells, *windows = ir_gather(b, x, cells, axis);
    Value *first = ir_op(b, "arg_max", VALUES(windows), ATTRS(attr_int("axis", axis + 1)));
    Value *wins = ir_binary(b, "eq", ir_iota(b, value_shape(windows), axis + 1), first);
    return ir_gather_grad(b, only_where(b, ir_reshape(b, pooled, value_shape(first)), wins), cells,
                          axis, in);
}

static void adaptive_max_pool_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = through_maxima(b, op_operand(op, 0), g->dy[0], value_rank(g->dy[0]) - 1);
}

static const AttrDef avg_pool_attrs[] = {{"size", ATTR_INTS},
                                         SLIDING_ATTRS,
                                         {"counted_low", ATTR_DIMS, ATTR_DEFAULTED},
                                         {"counted_high", ATTR_DIMS, ATTR_DEFAULTED},
                                         {0}};
static const AttrDef adaptive_attrs[] = {{"sizes", ATTR_DIMS}, {0}};

const OpDef pool_ops[] = {
    {"avg_pool", "each window's sum over its cells in the input and the counted padding",
     .operands = 1, .attrs = avg_pool_attrs, .decompose = avg_pool},
    {"adaptive_avg_pool", "the means of the windows that give the last axes these sizes",
     .operands = 1, .attrs = adaptive_attrs, .decompose = adaptive_avg_pool},
    {"adaptive_max_pool", "the maxima of the windows that give the last axes these sizes",
     .operands = 1, .attrs = adaptive_attrs, .decompose = adaptive_max_pool,
     .grad = adaptive_max_pool_gradient},
    {0},
};

Value *ir_avg_pool(Builder *b, Value *x, Window window, Dims counted_low, Dims counted_high) {
    return sliding_op(b, "avg_pool", VALUES(x), window,
                      ATTRS(attr_ints("size", window.size), attr_dims("counted_low", counted_low),
                            attr_dims("counted_high", counted_high)));
}

Value *ir_adaptive_pool(Builder *b, const char *name, Value *x, Dims sizes) {
    return ir_op(b, name, VALUES(x), ATTRS(attr_dims("sizes", sizes)));
}
