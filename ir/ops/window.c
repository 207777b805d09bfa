/* Ops that slide a window over spatial axes: conv, and the sum and max of pooling. */
#include <inttypes.h>

#include "ir/core/winograd.h"
#include "ir/ops/families.h"
#include "ir/ops/unfold.h"

/* Far above any real window, and low enough that products of these cannot overflow. */
enum { LARGEST_STEP = 1 << 20 };

static Ints ones_if_empty(Ints list, int count) {
    return list.count ? list : ints_repeat(count, 1);
}

static Dims zeros_if_empty(Dims list, int count) {
    return list.count ? list : dims_repeat(count, dim_of(0));
}

Window op_window(const Op *op) {
    int count = value_rank(op_operand(op, 0)) - 2;
    Window window = {ones_if_empty(op_ints(op, "size"), count),
                     ones_if_empty(op_ints(op, "strides"), count),
                     ones_if_empty(op_ints(op, "dilations"), count),
                     zeros_if_empty(op_dims(op, "pad_low"), count),
                     zeros_if_empty(op_dims(op, "pad_high"), count),
                     op_bool(op, "channels_last")};
    const Value *filter = op_find_attr(op, "size") ? NULL : op_operand(op, 1);
    for (int i = 0; filter && i < count; i++) window.size.at[i] = value_dim(filter, 2 + i).constant;
    return window;
}

static bool expect_steps(Builder *b, const Op *op, const char *attr, Ints list, int count) {
    if (!expect_length(b, op, attr, list.count, count)) return false;
    for (int i = 0; i < count; i++) {
        if (list.at[i] >= 1 && list.at[i] <= LARGEST_STEP) continue;
        ir_error(b, "%s: expected '%s' in [1, %d], found %" PRId64, op_name(op), attr, LARGEST_STEP,
                 list.at[i]);
        return false;
    }
    return true;
}

bool expect_window_steps(Builder *b, const Op *op, const Window *w, int count) {
    return expect_steps(b, op, "size", w->size, count) &&
           expect_steps(b, op, "strides", w->strides, count) &&
           expect_steps(b, op, "dilations", w->dilations, count);
}

bool expect_window(Builder *b, const Op *op) {
    const Value *x = op_operand(op, 0);
    int count = value_rank(x) - 2;
    if (count < 1) {
        ir_error(b, "%s: expected batch, channel and spatial axes, found %s", op_name(op),
                 ir_type_name(b, x));
        return false;
    }
    Window w = op_window(op);
    return expect_number(b, op, x) && expect_window_steps(b, op, &w, count) &&
           expect_length(b, op, "pad_low", w.pad_low.count, count) &&
           expect_length(b, op, "pad_high", w.pad_high.count, count);
}

bool expect_filter(Builder *b, const Op *op) {
    const Value *x = op_operand(op, 0), *filter = op_operand(op, 1);
    int64_t groups = op_int(op, "groups");
    if (!expect_same_dtype(b, op, x, filter)) return false;
    if (value_rank(filter) != value_rank(x) || !dims_are_constant(value_shape(filter))) {
        ir_error(b, "%s: expected a filter of fixed size with the rank of %s, found %s",
                 op_name(op), ir_type_name(b, x), ir_type_name(b, filter));
        return false;
    }
    if (groups >= 1 && value_dim(filter, 0).constant % groups == 0) return true;
    ir_error(b, "%s: %" PRId64 " groups do not divide the first axis of the filter %s", op_name(op),
             groups, ir_type_name(b, filter));
    return false;
}

Dim count_windows(Builder *b, const Window *w, int axis, Dim size) {
    Dim padded = dim_add(size, dim_add(w->pad_low.at[axis], w->pad_high.at[axis]));
    int64_t span = window_span(w, axis);
    ir_require(b, padded, RELATION_AT_LEAST, dim_of(span - w->strides.at[axis]),
               "spatial axis %d, with its padding, is too short for the window", axis);
    return dim_plus(dim_div(dim_plus(padded, -span), dim_of(w->strides.at[axis])), 1);
}

Dim covered_size(const Window *w, int axis, Dim windows) {
    return dim_plus(dim_times(dim_plus(windows, -1), w->strides.at[axis]), window_span(w, axis));
}

Dim same_padding(const Window *w, int axis, Dim size) {
    Dim covered = covered_size(w, axis, dim_ceil_div(size, dim_of(w->strides.at[axis])));
    return dim_max(dim_sub(covered, size), dim_of(0));
}

static void infer_window(Builder *b, const Op *op, Type *results) {
    if (!expect_window(b, op)) return;
    const Value *x = op_operand(op, 0);
    Window w = op_window(op);
    results[0] = value_type(x);
    for (int i = 0; i < w.size.count; i++) {
        int axis = window_first_axis(&w) + i;
        ir_require(b, w.pad_low.at[i], RELATION_AT_LEAST, dim_of(0), "the padding of axis %d",
                   axis);
        results[0].shape.at[axis] = count_windows(b, &w, i, value_dim(x, axis));
    }
}

static void infer_conv(Builder *b, const Op *op, Type *results) {
    if (!expect_filter(b, op)) return;
    infer_window(b, op, results);
    if (!results[0].shape.count || !expect_precision(b, op)) return;
    check_winograd_conv(b, op);
    results[0].dtype = contraction_dtype(op);
    const Value *x = op_operand(op, 0), *filter = op_operand(op, 1);
    int channels = op_bool(op, "channels_last") ? value_rank(x) - 1 : 1;
    ir_require(b, value_dim(x, channels), RELATION_EQUAL,
               dim_times(value_dim(filter, 1), op_int(op, "groups")),
               "the input's channels must match the filter %s", ir_type_name(b, filter));
    results[0].shape.at[channels] = value_dim(filter, 0);
}

static const AttrDef pooling_attrs[] = {{"size", ATTR_INTS}, SLIDING_ATTRS, {0}};
static const AttrDef conv_attrs[] = {SLIDING_ATTRS,
                                     {"groups", ATTR_INT, ATTR_DEFAULTED, 1},
                                     {"precision", ATTR_STRING, ATTR_DEFAULTED},
                                     {"winograd", ATTR_INT, ATTR_ANNOTATION},
                                     {0}};

const OpDef window_ops[] = {
    {"window_sum", "the sum of each window", CLASS_WINDOW, SCALAR_ADD, 1, .attrs = pooling_attrs,
     .infer = infer_window, .grad = window_sum_grad},
    {"window_max", "the largest element of each window", CLASS_WINDOW, SCALAR_MAX, 1,
     .attrs = pooling_attrs, .infer = infer_window, .grad = window_max_grad},
    {"conv", "x correlated with a filter [out, in / groups, spatial...]", CLASS_CONTRACTION,
     .operands = 2, .attrs = conv_attrs, .infer = infer_conv, .grad = conv_grad},
    {0},
};

/* Lists that hold only their default are left empty, so that equal ops look equal. */
static Ints without_ones(Ints list) {
    return ints_equal(list, ints_repeat(list.count, 1)) ? (Ints){0} : list;
}

static Dims without_zeros(Dims list) {
    return dims_equal(list, dims_repeat(list.count, dim_of(0))) ? (Dims){0} : list;
}

Value *sliding_op(Builder *b, const char *name, Values operands, Window w, Attrs own) {
    Attr attrs[5 + MAX_OWN_ATTRS] = {attr_ints("strides", without_ones(w.strides)),
                                     attr_ints("dilations", without_ones(w.dilations)),
                                     attr_dims("pad_low", without_zeros(w.pad_low)),
                                     attr_dims("pad_high", without_zeros(w.pad_high)),
                                     attr_bool("channels_last", w.channels_last)};
    int count = COUNT_OF(attrs) - MAX_OWN_ATTRS;
    for (int i = 0; i < own.count; i++) attrs[count++] = own.at[i];
    return ir_op(b, name, operands, (Attrs){attrs, count});
}

Value *ir_window(Builder *b, const char *name, Value *x, Window window) {
    return sliding_op(b, name, VALUES(x), window, ATTRS(attr_ints("size", window.size)));
}

Value *ir_conv(Builder *b, Value *x, Value *filter, Window window, int64_t groups) {
    return sliding_op(b, "conv", VALUES(x, filter), window, ATTRS(attr_int("groups", groups)));
}
