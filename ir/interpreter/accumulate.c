/* Reductions, windows and contractions. Each gathers its totals in a tensor of Numbers, which is
 * rounded into the result at the end. */
#include <math.h>
#include <string.h>

#include "ir/core/kernel.h"
#include "ir/interpreter/evaluate.h"
#include "ir/ops/direct.h"

/* ---- Totals ---- */

static bool start_totals(const Evaluation *e, Scalar function, Tensor *totals) {
    *totals = (Tensor){number_dtype(e->result->dtype), e->result->shape, NULL};
    if (!evaluation_allocate(e, e->scratch, totals)) return false;
    /* As an integer, an infinity saturates to the type's own limit. */
    Number storage;
    Tensor identity = {.dtype = e->result->dtype, .data = &storage};
    tensor_set_float(&identity, 0,
                     function == SCALAR_MAX   ? -INFINITY
                     : function == SCALAR_MIN ? INFINITY
                     : function == SCALAR_MUL ? 1
                                              : 0);
    fill_tensor(totals, &identity);
    return true;
}

/* total = function(total, x), over a nest of the two. */
static void combine(Scalar function, Tensor *totals, const Tensor *x, Nest nest) {
    Number row[ROW_LIMIT], *total = totals->data;
    while (nest_next(&nest)) {
        row_load(row, x, &nest, 1);
        row_binary(function, x->dtype, total + nest.at[0], nest.step[0], row, nest.length);
    }
}

/* total += x * y, over a nest of three tensors of Numbers. */
static void multiply_add(Tensor *totals, const Tensor *xs, const Tensor *ys, Nest nest) {
    while (nest_next(&nest)) {
        Number *total = (Number *)totals->data + nest.at[0];
        const Number *x = (const Number *)xs->data + nest.at[1];
        const Number *y = (const Number *)ys->data + nest.at[2];
        int64_t t = nest.step[0], u = nest.step[1], v = nest.step[2], length = nest.length;
        if (totals->dtype == F64) {
            for (int64_t i = 0; i < length; i++) total[i * t].real += x[i * u].real * y[i * v].real;
            continue;
        }
        for (int64_t i = 0; i < length; i++) {
            uint64_t product = (uint64_t)x[i * u].integer * (uint64_t)y[i * v].integer;
            total[i * t].integer = (int64_t)((uint64_t)total[i * t].integer + product);
        }
    }
}

/* Stores `shape` with its axes in `order`, outermost first. */
static Layout layout_in_order(Ints shape, Ints order) {
    Ints stored = {.count = shape.count};
    for (int i = 0; i < order.count; i++) stored.at[i] = shape.at[order.at[i]];
    Layout dense = layout_dense(stored), layout = {0};
    for (int i = 0; i < order.count; i++) layout.strides[order.at[i]] = dense.strides[i];
    return layout;
}

static double round_to_tf32(double x) {
    float single = (float)x;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    bits = (bits + (1U << (TF32_DROPPED_BITS - 1))) >> TF32_DROPPED_BITS << TF32_DROPPED_BITS;
    memcpy(&single, &bits, sizeof bits);
    return isnan(x) ? x : single;
}

/* A copy of a contraction's operand as Numbers, which lie as `layout` says. */
static bool widen(const Evaluation *e, const Tensor *x, Layout layout, Tensor *wide) {
    *wide = (Tensor){number_dtype(x->dtype), x->shape, NULL};
    if (!evaluation_allocate(e, e->scratch, wide)) return false;
    copy_elements(wide, x, nest_over(x->shape, LAYOUTS(layout, layout_dense(x->shape))));
    if (contraction_precision(e->op) != PRECISION_TF32) return true;
    Number *numbers = wide->data;
    for (int64_t i = 0, count = tensor_count(wide); i < count; i++)
        numbers[i].real = round_to_tf32(numbers[i].real);
    return true;
}

/* ---- Sliding ---- */

/* One cell of a window at a time, with the box of outputs for which it lies inside the input. */
typedef struct Taps {
    Window window;
    Ints pad_low, input, output; /* the last two are whole shapes */
    Ints cell;
} Taps;

static Taps first_tap(const Evaluation *e) {
    Window window = op_window(e->op);
    return (Taps){window, evaluate_dims(e, window.pad_low), e->operands[0].shape, e->result->shape,
                  ints_repeat(window.size.count, 0)};
}

static bool next_tap(Taps *taps) {
    for (int i = 0; i < taps->cell.count; i++) {
        if (++taps->cell.at[i] < taps->window.size.at[i]) return true;
        taps->cell.at[i] = 0;
    }
    return false;
}

/* Returns the box's shape, and makes the two layouts step over it. */
static Ints tap_box(const Taps *taps, Layout *output, Layout *input) {
    Ints box = taps->output;
    for (int i = 0; i < taps->cell.count; i++) {
        int axis = window_first_axis(&taps->window) + i;
        int64_t stride = taps->window.strides.at[i];
        /* Output o reads input o * stride + shift. */
        int64_t shift = taps->cell.at[i] * taps->window.dilations.at[i] - taps->pad_low.at[i];
        int64_t room = taps->input.at[axis] - shift;
        int64_t first = shift < 0 ? (-shift - 1) / stride + 1 : 0;
        int64_t end = room > 0 ? (room - 1) / stride + 1 : 0;
        if (end > box.at[axis]) end = box.at[axis];
        if (end <= first) return ints_repeat(box.count, 0);
        box.at[axis] = end - first;
        output->offset += first * output->strides[axis];
        input->offset += (first * stride + shift) * input->strides[axis];
        if (box.at[axis] > 1) input->strides[axis] *= stride;
    }
    return box;
}

/* ---- The ops ---- */

bool evaluate_reduce(const Evaluation *e) {
    Scalar function = op_def(e->op)->scalar;
    const Tensor *x = &e->operands[0];
    Tensor totals;
    if (!start_totals(e, function, &totals)) return false;
    Layout spread = layout_broadcast(totals.shape, x->shape.count);
    combine(function, &totals, x, nest_over(x->shape, LAYOUTS(spread, layout_dense(x->shape))));
    copy_tensor(e->result, &totals);
    return true;
}

bool evaluate_window(const Evaluation *e) {
    Scalar function = op_def(e->op)->scalar;
    const Tensor *x = &e->operands[0];
    Tensor totals;
    if (!start_totals(e, function, &totals)) return false;
    Taps taps = first_tap(e);
    do {
        Layout output = layout_dense(totals.shape), input = layout_dense(x->shape);
        Ints box = tap_box(&taps, &output, &input);
        combine(function, &totals, x, nest_over(box, LAYOUTS(output, input)));
    } while (next_tap(&taps));
    copy_tensor(e->result, &totals);
    return true;
}

bool evaluate_matmul(const Evaluation *e) {
    const Tensor *x = &e->operands[0], *y = &e->operands[1];
    Tensor totals, wide_x, wide_y;
    if (!start_totals(e, SCALAR_ADD, &totals) || !widen(e, x, layout_dense(x->shape), &wide_x) ||
        !widen(e, y, layout_dense(y->shape), &wide_y))
        return false;

    Ints shape = totals.shape;
    int rows = shape.count - 2, columns = shape.count - 1;
    Layout out = layout_dense(shape);
    Layout left = layout_broadcast(x->shape, shape.count);
    Layout right = layout_broadcast(y->shape, shape.count);
    Nest nest = {0};
    for (int axis = 0; axis < rows; axis++)
        nest_add(&nest, shape.at[axis],
                 STEPS(out.strides[axis], left.strides[axis], right.strides[axis]));
    nest_add(&nest, shape.at[rows], STEPS(out.strides[rows], left.strides[rows], 0));
    nest_add(&nest, x->shape.at[x->shape.count - 1], STEPS(0, 1, right.strides[rows]));
    nest_add(&nest, shape.at[columns], STEPS(1, 0, 1));
    multiply_add(&totals, &wide_x, &wide_y, nest);
    copy_tensor(e->result, &totals);
    return true;
}

/* All axes in order, except that `axis` comes last. */
static Ints order_with_last(int rank, int axis) {
    Ints order = ints_range(0, rank);
    for (int i = axis; i < rank - 1; i++) order.at[i] = i + 1;
    order.at[rank - 1] = axis;
    return order;
}

/* The copies keep their channels innermost, so that rows are long however small the image is. */
bool evaluate_conv(const Evaluation *e) {
    const Tensor *x = &e->operands[0], *filter = &e->operands[1];
    Taps taps = first_tap(e);
    int rank = x->shape.count, channel = window_channel_axis(&taps.window);
    Layout x_layout = layout_in_order(x->shape, order_with_last(rank, channel));
    Layout totals_layout = layout_in_order(e->result->shape, order_with_last(rank, channel));
    Layout weights = layout_in_order(filter->shape, order_with_last(rank, 0));
    Tensor totals, wide_x, wide_filter;
    if (!start_totals(e, SCALAR_ADD, &totals) || !widen(e, x, x_layout, &wide_x) ||
        !widen(e, filter, weights, &wide_filter))
        return false;

    int64_t groups = op_int(e->op, "groups");
    int64_t outs = filter->shape.at[0] / groups, ins = filter->shape.at[1];
    do {
        Layout output = totals_layout, input = x_layout;
        Ints box = tap_box(&taps, &output, &input);
        Nest nest = {.at = {output.offset, input.offset}};
        for (int i = 0; i < taps.cell.count; i++)
            nest.at[2] += taps.cell.at[i] * weights.strides[2 + i];
        for (int axis = 0; axis < rank; axis++)
            if (axis != channel)
                nest_add(&nest, box.at[axis], STEPS(output.strides[axis], input.strides[axis], 0));
        nest_add(&nest, groups, STEPS(outs, ins, outs));
        nest_add(&nest, ins, STEPS(0, 1, weights.strides[1]));
        nest_add(&nest, outs, STEPS(1, 0, 1));
        multiply_add(&totals, &wide_x, &wide_filter, nest);
    } while (next_tap(&taps));

    Ints shape = totals.shape;
    copy_elements(e->result, &totals,
                  nest_over(shape, LAYOUTS(layout_dense(shape), totals_layout)));
    return true;
}

/* ---- Direct convs: one nest over x, the filter and y, of which any may be the totals ---- */

/* Narrows y to the pixels of one part, as if they were all. */
static void narrow_to_part(const DirectConv *conv, int64_t part, Taps *taps, Layout *layouts) {
    for (int axis = conv->parts.count - 1; axis >= 0; part /= conv->parts.at[axis--]) {
        int64_t size = taps->output.at[axis], parts = conv->parts.at[axis];
        int64_t first = part % parts * size / parts;
        taps->output.at[axis] = (part % parts + 1) * size / parts - first;
        layouts[DIRECT_Y].offset += first * layouts[DIRECT_Y].strides[axis];
        if (axis)
            taps->pad_low.at[axis - 1] -= first * taps->window.strides.at[axis - 1];
        else
            layouts[DIRECT_X].offset += first * layouts[DIRECT_X].strides[0];
    }
}

static Nest direct_nest(const DirectConv *conv, const Taps *taps, const Layout *layouts) {
    Layout x = layouts[DIRECT_X], filter = layouts[DIRECT_FILTER], y = layouts[DIRECT_Y];
    Ints box = tap_box(taps, &y, &x);
    int last = box.count - 1;
    for (int i = 0; i < taps->cell.count; i++)
        filter.offset += taps->cell.at[i] * filter.strides[conv->depthwise ? i : 2 + i];
    /* One more axis, for the input's channels. */
    Layout all[DIRECT_ROLES] = {[DIRECT_X] = x, [DIRECT_FILTER] = {filter.offset}, [DIRECT_Y] = y};
    box.at[box.count++] = conv->depthwise ? 1 : conv->in;
    all[DIRECT_X].strides[last] = conv->depthwise;
    all[DIRECT_X].strides[last + 1] = 1;
    all[DIRECT_FILTER].strides[last] = conv->depthwise ? 1 : filter.strides[0];
    all[DIRECT_FILTER].strides[last + 1] = filter.strides[1];
    return nest_over(
        box, LAYOUTS(all[conv->gives], all[direct_operand(conv, 0)], all[direct_operand(conv, 1)]));
}

bool evaluate_direct(const Evaluation *e) {
    DirectConv conv = op_direct(e->op);
    Tensor totals, wide[2];
    if (!start_totals(e, SCALAR_ADD, &totals)) return false;
    for (int i = 0; i < 2; i++)
        if (!widen(e, &e->operands[i], layout_dense(e->operands[i].shape), &wide[i])) return false;
    Ints shapes[DIRECT_ROLES];
    for (DirectRole role = 0; role < DIRECT_ROLES; role++)
        shapes[role] = evaluate_dims(e, direct_shape(&conv, role));
    for (int64_t part = 0, parts = direct_part_count(&conv); part < parts; part++) {
        Layout layouts[DIRECT_ROLES];
        for (int role = 0; role < DIRECT_ROLES; role++) layouts[role] = layout_dense(shapes[role]);
        layouts[DIRECT_FILTER].offset = part * (tensor_count(&totals) / parts);
        Taps taps = first_tap(e);
        taps.input = shapes[DIRECT_X];
        taps.output = shapes[DIRECT_Y];
        narrow_to_part(&conv, part, &taps, layouts);
        do multiply_add(&totals, &wide[0], &wide[1], direct_nest(&conv, &taps, layouts));
        while (next_tap(&taps));
    }
    copy_tensor(e->result, &totals);
    return true;
}
