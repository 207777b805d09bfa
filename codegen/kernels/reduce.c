/* The loops over one row of a kernel with reductions, or over a span of neighbouring rows.
 *
 * The row is gone through in rounds. Each does the reductions, and stores the results of the row's
 * length, that need only what earlier rounds have found: softmax has three.
 *
 * Each loop has its own running values, and a long axis becomes two or three loops, so that
 * rounding errors grow with the length of a loop rather than with the number of elements. */
#include "codegen/kernels/kernel.h"

enum { LONGEST_RUN = 512, LONGEST_PART = LONGEST_RUN * LONGEST_RUN };

typedef struct Round {
    KernelBuilder *k;
    Dims shape;
    Ints axes;      /* in memory order */
    bool own_lanes; /* vectors lie along the last of them, rather than across rows */
    int lanes;
    VEC(const Op *) reductions;
    Ints stored; /* numbers of results */
} Round;

/* One for each of the round's reductions. */
typedef Inst **Totals;

static Totals reduce_from(const Round *r, Dims index, int level);

static Inst *identity(const Round *r, int i) {
    const Op *op = r->reductions.items[i];
    return emit_identity(r->k->f, op_def(op)->scalar, value_dtype(op_result(op, 0)));
}

static Inst *combine(const Round *r, int i, Inst *x, Inst *y) {
    return emit_combine(r->k->f, op_def(r->reductions.items[i])->scalar, x, y);
}

static Totals new_totals(const Round *r) {
    Totals totals = NEW_ARRAY(r->k->f->arena, Inst *, r->reductions.count);
    for (int i = 0; i < r->reductions.count; i++)
        totals[i] = loop_variable(r->k->f, identity(r, i), r->lanes);
    return totals;
}

static void accumulate(const Round *r, Totals totals, Totals parts) {
    for (int i = 0; i < r->reductions.count; i++)
        loop_set(r->k->f, totals[i], combine(r, i, loop_get(r->k->f, totals[i]), parts[i]));
}

static Totals read_totals(const Round *r, Totals totals) {
    for (int i = 0; i < r->reductions.count; i++) totals[i] = loop_get(r->k->f, totals[i]);
    return totals;
}

static Totals visit(const Round *r, Dims index) {
    KernelBuilder *k = r->k;
    Totals parts = NEW_ARRAY(k->f->arena, Inst *, r->reductions.count);
    k->known.count = 0;
    for (int i = 0; i < r->reductions.count; i++) {
        parts[i] = kernel_pull(k, op_operand(r->reductions.items[i], 0), index);
        if (r->own_lanes && k->span.mask)
            parts[i] = loop_select(k->f, k->span.mask, parts[i], identity(r, i));
    }
    kernel_store_results(k, r->stored, index);
    return parts;
}

static bool is_vectorised(const Round *r, int level) {
    return r->own_lanes && level == r->axes.count - 1;
}

static Totals reduce_run(const Round *r, Dims index, int level, Dim first, Dim end) {
    int axis = (int)r->axes.at[level];
    Totals totals = new_totals(r);
    if (is_vectorised(r, level)) {
        for (SpanLoop spans = {r->shape.at[axis], r->lanes, first, end, true};
             next_span(r->k, &spans);) {
            index.at[axis] = r->k->span.index;
            accumulate(r, totals, visit(r, index));
        }
        return read_totals(r, totals);
    }
    LOOP_RANGE (r->k->f, position, first, end, r->shape.at[axis]) {
        index.at[axis] = position;
        accumulate(r, totals, reduce_from(r, index, level + 1));
    }
    return read_totals(r, totals);
}

/* Steps [first, end), in parts of `part` steps. */
static Totals reduce_parts(const Round *r, Dims index, int level, Dim first, Dim end,
                           int64_t part) {
    if (part == 1 || !r->reductions.count) return reduce_run(r, index, level, first, end);
    Dim count = dim_sub(end, first);
    if (dim_proves_le(count, dim_of(part)))
        return reduce_parts(r, index, level, first, end, part / LONGEST_RUN);
    Totals totals = new_totals(r);
    LOOP (r->k->f, number, dim_ceil_div(count, dim_of(part))) {
        Dim from = dim_add(first, dim_times(number, part)), to = dim_min(dim_plus(from, part), end);
        accumulate(r, totals, reduce_parts(r, index, level, from, to, part / LONGEST_RUN));
    }
    return read_totals(r, totals);
}

static Totals reduce_from(const Round *r, Dims index, int level) {
    if (level == r->axes.count) return visit(r, index);
    Dim steps = r->shape.at[r->axes.at[level]];
    if (is_vectorised(r, level)) steps = dim_ceil_div(steps, dim_of(r->lanes));
    return reduce_parts(r, index, level, dim_of(0), steps, LONGEST_PART);
}

static void emit_round(const Round *r, Dims index) {
    LoopFunction *f = r->k->f;
    Totals totals = reduce_from(r, index, 0);
    for (int i = 0; i < r->reductions.count; i++) {
        Inst *total = totals[i];
        for (int half = r->own_lanes ? r->lanes / 2 : 0; half; half /= 2) {
            Inst *low = loop_part(f, total, 0, half);
            total = combine(r, i, low, loop_part(f, total, half, half));
        }
        kernel_set_anchor(r->k, r->reductions.items[i], total);
    }
}

static bool is_one_per_row(const KernelBuilder *k, int result) {
    const Value *value = kernel_result(k, result), *rows = op_result(k->anchor, 0);
    return dims_are_alike(value_shape(value), value_shape(rows)) ||
           !value_is_stretched(rows, value);
}

/* False if nothing is left for a round of this number. */
static bool plan_round(Round *r, const KernelRounds *rounds, int number) {
    const KernelBuilder *k = r->k;
    r->reductions.count = r->stored.count = 0;
    FOR_EACH_OP (op, op_body(k->fused))
        if (op_can_anchor(op) && round_of(rounds, op_operand(op, 0)) == number)
            VEC_PUSH(k->f->arena, &r->reductions, op);
    for (int i = 0; i < op_result_count(k->fused); i++)
        if (!is_one_per_row(k, i) && round_of(rounds, kernel_result(k, i)) == number)
            r->stored.at[r->stored.count++] = i;
    return r->reductions.count || r->stored.count;
}

void emit_row(KernelBuilder *k, Dims index) {
    Round r = {k, value_shape(op_operand(k->anchor, 0)), .lanes = k->span.lanes};
    for (int axis = 0; axis < index.count; axis++)
        if (!dim_equal(r.shape.at[axis], value_dim(op_result(k->anchor, 0), axis)))
            r.axes.at[r.axes.count++] = axis;
    r.own_lanes = r.lanes == 1 && r.axes.count > 0;
    if (r.own_lanes) r.lanes = lanes_for(r.shape.at[r.axes.at[r.axes.count - 1]], k->columns);

    const KernelRounds *rounds = kernel_rounds(k->f->arena, op_body(k->fused));
    for (int number = 0; plan_round(&r, rounds, number); number++) emit_round(&r, index);
    Ints stored = {0};
    for (int i = 0; i < op_result_count(k->fused); i++)
        if (is_one_per_row(k, i)) stored.at[stored.count++] = i;
    k->known.count = 0;
    kernel_store_results(k, stored, index);
}
