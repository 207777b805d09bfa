#include "codegen/kernels/direct.h"

Dim piece_size(Dim size, Dim first, int64_t length) {
    if (dim_is(dim_mod(size, dim_of(length)), 0)) return dim_of(length);
    return dim_min(dim_sub(size, first), dim_of(length));
}

int64_t even_piece(Dim size, int64_t most) {
    if (most < 1) return 1;
    if (!dim_is_constant(size) || size.constant < 1) return most;
    return dim_ceil_div(size, dim_ceil_div(size, dim_of(most))).constant;
}

/* ---- Taps ---- */

Inst *direct_partner(const Direct *d, DirectRole role, int axis, Dim position, Dim tap,
                     Dim *other) {
    LoopFunction *f = d->k->f;
    const Window *window = &d->conv.window;
    if (role == DIRECT_Y) {
        *other = window_source(window, axis, position, tap);
        return loop_inside(f, *other, d->conv.x.at[axis + 1]);
    }
    Dim distance = dim_sub(position, window_source(window, axis, dim_of(0), tap));
    Dim stride = dim_of(window->strides.at[axis]);
    *other = dim_div(distance, stride);
    Inst *is_on_stride = loop_less(f, dim_mod(distance, stride), dim_of(1));
    return loop_and(f, is_on_stride, loop_inside(f, *other, d->conv.y.at[axis + 1]));
}

int64_t direct_pair_count(const Direct *d) {
    enum { LONG_AXIS = 64 }; /* beyond this, the border does not matter */
    const Window *window = &d->conv.window;
    int64_t count = 1;
    for (int axis = 0; axis < window->size.count; axis++) {
        int64_t size = dim_typical(d->conv.y.at[axis + 1]), pairs = size * window->size.at[axis];
        for (int64_t i = 0; size < LONG_AXIS && i < size * window->size.at[axis]; i++) {
            int64_t source =
                dim_typical(window_source(window, axis, dim_of(i % size), dim_of(i / size)));
            pairs -= source < 0 || source >= dim_typical(d->conv.x.at[axis + 1]);
        }
        count *= pairs < 1 ? 1 : fewer(pairs, 1 << 16);
    }
    return count;
}

void direct_part(const Direct *d, Dim part, Dims *first, Dims *end) {
    Dims at = loop_let_unflattened(d->k->f, part, dims_of(d->conv.parts));
    Dims pixels = *first = *end = d->conv.y;
    for (int axis = 0; axis < pixels.count; axis++) {
        Dim parts = dim_of(d->conv.parts.at[axis]);
        first->at[axis] = dim_div(dim_mul(at.at[axis], pixels.at[axis]), parts);
        end->at[axis] = dim_div(dim_mul(dim_plus(at.at[axis], 1), pixels.at[axis]), parts);
    }
}

/* ---- Tiles ---- */

static void set_spans(Direct *d, Dim first, int64_t count) {
    d->span_count = (int)((count + d->lanes - 1) / d->lanes);
    d->spans = NEW_ARRAY(d->k->f->arena, Span, d->span_count);
    for (int64_t start = 0; start < count; start += d->lanes)
        d->spans[start / d->lanes] = span_create(d->k->f, dim_plus(first, start),
                                                 dim_of(fewer(count - start, d->lanes)), d->lanes);
}

void direct_with_panel(Direct *d, Dim number, int64_t columns, void (*emit)(void *),
                       void *context) {
    LoopFunction *f = d->k->f;
    int64_t width = d->k->columns, whole = columns / width;
    Inst *is_whole = loop_less(f, number, dim_of(whole));
    WHEN (f, is_whole) {
        set_spans(d, dim_times(loop_let(f, number, dim_of(whole)), width), width);
        emit(context);
    }
    WHEN (f, loop_not(f, is_whole)) {
        set_spans(d, dim_of(whole * width), columns % width);
        emit(context);
    }
    d->k->span = SCALAR_SPAN;
}

Access direct_access(const Direct *d, Inst *buffer, Dim row, int span) {
    Dim offset = dim_plus(dim_times(row, d->k->columns), (int64_t)span * d->lanes);
    return (Access){buffer, d->dtype, offset, d->lanes};
}

void direct_clear_sums(const Direct *d, Dim rows) {
    LoopFunction *f = d->k->f;
    if (d->adds_once) return;
    LOOP (f, row, rows)
        for (int j = 0; j < d->span_count; j++)
            loop_store(f, direct_access(d, d->sums, row, j), loop_number(f, d->dtype, 0));
}

DirectTile direct_tile(const Direct *d, int rows) {
    LoopFunction *f = d->k->f;
    DirectTile t = {d, rows, NEW_ARRAY(f->arena, Inst *, rows * d->span_count)};
    for (int i = 0; i < rows * d->span_count; i++)
        t.totals[i] = loop_variable(f, loop_number(f, d->dtype, 0), d->lanes);
    return t;
}

void direct_multiply(const DirectTile *t, const Dims *indices, Dim panel_row) {
    const Direct *d = t->d;
    KernelBuilder *k = d->k;
    Inst **right = NEW_ARRAY(k->f->arena, Inst *, d->span_count);
    for (int j = 0; j < d->span_count; j++)
        right[j] = loop_load(k->f, direct_access(d, d->panel, panel_row, j));
    k->span = SCALAR_SPAN;
    for (int i = 0; i < t->rows; i++) {
        Inst *left = kernel_element(k, op_operand(k->anchor, 0), indices[i]);
        for (int j = 0; j < d->span_count; j++) {
            Inst *total = t->totals[i * d->span_count + j];
            loop_set(k->f, total, loop_fma(k->f, left, right[j], loop_get(k->f, total)));
        }
    }
}

void direct_add_to_sums(const DirectTile *t, Dim first, int64_t stride) {
    const Direct *d = t->d;
    LoopFunction *f = d->k->f;
    for (int i = 0; i < t->rows * d->span_count; i++) {
        Dim row = dim_plus(first, i / d->span_count * stride);
        Access sum = direct_access(d, d->sums, row, i % d->span_count);
        Inst *total = loop_get(f, t->totals[i]);
        if (!d->adds_once) total = loop_binary(f, SCALAR_ADD, loop_load(f, sum), total);
        loop_store(f, sum, total);
    }
}

/* ---- Looking ahead ---- */

enum { CACHE_LINE = 64, MOST_RUNS = 2, MOST_LINES = 4 }; /* for one step */

void direct_look_ahead(Direct *d, int64_t visits) {
    LoopFunction *f = d->k->f;
    d->ahead = (Lookahead){.visits = visits < 1 ? 1 : visits,
                           .visit = loop_variable(f, loop_int(f, I64, 0), 1)};
}

void direct_want(Direct *d, const Value *value, Wanted wanted) {
    while (value_op_if(value, "reshape")) value = op_operand(value_op(value), 0);
    if (value_op(value) || d->ahead.count == MOST_FETCHED) return;
    wanted.buffer = d->k->buffers[value_index(value)];
    d->ahead.wanted[d->ahead.count++] = wanted;
}

/* Either a visit fetches several runs, or several visits share one. */
static int64_t runs_in_visit(const Lookahead *a, const Wanted *w) {
    return fewer((w->runs - 1) / a->visits + 1, MOST_RUNS);
}

static int64_t visits_in_run(const Lookahead *a, const Wanted *w) {
    return a->visits > w->runs ? a->visits / w->runs : 1;
}

void direct_visit(DirectTile *t) {
    const Lookahead *a = &t->d->ahead;
    LoopFunction *f = t->d->k->f;
    if (!a->count) return;
    Inst *number = loop_get(f, a->visit);
    loop_set(f, a->visit, loop_with(f, SCALAR_ADD, number, 1));
    for (int i = 0; i < a->count; i++) {
        const Wanted *w = &a->wanted[i];
        int64_t sharing = visits_in_run(a, w), runs = runs_in_visit(a, w);
        Dim visit = name_index(f, number, dim_of(((w->runs - 1) / runs + 1) * sharing));
        Dim run = dim_times(dim_div(visit, dim_of(sharing)), runs * w->stride);
        Dim within = dim_times(dim_mod(visit, dim_of(sharing)), (w->length - 1) / sharing + 1);
        t->fetched[i] = loop_let(f, dim_add(w->first, dim_add(run, within)), dim_of(MAX_ELEMENTS));
    }
}

void direct_fetch(const DirectTile *t, Dim step, int64_t steps) {
    const Lookahead *a = &t->d->ahead;
    int64_t line = CACHE_LINE / dtype_size(t->d->dtype);
    for (int i = 0; i < a->count; i++) {
        const Wanted *w = &a->wanted[i];
        int64_t pace = (w->length - 1) / (visits_in_run(a, w) * steps) + 1;
        Dim offset = dim_add(t->fetched[i], dim_times(step, pace));
        for (int64_t run = 0; run < runs_in_visit(a, w); run++)
            for (int64_t start = 0; start < fewer(pace, MOST_LINES * line); start += line)
                loop_prefetch(t->d->k->f, w->buffer, t->d->dtype,
                              dim_plus(offset, run * w->stride + start));
    }
}

Dim emit_direct(KernelBuilder *k) {
    Direct d = {k, op_direct(k->anchor), value_dtype(op_result(k->anchor, 0))};
    d.lanes = (int)fewer(k->target->vector_bytes / dtype_size(d.dtype), k->columns & -k->columns);
    d.taps = direct_taps(&d.conv);
    if (d.conv.gives == DIRECT_FILTER)
        return d.conv.depthwise ? emit_depthwise_filter_grad(&d) : emit_direct_filter(&d);
    return d.conv.depthwise ? emit_depthwise_input_grad(&d) : emit_direct_pixels(&d);
}
