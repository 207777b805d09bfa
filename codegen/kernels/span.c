/* Cutting an axis into vectors. */
#include "codegen/kernels/kernel.h"

Span span_create(LoopFunction *f, Dim first, Dim count, int lanes) {
    if (lanes == 1) return (Span){first, .lanes = 1};
    Dim lane = loop_lane(f, lanes, count);
    Span span = {dim_add(first, lane), lane, lanes};
    if (dim_is_constant(count)) span.active = (int)count.constant;
    if (dim_is(count, lanes)) return span;
    Inst *number = loop_cast(f, loop_index(f, lane), I32);
    span.mask = loop_binary(f, SCALAR_LT, number, loop_cast(f, loop_index(f, count), I32));
    return span;
}

int lanes_for(Dim count, int lanes) {
    int enough = 1;
    while (2 * enough <= lanes && !dim_proves_le(count, dim_of(enough))) enough *= 2;
    return enough;
}

SpanLoop all_spans(Dim size, int lanes) {
    return (SpanLoop){size, lanes, dim_of(0), dim_ceil_div(size, dim_of(lanes))};
}

static bool open_whole_spans(KernelBuilder *k, const SpanLoop *loop, Dim whole) {
    Dim vector = loop_begin(k->f, loop->first, dim_min(loop->end, whole), whole);
    if (!dim_is_valid(vector)) return false;
    k->span = span_create(k->f, dim_times(vector, loop->lanes), dim_of(loop->lanes), loop->lanes);
    return true;
}

static bool open_partial_span(KernelBuilder *k, const SpanLoop *loop, Dim whole) {
    Dim first = dim_times(whole, loop->lanes), count = dim_sub(loop->size, first);
    if (dim_is(count, 0) || !when_begin(k->f, loop_less(k->f, whole, loop->end))) return false;
    k->span = span_create(k->f, first, count,
                          loop->same_width ? loop->lanes : lanes_for(count, loop->lanes));
    return true;
}

bool next_span(KernelBuilder *k, SpanLoop *loop) {
    if (loop->open) loop_end(k->f);
    k->span = SCALAR_SPAN;
    loop->open = false;
    Dim whole = dim_div(loop->size, dim_of(loop->lanes));
    while (!loop->open && loop->phase < 2)
        loop->open = loop->phase++ == 0 ? open_whole_spans(k, loop, whole)
                                        : open_partial_span(k, loop, whole);
    return loop->open;
}
