/* The loops over one row of a kernel with reductions, or over a span of neighbouring rows. */
#include "codegen/kernels/round.h"

/* The loop over one of the reduced axes. `index` is set for those before it. */
typedef struct Level {
    Dims index;
    int number;
} Level;

static Totals reduce_from(const Round *r, Level level);

static bool is_vectorised(const Round *r, Level level) {
    return r->own_lanes && level.number == r->axes.count - 1;
}

static Totals reduce_run(const Round *r, const void *context, Dim first, Dim end) {
    Level level = *(const Level *)context;
    int axis = (int)r->axes.at[level.number];
    Totals totals = new_totals(r);
    if (is_vectorised(r, level)) {
        for (SpanLoop spans = {r->shape.at[axis], r->lanes, first, end, true};
             next_span(r->k, &spans);) {
            level.index.at[axis] = r->k->span.index;
            add_to_totals(r, totals, round_visit(r, level.index));
        }
        return read_totals(r, totals);
    }
    LOOP_RANGE (r->k->f, position, first, end, r->shape.at[axis]) {
        level.index.at[axis] = position;
        add_to_totals(r, totals, reduce_from(r, (Level){level.index, level.number + 1}));
    }
    return read_totals(r, totals);
}

static Totals reduce_from(const Round *r, Level level) {
    if (level.number == r->axes.count) return round_visit(r, level.index);
    Dim steps = r->shape.at[r->axes.at[level.number]];
    if (is_vectorised(r, level)) steps = dim_ceil_div(steps, dim_of(r->lanes));
    return reduce_in_parts(r, steps, reduce_run, &level);
}

void emit_row(KernelBuilder *k, Dims index) {
    Round r = rounds_begin(k);
    r.own_lanes = k->span.lanes == 1 && r.axes.count > 0;
    r.lanes = r.own_lanes ? lanes_for(r.shape.at[r.axes.at[r.axes.count - 1]], k->columns)
                          : k->span.lanes;
    while (next_round(&r)) {
        Totals totals = reduce_from(&r, (Level){index});
        for (int i = 0; i < r.reductions.count; i++)
            kernel_set_anchor(k, r.reductions.items[i], round_fold_lanes(&r, i, totals[i]));
    }
    store_row_results(k, index);
}
