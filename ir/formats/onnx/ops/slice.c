/* Ops that cut an axis short, or pad it. */
#include "ir/formats/bounds.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/control.h"
#include "ir/ops/rearrange.h"

/* Without the argument `axes`, an op means the first `count`. */
static Ints axes_or_first(Node *n, const Value *x, int count) {
    if (arg_given(n, "axes")) return arg_axes(n, "axes", value_rank(x));
    return ints_range(0, count < value_rank(x) ? count : value_rank(x));
}

/* ---- Slicing ---- */

/* Exporters write "to the end" as the largest number of 32 or of 64 bits. */
static bool is_beyond(Dim index, Dim size) {
    return dim_is_constant(index) && (index.constant >= MAX_ELEMENTS || dim_proves_le(size, index));
}

/* `index`, counted from the end if it is negative, and clamped to [lowest, highest]. */
static Dim position(Dim index, Dim size, int64_t lowest, Dim highest) {
    if (is_beyond(index, size)) return highest;
    if (dim_is_constant(index) && index.constant < -MAX_ELEMENTS)
        return dim_min(dim_of(lowest), highest);
    Dim is_negative = dim_min(dim_max(dim_times(index, -1), dim_of(0)), dim_of(1));
    return dim_min(dim_max(dim_add(index, dim_mul(is_negative, size)), dim_of(lowest)), highest);
}

/* x[:1] and x[-1:] are written to be broadcast, which only a size known to be 1 can be. So an open
 * size of an input is required not to be 0 there. */
static bool takes_an_end(Builder *b, Dim start, Dim end, Dim size) {
    if (dim_is_constant(size) || dims_are_found(builder_program(b), DIMS(size))) return false;
    if (dim_is(start, 0)) return dim_is(end, 1);
    return (dim_is(start, -1) || dim_equal(dim_plus(start, 1), size)) &&
           (is_beyond(end, size) || dim_equal(end, size));
}

static Value *slice_known(Builder *b, Value *x, int axis, Dim start, Dim end, int64_t step) {
    Dim size = value_dim(x, axis), highest = dim_plus(size, step < 0 ? -1 : 0);
    if (step > 0 && takes_an_end(b, start, end, size)) return slice_at(b, x, axis, start);
    return slice_between(b, x, axis, position(start, size, 0, highest),
                         position(end, size, step < 0 ? -1 : 0, highest), step);
}

static Value *slice_at_run_time(Builder *b, Value *x, int axis, Bound start, Bound end,
                                int64_t step) {
    Dim size = value_dim(x, axis);
    Value *first = clamped_position(b, start, size, 0);
    if (step < 0) first = ir_binary(b, "min", first, ir_dim(b, I64, dim_plus(size, -1)));
    Value *last = clamped_position(b, end, size, step < 0 ? -1 : 0);
    return slice_span(b, x, axis, span_between(b, first, last, step), step);
}

/* A step that is longer than any axis takes one element, however long it is. */
static int64_t bounded_step(int64_t step) {
    if (step < 0) return step < -MAX_ELEMENTS ? -MAX_ELEMENTS : step;
    return step > MAX_ELEMENTS ? MAX_ELEMENTS : step;
}

static Value *slice(Node *n) {
    Value *x = arg_value(n, "x");
    Bounds starts = arg_bounds(n, "starts"), ends = arg_bounds(n, "ends");
    Ints axes = axes_or_first(n, x, starts.count);
    Ints steps = arg_given(n, "steps") ? arg_ints(n, "steps") : ints_repeat(axes.count, 1);
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(n->b);
    if (starts.count != axes.count || ends.count != axes.count || steps.count != axes.count)
        return node_error(n, "expected a start, an end and a step for each of %d axes", axes.count);

    for (int i = 0; i < axes.count && !value_is_poison(x); i++) {
        int axis = (int)axes.at[i];
        int64_t step = bounded_step(steps.at[i]);
        if (step == 0) return node_error(n, "its step is 0");
        x = starts.at[i].value || ends.at[i].value
                ? slice_at_run_time(n->b, x, axis, starts.at[i], ends.at[i], step)
                : slice_known(n->b, x, axis, starts.at[i].known, ends.at[i].known, step);
    }
    return x;
}

/* ---- Padding ---- */

/* What one end of an axis gains and loses; one of them is 0. */
typedef struct Margin {
    Dim added, removed;
} Margin;

static Margin margin_of(Builder *b, Bound amount) {
    if (!amount.value) {
        Dim added = dim_max(amount.known, dim_of(0));
        return (Margin){added, dim_sub(added, amount.known)};
    }
    Value *added = ir_binary_number(b, "max", amount.value, 0);
    Dim gain = ir_bind_size(b, added);
    return (Margin){gain, ir_bind_size(b, ir_sub(b, added, amount.value))};
}

static Value *cropped(Builder *b, Value *x, int axis, Margin low, Margin high) {
    Dim size = dim_sub(value_shape(x).at[axis], dim_add(low.removed, high.removed));
    return ir_slice_axis(b, x, axis, low.removed, 1, size);
}

/* `margins` holds the low ones of all the axes, and then the high ones. */
static Value *filled(Builder *b, Value *x, Value *fill, Ints axes, const Margin *margins) {
    Dims low = dims_repeat(value_rank(x), dim_of(0)), high = low;
    for (int i = 0; i < axes.count; i++) {
        low.at[axes.at[i]] = margins[i].added;
        high.at[axes.at[i]] = margins[axes.count + i].added;
    }
    x = ir_pad(b, x, fill, low, high);
    for (int i = 0; i < axes.count; i++)
        x = cropped(b, x, (int)axes.at[i], margins[i], margins[axes.count + i]);
    return x;
}

static Value *pad(Node *n) {
    static const Border borders[] = {BORDER_WRAP, BORDER_BOUNCE, BORDER_EDGE};
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *fill = arg_scalar(n, "value", value_dtype(x), 0);
    int mode = arg_choice(n, "mode", "constant|wrap|reflect|edge");
    Ints axes = axes_or_first(n, x, MAX_RANK);
    Bounds pads = arg_bounds(n, "pads");
    if (pads.count != 2 * axes.count)
        return node_error(n, "expected %d pads, found %d", 2 * axes.count, pads.count);
    if (axes.count && !node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);

    Margin margins[COUNT_OF(pads.at)] = {0};
    for (int i = 0; i < pads.count; i++) margins[i] = margin_of(b, pads.at[i]);
    if (mode == 0) return filled(b, x, fill, axes, margins);
    for (int i = 0; i < axes.count; i++) {
        Margin low = margins[i], high = margins[axes.count + i];
        x = cropped(b, x, (int)axes.at[i], low, high);
        x = ir_extend(b, x, (int)axes.at[i], borders[mode - 1], low.added, high.added);
    }
    return x;
}

/* An odd element is added, or removed, at the high end. */
static Value *center_crop_pad(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Ints axes = axes_or_first(n, x, MAX_RANK);
    Dims sizes = arg_sizes(n, "shape");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);
    if (sizes.count != axes.count)
        return node_error(n, "expected %d sizes, found %d", axes.count, sizes.count);

    Dims low = dims_repeat(value_rank(x), dim_of(0)), high = low, starts = low;
    Dims shape = value_shape(x);
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.at[i];
        Dim lack = dim_sub(sizes.at[i], shape.at[axis]), added = dim_max(lack, dim_of(0));
        low.at[axis] = dim_div(added, dim_of(2));
        high.at[axis] = dim_sub(added, low.at[axis]);
        starts.at[axis] = dim_div(dim_sub(added, lack), dim_of(2));
        shape.at[axis] = sizes.at[i];
    }
    x = ir_pad(b, x, ir_scalar(b, value_dtype(x), 0), low, high);
    return ir_slice(b, x, starts, (Ints){0}, shape);
}

const OnnxImporter onnx_slice_importers[] = {
    {"CenterCropPad(x, shape)", 18, center_crop_pad},
    {"Pad(x, pads, value, axes)", 1, pad},
    {"Slice(x, starts, ends, axes, steps)", 1, slice},
    {0},
};
