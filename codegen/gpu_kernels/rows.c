/* The row stage, for kernels with reductions.
 *
 * A team of threads shares a row, and a block holds as many teams as fit. If the innermost axis is
 * reduced, a team's members are neighbours, and each takes vectors along the row. If not, the teams
 * are interleaved, and each takes a vector of neighbouring rows. Either way a warp reads one
 * stretch of memory. After each round every member learns the team's totals, by shuffles within a
 * warp and through shared memory between warps, always in the same order. */
#include "codegen/gpu_kernels/stages.h"
#include "codegen/kernels/round.h"

/* Written out, the rounds of a short row share their loads, so the row stays in registers. */
enum { MOST_UNROLLED_STEPS = 8 };

typedef struct Team {
    Round round;
    int size, count;    /* of a team, and of those in a block */
    int spacing;        /* between the thread numbers of its members */
    Dims kept, reduced; /* the operand's shape, with size 1 for the other axes */
    Dim vectors;        /* in a row */
    Dim number, member; /* of this thread's team in the block, and its own in the team */
    Dims row;           /* the index of its row */
    Inst *has_row;
    Inst *exchange; /* shared memory */
} Team;

static void visit_vector(const Team *t, Totals totals, Dim vector) {
    const Round *r = &t->round;
    KernelBuilder *k = r->k;
    Span outer = k->span;
    Dim position = vector;
    if (r->own_lanes) {
        k->span = span_create(k->f, dim_times(vector, r->lanes), dim_of(r->lanes), r->lanes);
        position = k->span.index;
    }
    Dims index = t->row, along = dims_unflatten(position, t->reduced);
    for (int i = 0; i < r->axes.count; i++) index.at[r->axes.at[i]] = along.at[r->axes.at[i]];
    add_to_totals(r, totals, round_visit(r, index));
    k->span = outer;
}

static void take_step(const Team *t, Totals totals, Dim step) {
    LoopFunction *f = t->round.k->f;
    Dim vector = dim_add(dim_times(step, t->size), t->member);
    Inst *inside = loop_less(f, vector, t->vectors);
    WHEN (f, inside)
        visit_vector(t, totals, inst_is_true(inside) ? vector : loop_let(f, vector, t->vectors));
}

static Totals take_steps(const Round *r, const void *context, Dim first, Dim end) {
    const Team *t = context;
    LoopFunction *f = r->k->f;
    Totals totals = new_totals(r);
    Dim count = dim_sub(end, first);
    WHEN (f, t->has_row) {
        if (dim_is_constant(count) && count.constant <= MOST_UNROLLED_STEPS)
            for (int i = 0; i < count.constant; i++) take_step(t, totals, dim_plus(first, i));
        else
            LOOP_RANGE (f, step, first, end, dim_ceil_div(t->vectors, dim_of(t->size)))
                take_step(t, totals, step);
    }
    return read_totals(r, totals);
}

/* A warp has members of this many teams, and leaves one total for each. */
static int teams_in_warp(const Team *t) { return t->spacing < WARP_SIZE ? t->spacing : WARP_SIZE; }

static bool spans_warps(const Team *t) { return t->size > 1 && t->size * t->spacing > WARP_SIZE; }

static Inst *combine_warps(const Team *t, int reduction, Inst *total) {
    LoopFunction *f = t->round.k->f;
    int together = WARP_SIZE / teams_in_warp(t), totals = t->size / together;
    Access slot = {t->exchange, total->dtype, .lanes = total->lanes};
    Dim first = dim_times(t->number, slot.lanes);
    int64_t stride = (int64_t)t->count * slot.lanes;
    slot.offset = dim_add(first, dim_times(dim_div(t->member, dim_of(together)), stride));
    WHEN (f, loop_less(f, dim_mod(t->member, dim_of(together)), dim_of(1)))
        loop_store(f, slot, total);
    loop_barrier(f);
    slot.offset = first;
    Inst *all = loop_variable(f, loop_load(f, slot), slot.lanes);
    LOOP_RANGE (f, other, dim_of(1), dim_of(totals), dim_of(totals)) {
        slot.offset = dim_add(first, dim_times(other, stride));
        Inst *part = loop_load(f, slot);
        loop_set(f, all, round_combine(&t->round, reduction, loop_get(f, all), part));
    }
    loop_barrier(f);
    return loop_get(f, all);
}

static Inst *combine_members(const Team *t, int reduction, Inst *total) {
    const Round *r = &t->round;
    total = round_fold_lanes(r, reduction, total);
    for (int bit = t->spacing; bit < t->size * t->spacing && bit < WARP_SIZE; bit *= 2)
        total = round_combine(r, reduction, total, loop_shuffle(r->k->f, total, bit));
    return spans_warps(t) ? combine_warps(t, reduction, total) : total;
}

/* `group` numbers the rows, or their vectors. It means nothing unless `t->has_row`. */
static void emit_rounds(Team *t, Dim group) {
    Round *r = &t->round;
    KernelBuilder *k = r->k;
    int lanes = r->own_lanes ? 1 : r->lanes;
    Span rows = span_create(k->f, dim_times(group, lanes), dim_of(lanes), lanes);
    k->span = rows;
    t->row = dims_unflatten(rows.index, t->kept);
    while (next_round(r)) {
        Totals totals =
            reduce_in_parts(r, dim_ceil_div(t->vectors, dim_of(t->size)), take_steps, t);
        for (int i = 0; i < r->reductions.count; i++)
            kernel_set_anchor(k, r->reductions.items[i], combine_members(t, i, totals[i]));
    }
    WHEN (k->f, loop_and(k->f, t->has_row, loop_less(k->f, t->member, dim_of(1))))
        store_row_results(k, t->row);
}

static Team describe_team(KernelBuilder *k) {
    int size = (int)op_int(k->fused, "team");
    Team t = {rounds_begin(k), size ? size : 1, .kept = value_shape(op_result(k->anchor, 0))};
    Round *r = &t.round;
    RowLayout layout = row_layout(k->anchor);
    r->own_lanes = layout.along;
    r->lanes = whole_lanes(k, layout.contiguous);
    t.count = k->f->threads / t.size;
    t.spacing = layout.along ? 1 : t.count;
    t.reduced = dims_repeat(r->shape.count, dim_of(1));
    for (int i = 0; i < r->axes.count; i++)
        t.reduced.at[r->axes.at[i]] = r->shape.at[r->axes.at[i]];
    t.vectors = dim_div(layout.length, dim_of(layout.along ? r->lanes : 1));
    int64_t slots = (int64_t)k->f->threads / WARP_SIZE * teams_in_warp(&t);
    if (spans_warps(&t))
        t.exchange =
            loop_shared(k->f, slots * (layout.along ? 1 : r->lanes) * (int64_t)sizeof(double));
    return t;
}

Dim emit_gpu_rows(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Team t = describe_team(k);
    bool along = t.round.own_lanes;
    Dims place = loop_let_unflattened(f, k->thread,
                                      along ? DIMS(dim_of(t.count), dim_of(t.size))
                                            : DIMS(dim_of(t.size), dim_of(t.count)));
    t.member = place.at[along];
    t.number = place.at[!along];
    Dim groups = dim_div(dims_product(t.kept), dim_of(along ? 1 : t.round.lanes));
    Dim tasks = dim_ceil_div(groups, dim_of(t.count));
    /* Threads without a row must still take part in shuffles and barriers. */
    bool may_leave = t.size == 1 || (along && t.size == WARP_SIZE);
    FOR_EACH_TASK(f, task, tasks) {
        Dim group = dim_add(dim_times(task, t.count), t.number);
        Inst *has_row = loop_less(f, group, groups), *always = loop_int(f, BOOL, true);
        t.has_row = may_leave ? always : has_row;
        WHEN (f, may_leave ? has_row : always) emit_rounds(&t, loop_let(f, group, groups));
    }
    return tasks;
}
