/* The depthwise gradients. Both go through the pixels of x, with vectors along the channels, and
 * meet the pixels of dy that the taps join them to. */
#include "codegen/kernels/direct.h"

enum { BLOCK_VECTORS = 12, LINES_AHEAD = 2 };

typedef struct Walk {
    const Direct *d;
    Dims pixel;        /* of x */
    Dims first, end;   /* the pixels of dy that count */
    Inst *x, **totals; /* for the filter's gradient: x's element, and a total for each tap */
} Walk;

static void multiply(const Walk *w, Dims source, Dims taps) {
    KernelBuilder *k = w->d->k;
    Dims channel = DIMS(k->span.index);
    Inst *dy = kernel_element(k, op_operand(k->anchor, w->x != NULL), dims_join(source, channel));
    Inst *factor =
        w->x ? w->x : kernel_element(k, op_operand(k->anchor, 1), dims_join(taps, channel));
    Inst *total =
        w->totals[w->x ? dims_flatten(taps, dims_of(w->d->conv.window.size)).constant : 0];
    loop_set(k->f, total, loop_fma(k->f, dy, factor, loop_get(k->f, total)));
}

static void emit_taps(const Walk *w, Dims source, Dims taps) {
    const Direct *d = w->d;
    LoopFunction *f = d->k->f;
    int axis = source.count;
    if (axis == w->pixel.count) {
        multiply(w, source, taps);
        return;
    }
    for (int64_t tap = 0; tap < d->conv.window.size.at[axis - 1]; tap++) {
        Dim other, first = w->first.at[axis];
        Inst *meets = direct_partner(d, DIRECT_X, axis - 1, w->pixel.at[axis], dim_of(tap), &other);
        if (d->conv.parts.at[axis] > 1)
            meets = loop_and(
                f, meets, loop_inside(f, dim_sub(other, first), dim_sub(w->end.at[axis], first)));
        WHEN (f, meets)
            emit_taps(w, dims_join(source, DIMS(other)), dims_join(taps, DIMS(dim_of(tap))));
    }
}

static Inst *new_total(const Direct *d) {
    return loop_variable(d->k->f, loop_number(d->k->f, d->dtype, 0), d->k->span.lanes);
}

/* A task is one line of the result. */
Dim emit_depthwise_input_grad(Direct *d) {
    KernelBuilder *k = d->k;
    int last = d->conv.x.count - 1;
    Dims lines = dims_slice(d->conv.x, 0, last);
    LOOP_RANGE (k->f, task, k->begin, k->end, dims_product(lines)) {
        Dims line = loop_let_unflattened(k->f, task, lines);
        LOOP (k->f, position, d->conv.x.at[last]) {
            for (SpanLoop spans = all_spans(dim_of(d->conv.in), d->lanes); next_span(k, &spans);) {
                Inst *total = new_total(d);
                Walk w = {d, dims_join(line, DIMS(position)), .totals = &total};
                emit_taps(&w, DIMS(line.at[0]), (Dims){0});
                kernel_finish(k, dims_join(w.pixel, DIMS(k->span.index)), loop_get(k->f, total));
            }
        }
    }
    return dims_product(lines);
}

/* ---- The filter's gradient. A task is a part by a block of channels. ---- */

typedef struct Job {
    Walk walk;
    int64_t vectors; /* in a block */
    SpanLoop spans;
} Job;

static Access sum_access(const Job *j, Dim tap) {
    const Direct *d = j->walk.d;
    Dim vector = dim_sub(dim_times(tap, j->vectors), j->spans.first);
    Dim offset = dim_add(dim_times(vector, d->lanes), span_first(d->k->span));
    return (Access){d->sums, d->dtype, offset, d->k->span.lanes};
}

/* The positions of x that the part's windows cover. */
static void covered_range(const Walk *w, int axis, Dim *first, Dim *end) {
    const DirectConv *conv = &w->d->conv;
    *first = axis ? dim_of(0) : w->first.at[0];
    *end = axis ? conv->x.at[axis] : w->end.at[0];
    if (!axis || conv->parts.at[axis] == 1) return;
    Dim last = dim_plus(w->end.at[axis], -1), last_tap = dim_of(conv->window.size.at[axis - 1] - 1);
    *first = dim_max(*first, window_source(&conv->window, axis - 1, w->first.at[axis], dim_of(0)));
    *end = dim_min(*end, dim_plus(window_source(&conv->window, axis - 1, last, last_tap), 1));
}

/* A line is gone through once for each span, which the processor cannot foresee. So each step
 * fetches a vector of a coming line of x and of dy, in the order of memory. */
static void fetch_next_lines(const Walk *w) {
    const DirectConv *conv = &w->d->conv;
    KernelBuilder *k = w->d->k;
    int last = w->pixel.count - 1;
    Dim within = dim_add(dim_mul(span_first(k->span), conv->x.at[last]),
                         dim_times(w->pixel.at[last], w->d->lanes));
    for (int i = 0; i < op_operand_count(k->fused); i++) {
        Dims shape = value_shape(op_operand(k->fused, i)), line = w->pixel;
        bool is_x = dims_equal(shape, direct_shape(conv, DIRECT_X));
        bool is_dy = dims_equal(shape, direct_shape(conv, DIRECT_Y));
        if (!is_x && !is_dy) continue;
        for (int axis = 1; !is_x && axis < last; axis++)
            line.at[axis] = dim_div(line.at[axis], dim_of(conv->window.strides.at[axis - 1]));
        line.at[last] = dim_times(shape.at[last], LINES_AHEAD);
        Dim share = dim_div(within, dim_of(is_x ? 1 : conv->window.strides.at[0]));
        Dim offset = dim_add(dims_flatten(dims_join(line, DIMS(dim_of(0))), shape), share);
        loop_prefetch(k->f, k->buffers[i], w->d->dtype, offset);
    }
}

static void sum_line(const Job *j, Dims line, Dim first, Dim end) {
    Walk w = j->walk;
    const Direct *d = w.d;
    KernelBuilder *k = d->k;
    w.totals = NEW_ARRAY(k->f->arena, Inst *, d->taps);
    for (int64_t tap = 0; tap < d->taps; tap++) w.totals[tap] = new_total(d);
    LOOP_RANGE (k->f, position, first, end, d->conv.x.at[line.count]) {
        w.pixel = dims_join(line, DIMS(position));
        if (d->conv.in <= j->vectors * d->lanes) fetch_next_lines(&w);
        w.x = kernel_element(k, op_operand(k->anchor, 0), dims_join(w.pixel, DIMS(k->span.index)));
        emit_taps(&w, DIMS(line.at[0]), (Dims){0});
    }
    for (int64_t tap = 0; tap < d->taps; tap++) {
        Access sum = sum_access(j, dim_of(tap));
        Inst *before = loop_load(k->f, sum);
        loop_store(k->f, sum, loop_binary(k->f, SCALAR_ADD, before, loop_get(k->f, w.totals[tap])));
    }
}

static void sum_lines(const Job *j, Dims line) {
    const Direct *d = j->walk.d;
    Dim first, end;
    covered_range(&j->walk, line.count, &first, &end);
    if (line.count < d->conv.x.count - 1) {
        LOOP_RANGE (d->k->f, position, first, end, d->conv.x.at[line.count])
            sum_lines(j, dims_join(line, DIMS(position)));
        return;
    }
    for (SpanLoop spans = j->spans; next_span(d->k, &spans);) sum_line(j, line, first, end);
}

static void emit_part(const Job *j, Dim part) {
    const Direct *d = j->walk.d;
    KernelBuilder *k = d->k;
    LOOP (k->f, tap, dim_of(d->taps))
        for (SpanLoop spans = j->spans; next_span(k, &spans);)
            loop_store(k->f, sum_access(j, tap), loop_number(k->f, d->dtype, 0));
    sum_lines(j, (Dims){0});
    LOOP (k->f, tap, dim_of(d->taps)) {
        Dims cell = dims_unflatten(tap, dims_of(d->conv.window.size));
        cell.at[0] = dim_add(cell.at[0], dim_times(part, d->conv.window.size.at[0]));
        for (SpanLoop spans = j->spans; next_span(k, &spans);)
            kernel_finish(k, dims_join(cell, DIMS(k->span.index)),
                          loop_load(k->f, sum_access(j, tap)));
    }
}

Dim emit_depthwise_filter_grad(Direct *d) {
    KernelBuilder *k = d->k;
    SpanLoop all = all_spans(dim_of(d->conv.in), d->lanes);
    Job j = {{d}, even_piece(all.end, BLOCK_VECTORS), all};
    d->sums = loop_local(k->f, d->taps * j.vectors * d->lanes * dtype_size(d->dtype));
    Dims grid = DIMS(dim_of(direct_part_count(&d->conv)), dim_ceil_div(all.end, dim_of(j.vectors)));
    LOOP_RANGE (k->f, task, k->begin, k->end, dims_product(grid)) {
        Dims at = loop_let_unflattened(k->f, task, grid);
        direct_part(d, at.at[0], &j.walk.first, &j.walk.end);
        j.spans.first = dim_times(at.at[1], j.vectors);
        j.spans.end = dim_plus(j.spans.first, j.vectors);
        emit_part(&j, at.at[0]);
    }
    return dims_product(grid);
}
