/* The loops of a reduction, for one element or span of its result.
 *
 * Each loop has its own running value, and a long axis becomes two or three loops, so that rounding
 * errors grow with the length of a loop rather than with the number of elements. */
#include "codegen/kernels/kernel.h"

enum { LONGEST_RUN = 512, LONGEST_PART = LONGEST_RUN * LONGEST_RUN };

typedef struct Reduction {
    KernelBuilder *k;
    const Value *x;
    Scalar scalar;
    Ints axes;      /* in memory order */
    bool own_lanes; /* vectors lie along the last of them, rather than along the result */
    int lanes;
} Reduction;

static Inst *reduce_from(const Reduction *r, Dims index, int level);

static Inst *new_total(const Reduction *r) {
    return loop_variable(r->k->f, emit_identity(r->k->f, r->scalar, value_dtype(r->x)), r->lanes);
}

static void accumulate(const Reduction *r, Inst *total, Inst *part) {
    LoopFunction *f = r->k->f;
    loop_set(f, total, emit_combine(f, r->scalar, loop_get(f, total), part));
}

static Inst *reduce_spans(const Reduction *r, Dims index, int axis, Dim first, Dim end) {
    KernelBuilder *k = r->k;
    Inst *total = new_total(r);
    for (SpanLoop spans = {value_dim(r->x, axis), r->lanes, first, end, true};
         next_span(k, &spans);) {
        index.at[axis] = k->span.index;
        Inst *part = kernel_element(k, r->x, index);
        if (k->span.mask)
            part = loop_select(k->f, k->span.mask, part,
                               emit_identity(k->f, r->scalar, value_dtype(r->x)));
        accumulate(r, total, part);
    }
    return loop_get(k->f, total);
}

static bool is_vectorised(const Reduction *r, int level) {
    return r->own_lanes && level == r->axes.count - 1;
}

static Inst *reduce_run(const Reduction *r, Dims index, int level, Dim first, Dim end) {
    int axis = (int)r->axes.at[level];
    if (is_vectorised(r, level)) return reduce_spans(r, index, axis, first, end);
    Inst *total = new_total(r);
    LOOP_RANGE (r->k->f, position, first, end, value_dim(r->x, axis)) {
        index.at[axis] = position;
        accumulate(r, total, reduce_from(r, index, level + 1));
    }
    return loop_get(r->k->f, total);
}

/* Steps [first, end), in parts of `part` steps. */
static Inst *reduce_parts(const Reduction *r, Dims index, int level, Dim first, Dim end,
                          int64_t part) {
    if (part == 1) return reduce_run(r, index, level, first, end);
    Dim count = dim_sub(end, first);
    if (dim_proves_le(count, dim_of(part)))
        return reduce_parts(r, index, level, first, end, part / LONGEST_RUN);
    Inst *total = new_total(r);
    LOOP (r->k->f, number, dim_ceil_div(count, dim_of(part))) {
        Dim from = dim_add(first, dim_times(number, part)), to = dim_min(dim_plus(from, part), end);
        accumulate(r, total, reduce_parts(r, index, level, from, to, part / LONGEST_RUN));
    }
    return loop_get(r->k->f, total);
}

static Inst *reduce_from(const Reduction *r, Dims index, int level) {
    if (level == r->axes.count) return kernel_element(r->k, r->x, index);
    Dim steps = value_dim(r->x, (int)r->axes.at[level]);
    if (is_vectorised(r, level)) steps = dim_ceil_div(steps, dim_of(r->lanes));
    return reduce_parts(r, index, level, dim_of(0), steps, LONGEST_PART);
}

Inst *emit_reduction(KernelBuilder *k, const Op *op, Dims index) {
    Reduction r = {k, op_operand(op, 0), op_def(op)->scalar, .lanes = k->span.lanes};
    for (int axis = 0; axis < index.count; axis++)
        if (ints_find(op_ints(op, "axes"), axis) >= 0 && !dim_is(value_dim(r.x, axis), 1))
            r.axes.at[r.axes.count++] = axis;
    r.own_lanes = r.lanes == 1 && r.axes.count > 0;
    if (!r.own_lanes) return reduce_from(&r, index, 0);

    r.lanes = lanes_for(value_dim(r.x, (int)r.axes.at[r.axes.count - 1]), k->columns);
    Inst *total = reduce_from(&r, index, 0);
    for (int half = r.lanes / 2; half; half /= 2) {
        Inst *low = loop_part(k->f, total, 0, half);
        total = emit_combine(k->f, r.scalar, low, loop_part(k->f, total, half, half));
    }
    return total;
}
