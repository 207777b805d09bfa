/* conv_transpose as ordinary convs, with no zeros stuffed into the input.
 *
 * Along one axis, input i and filter cell k add to the uncropped output i * stride + k * dilation.
 * Write that as q * stride + phase. One phase gets only every so-many-th cell, each from the input
 * a fixed distance before q: it is a conv of stride 1 over those cells, reversed. So the phases
 * are computed apart, interleaved, and cropped by the padding. */
#include "ir/ops/composites.h"
#include "ir/ops/families.h"
#include "ir/ops/unfold.h"

enum { MAX_PHASES = 4096 };

typedef struct Plan {
    Value *x, *filter, *bias;
    Window window;
    int axes;                   /* spatial */
    Dim batch, groups, in, out; /* channels are counted within a group */
    Dims first, count;          /* by spatial axis: the range of q that is computed */
    Dims sizes;                 /* by spatial axis: the result's */
} Plan;

/* The cells of one phase along one axis. */
typedef struct Phase {
    int64_t cells, last, step; /* their number, the last of them, and their spacing in the filter */
    int64_t reach, dilation;   /* the last reads input q - reach; the spacing in the input */
} Phase;

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static Phase phase_of(const Window *window, int axis, int64_t phase) {
    int64_t stride = window->strides.at[axis], dilation = window->dilations.at[axis];
    int64_t common = common_divisor(stride, dilation), step = stride / common;
    int64_t size = window->size.at[axis];
    for (int64_t last = size - 1; last >= 0 && last >= size - step; last--)
        if (last * dilation % stride == phase)
            return (Phase){last / step + 1, last, step, last * dilation / stride,
                           dilation / common};
    return (Phase){0};
}

/* ---- Checks and sizes ---- */

static bool check_operands(Builder *b, const Op *op) {
    const Value *x = op_operand(op, 0), *filter = op_operand(op, 1), *bias = op_operand(op, 2);
    int64_t groups = op_int(op, "groups");
    if (!expect_filter(b, op) || !expect_window(b, op)) return false;
    if (op_bool(op, "channels_last")) {
        ir_error(b, "conv_transpose: expected channels first, found channels_last");
        return false;
    }
    if (bias && (value_rank(bias) != 1 || value_dtype(bias) != value_dtype(x))) {
        ir_error(b, "conv_transpose: expected the bias as a vector of %s, found %s",
                 dtype_name(value_dtype(x)), ir_type_name(b, bias));
        return false;
    }
    return ir_require(b, value_dim(x, 1), RELATION_EQUAL, value_dim(filter, 0),
                      "the input's channels must match the filter %s", ir_type_name(b, filter)) &&
           (!bias || ir_require(b, value_dim(bias, 0), RELATION_EQUAL,
                                dim_times(value_dim(filter, 1), groups),
                                "the bias needs an element for each output channel"));
}

static bool plan_axis(Builder *b, Plan *plan, int axis) {
    const Window *w = &plan->window;
    Dim in = value_dim(plan->x, 2 + axis), low = w->pad_low.at[axis];
    Dim stride = dim_of(w->strides.at[axis]);
    int64_t span = w->dilations.at[axis] * (w->size.at[axis] - 1) + 1;
    Dim end = dim_sub(dim_plus(dim_mul(dim_plus(in, -1), stride), span), w->pad_high.at[axis]);
    plan->sizes.at[axis] = dim_sub(end, low);

    /* What the padding crops is not computed, as far as a conv's own padding can say so. */
    Dim first = dim_div(low, stride);
    for (int64_t p = 0; p < stride.constant; p++) {
        Phase phase = phase_of(w, axis, p);
        if (phase.cells) first = dim_min(first, dim_of(phase.reach));
    }
    plan->first.at[axis] = first;
    plan->count.at[axis] = dim_sub(dim_ceil_div(end, stride), first);
    return ir_require(b, low, RELATION_AT_LEAST, dim_of(0), "the padding of axis %d", 2 + axis) &&
           ir_require(b, in, RELATION_AT_LEAST, dim_of(1), "the size of axis %d", 2 + axis) &&
           ir_require(b, plan->sizes.at[axis], RELATION_AT_LEAST, dim_of(1),
                      "the result's size on axis %d", 2 + axis);
}

static bool make_plan(Builder *b, const Op *op, Plan *plan) {
    if (!check_operands(b, op)) return false;
    Value *x = op_operand(op, 0), *filter = op_operand(op, 1);
    int axes = value_rank(x) - 2;
    Dim groups = dim_of(op_int(op, "groups"));
    *plan = (Plan){.x = x,
                   .filter = filter,
                   .bias = op_operand(op, 2),
                   .window = op_window(op),
                   .axes = axes,
                   .batch = value_dim(x, 0),
                   .groups = groups,
                   .in = dim_div(value_dim(filter, 0), groups),
                   .out = value_dim(filter, 1),
                   .first.count = axes,
                   .count.count = axes,
                   .sizes.count = axes};
    Dims strides = dims_of(plan->window.strides);
    if (!dim_is_valid(dims_product(strides)) || dims_product(strides).constant > MAX_PHASES) {
        ir_error(b, "conv_transpose: expected strides with a product of at most %d, found %s",
                 MAX_PHASES, dims_string(builder_arena(b), strides));
        return false;
    }
    for (int axis = 0; axis < axes; axis++)
        if (!plan_axis(b, plan, axis)) return false;
    return true;
}

/* The conv that computes the planned range of these phases, one an axis. */
static Value *phase_conv(Builder *b, const Plan *plan, const Phase *phases, Value *filter) {
    int axes = plan->axes;
    Window window = {.dilations.count = axes, .pad_low.count = axes, .pad_high.count = axes};
    for (int axis = 0; axis < axes; axis++) {
        Phase phase = phases[axis];
        Dim low = dim_sub(dim_of(phase.reach), plan->first.at[axis]);
        Dim padded = dim_plus(plan->count.at[axis], (phase.cells - 1) * phase.dilation);
        window.dilations.at[axis] = phase.dilation;
        window.pad_low.at[axis] = low;
        window.pad_high.at[axis] = dim_sub(padded, dim_add(value_dim(plan->x, 2 + axis), low));
    }
    return ir_conv(b, plan->x, filter, window, plan->groups.constant);
}

/* ---- All phases in one conv, where they have the same number of cells and the same reach ---- */

static bool phases_are_alike(const Plan *plan) {
    const Window *w = &plan->window;
    for (int axis = 0; axis < plan->axes; axis++)
        if (w->dilations.at[axis] != 1 || w->size.at[axis] % w->strides.at[axis]) return false;
    return 3 + 2 * plan->axes <= MAX_RANK;
}

/* From [(group, in), out, (cell, phase)...] to [(group, phase..., out), in, reversed cell...]. */
static Value *stacked_filter(Builder *b, const Plan *plan, const Phase *phases, Dim channels) {
    int axes = plan->axes;
    Dims split = DIMS(plan->groups, plan->in, plan->out), shape = DIMS(channels, plan->in);
    Dims starts = dims_repeat(2 + axes, dim_of(0));
    Ints perm = ints_repeat(3 + 2 * axes, 0), steps = ints_repeat(2 + axes, 1);
    perm.at[1 + axes] = 2;
    perm.at[2 + axes] = 1;
    for (int axis = 0; axis < axes; axis++) {
        Dim cells = dim_of(phases[axis].cells);
        split = dims_join(split, DIMS(cells, dim_of(plan->window.strides.at[axis])));
        perm.at[1 + axis] = 4 + 2 * axis;
        perm.at[3 + axes + axis] = 3 + 2 * axis;
        shape = dims_join(shape, DIMS(cells));
        starts.at[2 + axis] = dim_plus(cells, -1);
        steps.at[2 + axis] = dim_is(cells, 1) ? 1 : -1;
    }
    Value *filter = ir_transpose(b, ir_reshape(b, plan->filter, split), perm);
    return ir_slice(b, ir_reshape(b, filter, shape), starts, steps, shape);
}

/* From [n, (group, phase..., out), q...] to [n, (group, out), (q, phase)...]. */
static Value *unstack_phases(Builder *b, const Plan *plan, Value *y) {
    int axes = plan->axes;
    Dims strides = dims_of(plan->window.strides);
    Dims split = dims_join(dims_join(DIMS(plan->batch, plan->groups), strides),
                           dims_join(DIMS(plan->out), plan->count));
    Dims shape = DIMS(plan->batch, dim_mul(plan->groups, plan->out));
    Ints perm = INTS(0, 1, 2 + axes);
    for (int axis = 0; axis < axes; axis++) {
        perm.at[perm.count++] = 3 + axes + axis;
        perm.at[perm.count++] = 2 + axis;
        shape.at[shape.count++] = dim_mul(plan->count.at[axis], strides.at[axis]);
    }
    return ir_reshape(b, ir_transpose(b, ir_reshape(b, y, split), perm), shape);
}

static Value *all_phases_at_once(Builder *b, const Plan *plan) {
    Phase phases[MAX_RANK] = {0};
    for (int axis = 0; axis < plan->axes; axis++) phases[axis] = phase_of(&plan->window, axis, 0);
    Dims tiled = DIMS(plan->groups, dims_product(dims_of(plan->window.strides)), plan->out);
    Dim channels = dims_product(tiled);
    Value *y = phase_conv(b, plan, phases, stacked_filter(b, plan, phases, channels));
    if (plan->bias) {
        Value *bias = ir_reshape(b, plan->bias, DIMS(plan->groups, dim_of(1), plan->out));
        bias = ir_reshape(b, ir_broadcast(b, bias, tiled), DIMS(channels));
        y = ir_add(b, y, ir_align(b, bias, 1, 2 + plan->axes));
    }
    return unstack_phases(b, plan, y);
}

/* ---- A conv for each phase ---- */

/* From [(group, in), out, cell...] to [(group, out), in, cell...]. */
static Value *swapped_filter(Builder *b, const Plan *plan) {
    Dims cells = dims_of(plan->window.size);
    Dims split = DIMS(plan->groups, plan->in, plan->out, dims_product(cells));
    Value *filter = ir_transpose(b, ir_reshape(b, plan->filter, split), INTS(0, 2, 1, 3));
    return ir_reshape(b, filter,
                      dims_join(DIMS(dim_mul(plan->groups, plan->out), plan->in), cells));
}

static Value *one_phase(Builder *b, const Plan *plan, const Phase *phases, Value *filter) {
    Dims shape = DIMS(dim_mul(plan->groups, plan->out), plan->in);
    Dims starts = DIMS(dim_of(0), dim_of(0));
    Ints steps = INTS(1, 1);
    bool empty = false;
    for (int axis = 0; axis < plan->axes; axis++) {
        shape.at[shape.count++] = dim_of(phases[axis].cells);
        starts.at[starts.count++] = dim_of(phases[axis].last);
        steps.at[steps.count++] = -phases[axis].step;
        empty |= phases[axis].cells == 0;
    }
    Value *y = empty ? ir_broadcast(b, ir_scalar(b, value_dtype(plan->x), 0),
                                    dims_join(DIMS(plan->batch, shape.at[0]), plan->count))
                     : phase_conv(b, plan, phases, ir_slice(b, filter, starts, steps, shape));
    return plan->bias ? ir_add(b, y, ir_align(b, plan->bias, 1, shape.count)) : y;
}

/* With the phases of the axes before `axis` chosen, interleaves all those of the rest. */
static Value *interleave(Builder *b, const Plan *plan, Phase *phases, int axis, Value *filter) {
    if (axis == plan->axes) return one_phase(b, plan, phases, filter);
    int stride = (int)plan->window.strides.at[axis], after = 2 + axis + 1;
    Value **parts = NEW_ARRAY(builder_arena(b), Value *, stride);
    Dims shape = {0};
    for (int p = 0; p < stride; p++) {
        phases[axis] = phase_of(&plan->window, axis, p);
        Value *part = interleave(b, plan, phases, axis + 1, filter);
        if (stride == 1 || value_is_poison(part)) return part;
        shape = value_shape(part);
        Dims front = dims_join(dims_slice(shape, 0, after), DIMS(dim_of(1)));
        parts[p] = ir_reshape(b, part, dims_join(front, dims_slice(shape, after, shape.count)));
    }
    shape.at[2 + axis] = dim_times(shape.at[2 + axis], stride);
    return ir_reshape(b, ir_concat(b, (Values){parts, stride}, after), shape);
}

/* ---- The op ---- */

static void conv_transpose(Builder *b, const Op *op, Value **results) {
    Plan plan;
    if (!make_plan(b, op, &plan)) return;
    Phase phases[MAX_RANK] = {0};
    Value *y = phases_are_alike(&plan) ? all_phases_at_once(b, &plan)
                                       : interleave(b, &plan, phases, 0, swapped_filter(b, &plan));
    Dims starts = dims_repeat(2 + plan.axes, dim_of(0));
    for (int axis = 0; axis < plan.axes; axis++)
        starts.at[2 + axis] = dim_sub(plan.window.pad_low.at[axis],
                                      dim_times(plan.first.at[axis], plan.window.strides.at[axis]));
    Dims shape = dims_join(DIMS(plan.batch, dim_mul(plan.groups, plan.out)), plan.sizes);
    results[0] = ir_slice(b, y, starts, (Ints){0}, shape);
}

const OpDef conv_transpose_ops[] = {
    {"conv_transpose",
     "the gradient of conv, for a filter [in, out / groups, spatial...], plus bias", .operands = 2,
     .optional_operands = 1,
     .attrs = ATTR_DEFS(SLIDING_ATTRS, {"groups", ATTR_INT, ATTR_DEFAULTED, 1}),
     .decompose = conv_transpose, .grad = conv_transpose_grad},
    {0},
};

Value *ir_conv_transpose(Builder *b, Value *x, Value *filter, Value *bias, Window window,
                         int64_t groups) {
    return sliding_op(b, "conv_transpose", VALUES(x, filter, bias), window,
                      ATTRS(attr_int("groups", groups)));
}
