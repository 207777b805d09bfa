/* The window stage: pooling and depthwise conv.
 *
 * A task is one line of the result. A tile is a few neighbouring pixels of it, for one vector of
 * channels; each input vector is loaded once and goes to all the pixels whose window covers it. */
#include "codegen/kernels/kernel.h"

enum { MOST_UNROLLED_TAPS = 16, MOST_END_TILES = 3 };

Dims window_index(const Window *window, Dims pixel, Dim channel) {
    if (window->channels_last) return dims_join(pixel, DIMS(channel));
    return dims_join(DIMS(pixel.at[0], channel), dims_slice(pixel, 1, pixel.count));
}

Dims window_pixels(const Window *window, Dims shape) {
    int first = window_first_axis(window);
    return dims_join(DIMS(shape.at[0]), dims_slice(shape, first, first + window->size.count));
}

Dim window_source(const Window *window, int axis, Dim position, Dim tap) {
    Dim padded = dim_add(dim_times(position, window->strides.at[axis]),
                         dim_times(tap, window->dilations.at[axis]));
    return dim_sub(padded, window->pad_low.at[axis]);
}

typedef struct Tile {
    KernelBuilder *k;
    Window window;
    int last;           /* the spatial axis along which a line runs */
    Dims input, output; /* the sizes, without channels */
    Dims pixel;         /* the tile's first */
    int count;          /* of pixels */
    bool interior;      /* it is whole, and its windows do not pass either end of the line */
    bool one_span;      /* it is for the current span, not for all the channels */
    Inst **totals;
} Tile;

static Dim line_source(const Tile *t, int pixel, Dim tap) {
    return window_source(&t->window, t->last, dim_plus(t->pixel.at[t->last + 1], pixel), tap);
}

static Inst *is_inside(const Tile *t, Dim position, Dim size) {
    return t->interior ? loop_int(t->k->f, BOOL, true) : loop_inside(t->k->f, position, size);
}

static void accumulate(const Tile *t, int pixel, Inst *x, Inst *weight) {
    LoopFunction *f = t->k->f;
    Inst *total = loop_get(f, t->totals[pixel]);
    total = weight ? loop_fma(f, x, weight, total)
                   : emit_combine(f, op_def(t->k->anchor)->scalar, total, x);
    loop_set(f, t->totals[pixel], total);
}

/* Applies `count` taps along the line, from `first` on. `source` and `taps` are for the axes
 * before it. */
static void emit_line_taps(const Tile *t, Dims source, Dims taps, Dim first, int count) {
    KernelBuilder *k = t->k;
    const Value *filter = op_operand(k->anchor, 1);
    Inst *weights[MOST_UNROLLED_TAPS] = {0};
    for (int tap = 0; filter && tap < count; tap++) {
        Dims outer = dims_join(DIMS(k->span.index, dim_of(0)), taps);
        weights[tap] = kernel_element(k, filter, dims_join(outer, DIMS(dim_plus(first, tap))));
    }
    /* Columns are visited from left to right, counted from that of the first pixel's first tap. */
    int64_t stride = t->window.strides.at[t->last], dilation = t->window.dilations.at[t->last];
    for (int64_t column = 0, next = 0; next != INT64_MAX; column = next) {
        Dim position = dim_plus(line_source(t, 0, first), column);
        WHEN (k->f, is_inside(t, position, t->input.at[t->last + 1])) {
            Dims index = window_index(&t->window, dims_join(source, DIMS(position)), k->span.index);
            Inst *x = kernel_element(k, op_operand(k->anchor, 0), index);
            for (int i = 0; i < t->count * count; i++)
                if (i / count * stride + i % count * dilation == column)
                    accumulate(t, i / count, x, weights[i % count]);
        }
        next = INT64_MAX;
        for (int i = 0; i < t->count * count; i++) {
            int64_t read = i / count * stride + i % count * dilation;
            if (read > column && read < next) next = read;
        }
    }
}

static void emit_taps(const Tile *t, Dims source, Dims taps) {
    LoopFunction *f = t->k->f;
    int axis = taps.count;
    int64_t size = t->window.size.at[axis];
    if (axis == t->last && size <= MOST_UNROLLED_TAPS) {
        emit_line_taps(t, source, taps, dim_of(0), (int)size);
        return;
    }
    LOOP (f, tap, dim_of(size)) {
        Dim position = window_source(&t->window, axis, t->pixel.at[axis + 1], tap);
        if (axis == t->last)
            emit_line_taps(t, source, taps, tap, 1);
        else
            WHEN (f, loop_inside(f, position, t->input.at[axis + 1]))
                emit_taps(t, dims_join(source, DIMS(position)), dims_join(taps, DIMS(tap)));
    }
}

/* For the channels of the current span. */
static void emit_channels(const Tile *t) {
    KernelBuilder *k = t->k;
    Inst *identity =
        emit_identity(k->f, op_def(k->anchor)->scalar, value_dtype(op_result(k->anchor, 0)));
    for (int i = 0; i < t->count; i++) t->totals[i] = loop_variable(k->f, identity, k->span.lanes);
    emit_taps(t, DIMS(t->pixel.at[0]), (Dims){0});
    Dims pixel = t->pixel;
    for (int i = 0; i < t->count; i++) {
        pixel.at[t->last + 1] = dim_plus(t->pixel.at[t->last + 1], i);
        WHEN (k->f, is_inside(t, pixel.at[t->last + 1], t->output.at[t->last + 1]))
            kernel_finish(k, window_index(&t->window, pixel, k->span.index),
                          loop_get(k->f, t->totals[i]));
    }
}

static void emit_tile(Tile t, Dim first, bool interior) {
    KernelBuilder *k = t.k;
    Dim left = dim_sub(t.output.at[t.last + 1], first);
    t.pixel = dims_join(t.pixel, DIMS(first));
    t.count = dim_is_constant(left) && left.constant < k->rows ? (int)left.constant : k->rows;
    t.interior = interior;
    t.totals = NEW_ARRAY(k->f->arena, Inst *, t.count);
    if (t.one_span) {
        emit_channels(&t);
        return;
    }
    Dim channels = value_dim(op_result(k->anchor, 0), window_channel_axis(&t.window));
    for (SpanLoop spans = all_spans(channels, lanes_for(channels, k->columns));
         next_span(k, &spans);)
        emit_channels(&t);
}

static Inst *is_interior(const Tile *t, Dim first) {
    LoopFunction *f = t->k->f;
    Dim last = dim_plus(first, t->k->rows - 1), last_tap = dim_of(t->window.size.at[t->last] - 1);
    Inst *whole = loop_less(f, last, t->output.at[t->last + 1]);
    Inst *starts = loop_less(f, dim_of(-1), window_source(&t->window, t->last, first, dim_of(0)));
    Inst *ends =
        loop_less(f, window_source(&t->window, t->last, last, last_tap), t->input.at[t->last + 1]);
    return loop_and(f, whole, loop_and(f, starts, ends));
}

static void emit_any_tile(const Tile *t, Dim first) {
    Inst *interior = is_interior(t, first);
    WHEN (t->k->f, interior) emit_tile(*t, first, true);
    WHEN (t->k->f, loop_not(t->k->f, interior)) emit_tile(*t, first, false);
}

static bool is_known_interior(const Tile *t, int64_t tile) {
    return inst_is_true(is_interior(t, dim_of(tile * t->k->rows)));
}

/* In a line of known length, the tiles at its ends are built apart, so no test is left to run. */
static void emit_line(const Tile *t) {
    LoopFunction *f = t->k->f;
    int rows = t->k->rows;
    Dim tiles = dim_ceil_div(t->output.at[t->last + 1], dim_of(rows));
    int64_t first = 0, end = tiles.constant, ends = dim_is_constant(tiles) ? 0 : INT64_MAX;
    for (; ends <= MOST_END_TILES && first < end && !is_known_interior(t, first); ends++) first++;
    for (; ends <= MOST_END_TILES && first < end && !is_known_interior(t, end - 1); ends++) end--;
    if (ends > MOST_END_TILES) {
        LOOP (f, tile, tiles) emit_any_tile(t, dim_times(tile, rows));
        return;
    }
    for (int64_t i = 0; i < first; i++) emit_tile(*t, dim_of(i * rows), false);
    LOOP (f, tile, dim_of(end - first)) emit_tile(*t, dim_times(dim_plus(tile, first), rows), true);
    for (int64_t i = end; i < tiles.constant; i++) emit_tile(*t, dim_of(i * rows), false);
}

static Tile describe(KernelBuilder *k) {
    Tile t = {k, op_window(k->anchor)};
    t.last = t.window.size.count - 1;
    t.input = window_pixels(&t.window, value_shape(op_operand(k->anchor, 0)));
    t.output = window_pixels(&t.window, value_shape(op_result(k->anchor, 0)));
    return t;
}

void emit_window_tile(KernelBuilder *k, Dims line, Dim first) {
    Tile t = describe(k);
    t.pixel = line;
    t.one_span = true;
    emit_any_tile(&t, first);
}

void emit_window_line(KernelBuilder *k, Dims line) {
    Tile t = describe(k);
    t.pixel = line;
    emit_line(&t);
}

Dim emit_window(KernelBuilder *k) {
    Tile t = describe(k);
    Dims lines = dims_slice(t.output, 0, t.last + 1);
    LOOP_RANGE (k->f, task, k->begin, k->end, dims_product(lines))
        emit_window_line(k, loop_let_unflattened(k->f, task, lines));
    return dims_product(lines);
}
