#include "codegen/kernels/round.h"

enum { LONGEST_RUN = 512, LONGEST_PART = LONGEST_RUN * LONGEST_RUN };

static Inst *identity(const Round *r, int i) {
    const Op *op = r->reductions.items[i];
    return emit_identity(r->k->f, op_def(op)->scalar, value_dtype(op_result(op, 0)));
}

Inst *round_combine(const Round *r, int reduction, Inst *x, Inst *y) {
    return emit_combine(r->k->f, op_def(r->reductions.items[reduction])->scalar, x, y);
}

Totals new_totals(const Round *r) {
    Totals totals = NEW_ARRAY(r->k->f->arena, Inst *, r->reductions.count);
    for (int i = 0; i < r->reductions.count; i++)
        totals[i] = loop_variable(r->k->f, identity(r, i), r->lanes);
    return totals;
}

void add_to_totals(const Round *r, Totals totals, Totals parts) {
    for (int i = 0; i < r->reductions.count; i++)
        loop_set(r->k->f, totals[i], round_combine(r, i, loop_get(r->k->f, totals[i]), parts[i]));
}

Totals read_totals(const Round *r, Totals totals) {
    for (int i = 0; i < r->reductions.count; i++) totals[i] = loop_get(r->k->f, totals[i]);
    return totals;
}

Totals round_visit(const Round *r, Dims index) {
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

Inst *round_fold_lanes(const Round *r, int reduction, Inst *total) {
    for (int half = r->own_lanes ? r->lanes / 2 : 0; half; half /= 2) {
        Inst *low = loop_part(r->k->f, total, 0, half);
        total = round_combine(r, reduction, low, loop_part(r->k->f, total, half, half));
    }
    return total;
}

/* Steps [first, end), in parts of `part` steps. */
static Totals reduce_parts(const Round *r, Run *run, const void *context, Dim first, Dim end,
                           int64_t part) {
    if (part == 1 || !r->reductions.count) return run(r, context, first, end);
    Dim count = dim_sub(end, first);
    if (dim_proves_le(count, dim_of(part)))
        return reduce_parts(r, run, context, first, end, part / LONGEST_RUN);
    Totals totals = new_totals(r);
    LOOP (r->k->f, number, dim_ceil_div(count, dim_of(part))) {
        Dim from = dim_add(first, dim_times(number, part)), to = dim_min(dim_plus(from, part), end);
        add_to_totals(r, totals, reduce_parts(r, run, context, from, to, part / LONGEST_RUN));
    }
    return read_totals(r, totals);
}

Totals reduce_in_parts(const Round *r, Dim steps, Run *run, const void *context) {
    return reduce_parts(r, run, context, dim_of(0), steps, LONGEST_PART);
}

static bool is_one_per_row(const KernelBuilder *k, int result) {
    const Value *value = kernel_result(k, result), *rows = op_result(k->anchor, 0);
    return dims_are_alike(value_shape(value), value_shape(rows)) ||
           !value_is_stretched(rows, value);
}

Round rounds_begin(KernelBuilder *k) {
    Round r = {k, value_shape(op_operand(k->anchor, 0)),
               .rounds = kernel_rounds(k->f->arena, op_body(k->fused))};
    for (int axis = 0; axis < r.shape.count; axis++)
        if (!dim_equal(r.shape.at[axis], value_dim(op_result(k->anchor, 0), axis)))
            r.axes.at[r.axes.count++] = axis;
    return r;
}

bool next_round(Round *r) {
    int number = r->next++;
    const KernelBuilder *k = r->k;
    r->reductions.count = r->stored.count = 0;
    FOR_EACH_OP (op, op_body(k->fused))
        if (op_can_anchor(op) && round_of(r->rounds, op_operand(op, 0)) == number)
            VEC_PUSH(k->f->arena, &r->reductions, op);
    for (int i = 0; i < op_result_count(k->fused); i++)
        if (!is_one_per_row(k, i) && round_of(r->rounds, kernel_result(k, i)) == number)
            r->stored.at[r->stored.count++] = i;
    return r->reductions.count || r->stored.count;
}

void store_row_results(KernelBuilder *k, Dims index) {
    Ints stored = {0};
    for (int i = 0; i < op_result_count(k->fused); i++)
        if (is_one_per_row(k, i)) stored.at[stored.count++] = i;
    k->known.count = 0;
    kernel_store_results(k, stored, index);
}
