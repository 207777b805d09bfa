/* direct_filter_grad. A task is a block of input channels, with all their taps, by a panel of
 * output channels, and a tile is one tap of several input channels. dy is copied a box of pixels at
 * a time. At the end the sums are turned, so that the epilogue runs along the filter's memory. */
#include "codegen/kernels/direct.h"

enum {
    LONGEST_STRETCH = 128, /* pixels; rounding errors grow with the length of a running sum */
    SHORTEST_LINE = 8,     /* along a shorter one, the inner loop goes through the images instead */
    LONGEST_RUN = 512,     /* cells of one output channel, in a task */
};

typedef struct Job {
    Direct *d;
    bool by_image; /* the inner loop goes through the images */
    Ints order;    /* the axes of the pixels, outermost first */
    int inner;     /* the last of them */
    Ints box;
    int64_t block;
    /* The task's, and its current box. */
    Dim part, first_channel, channels;
    Dims part_first, part_end, first, end;
} Job;

static Dim panel_row(const Job *j, Dims pixel) {
    for (int axis = 0; axis < pixel.count; axis++)
        pixel.at[axis] = dim_sub(pixel.at[axis], j->first.at[axis]);
    return dims_flatten(dims_permute(pixel, j->order), dims_permute(dims_of(j->box), j->order));
}

static void copy_box(const Job *j, Dims pixel) {
    const Direct *d = j->d;
    KernelBuilder *k = d->k;
    int axis = pixel.count;
    if (axis < j->box.count) {
        LOOP_RANGE (k->f, position, j->first.at[axis], j->end.at[axis], d->conv.y.at[axis])
            copy_box(j, dims_join(pixel, DIMS(position)));
        return;
    }
    for (int span = 0; span < d->span_count; span++) {
        k->span = d->spans[span];
        loop_store(
            k->f, direct_access(d, d->panel, panel_row(j, pixel), span),
            kernel_element(k, op_operand(k->anchor, 1), dims_join(pixel, DIMS(k->span.index))));
    }
}

/* ---- Tiles ---- */

/* The pixels of the box at which one tap lies inside x. */
typedef struct Reach {
    Dims taps, first, end;
} Reach;

static Reach reach_of(const Job *j, Dims taps) {
    const DirectConv *conv = &j->d->conv;
    Reach reach = {taps, j->first, j->end};
    for (int axis = 1; axis < j->box.count; axis++) {
        Dim shift = window_source(&conv->window, axis - 1, dim_of(0), taps.at[axis - 1]);
        Dim stride = dim_of(conv->window.strides.at[axis - 1]);
        reach.first.at[axis] =
            dim_max(j->first.at[axis], dim_ceil_div(dim_times(shift, -1), stride));
        reach.end.at[axis] =
            dim_min(j->end.at[axis], dim_ceil_div(dim_sub(conv->x.at[axis], shift), stride));
    }
    return reach;
}

static void emit_step(const Job *j, const DirectTile *t, Dims taps, Dims pixel, Dim channel) {
    Dims source = pixel, *indices = NEW_ARRAY(j->d->k->f->arena, Dims, t->rows);
    for (int i = 0; i < taps.count; i++)
        source.at[i + 1] = window_source(&j->d->conv.window, i, pixel.at[i + 1], taps.at[i]);
    for (int i = 0; i < t->rows; i++)
        indices[i] = dims_join(source, DIMS(dim_plus(dim_add(j->first_channel, channel), i)));
    direct_fetch(t, dim_sub(pixel.at[j->inner], j->first.at[j->inner]), j->box.at[j->inner]);
    direct_multiply(t, indices, panel_row(j, pixel));
}

static void emit_pixels(const Job *j, DirectTile *t, const Reach *reach, Dims pixel, int level,
                        Dim channel) {
    if (level == j->order.count) {
        emit_step(j, t, reach->taps, pixel, channel);
        return;
    }
    if (level == j->order.count - 1) direct_visit(t);
    int64_t axis = j->order.at[level];
    LOOP_RANGE (j->d->k->f, position, reach->first.at[axis], reach->end.at[axis],
                j->d->conv.y.at[axis]) {
        pixel.at[axis] = position;
        emit_pixels(j, t, reach, pixel, level + 1, channel);
    }
}

static void emit_tile(const Job *j, const Reach *reach, Dim tap, Dim channel, int rows) {
    DirectTile t = direct_tile(j->d, rows);
    emit_pixels(j, &t, reach, j->first, 0, channel);
    direct_add_to_sums(&t, dim_add(dim_times(channel, j->d->taps), tap), j->d->taps);
}

/* The last block may have another ragged tile than the others. */
static void emit_tap(const Job *j, Dim tap) {
    KernelBuilder *k = j->d->k;
    Reach reach = reach_of(j, loop_let_unflattened(k->f, tap, dims_of(j->d->conv.window.size)));
    Dim whole = dim_div(j->channels, dim_of(k->rows)), done = dim_times(whole, k->rows);
    LOOP (k->f, tile, whole) emit_tile(j, &reach, tap, dim_times(tile, k->rows), k->rows);
    int usual = (int)(j->block % k->rows), last = (int)(j->d->conv.in % j->block % k->rows);
    Inst *is_last = loop_less(k->f, j->channels, dim_of(j->block));
    if (usual)
        WHEN (k->f, loop_not(k->f, is_last)) emit_tile(j, &reach, tap, done, usual);
    if (last)
        WHEN (k->f, is_last) emit_tile(j, &reach, tap, done, last);
}

static int64_t tiles_in_block(const Job *j) { return (j->block - 1) / j->d->k->rows + 1; }

/* All the channels of the pixels that follow the box, since the part's other tasks need them too.
 */
static void want_next_box(const Job *j) {
    Direct *d = j->d;
    const DirectConv *conv = &d->conv;
    int64_t pixels = dims_product(dims_of(j->box)).constant;
    direct_look_ahead(d, tiles_in_block(j) * d->taps * pixels / j->box.at[j->inner]);
    Dim next = dim_plus(dims_flatten(j->first, conv->y), pixels);
    direct_want(d, op_operand(d->k->anchor, 1),
                (Wanted){.first = dim_times(next, conv->out), 1, pixels * conv->out});
    if (dims_equal(conv->x, conv->y))
        direct_want(d, op_operand(d->k->anchor, 0),
                    (Wanted){.first = dim_times(next, conv->in), 1, pixels * conv->in});
}

static void emit_boxes(Job *j, int axis) {
    LoopFunction *f = j->d->k->f;
    if (axis == j->box.count) {
        copy_box(j, (Dims){0});
        if (!j->by_image && !op_bool(j->d->k->fused, "prefetch")) want_next_box(j);
        LOOP (f, tap, dim_of(j->d->taps)) emit_tap(j, tap);
        return;
    }
    Dim size = dim_sub(j->part_end.at[axis], j->part_first.at[axis]);
    LOOP (f, number, dim_ceil_div(size, dim_of(j->box.at[axis]))) {
        Dim done = dim_times(number, j->box.at[axis]);
        j->first.at[axis] = dim_add(j->part_first.at[axis], done);
        j->end.at[axis] = dim_add(j->first.at[axis], piece_size(size, done, j->box.at[axis]));
        emit_boxes(j, axis + 1);
    }
}

/* ---- The epilogue ---- */

static int64_t padded_run(const Job *j) {
    return ((j->block * j->d->taps - 1) / j->d->lanes + 1) * j->d->lanes;
}

/* Where the panel holds a column's cells, once they are turned. */
static Access turned_access(const Job *j, Dim column, Dim cell) {
    Dim offset = dim_add(dim_times(column, padded_run(j)), cell);
    return (Access){j->d->panel, j->d->dtype, offset, j->d->lanes};
}

/* `first` is the offset of the panel's first column in the sums. */
static void turn_sums(const Job *j, Dim first) {
    const Direct *d = j->d;
    LoopFunction *f = d->k->f;
    Inst **square = NEW_ARRAY(f->arena, Inst *, d->lanes);
    LOOP (f, number, dim_of(padded_run(j) / d->lanes)) {
        Dim cell = dim_times(number, d->lanes);
        for (int i = 0; i < d->lanes; i++) {
            Access sum = direct_access(d, d->sums, dim_plus(cell, i), 0);
            sum.offset = dim_add(sum.offset, first);
            square[i] = loop_load(f, sum);
        }
        loop_transpose(f, square, d->lanes);
        for (int i = 0; i < d->lanes; i++)
            loop_store(f, turned_access(j, dim_of(i), cell), square[i]);
    }
}

static void finish_block(const Job *j) {
    const Direct *d = j->d;
    KernelBuilder *k = d->k;
    Dims shape = direct_shape(&d->conv, DIRECT_FILTER);
    LOOP (k->f, span, dim_of(d->span_count)) {
        turn_sums(j, dim_times(span, d->lanes));
        Dim first = dim_add(span_first(d->spans[0]), dim_times(span, d->lanes));
        LOOP (k->f, column, piece_size(shape.at[0], first, d->lanes)) {
            Dim out = dim_add(dim_times(j->part, d->conv.out), dim_add(first, column));
            SpanLoop cells = all_spans(dim_times(j->channels, d->taps), d->lanes);
            for (cells.same_width = true; next_span(k, &cells);) {
                Dim cell = dim_add(dim_times(j->first_channel, d->taps), k->span.index);
                Dims index = dims_unflatten(cell, dims_slice(shape, 1, shape.count));
                Inst *total = loop_load(k->f, turned_access(j, column, span_first(k->span)));
                kernel_finish(k, dims_join(DIMS(out), index), total);
            }
        }
    }
}

/* What the epilogue reads: the filter and the optimizer's state. */
static void want_filter(const Job *j) {
    Direct *d = j->d;
    KernelBuilder *k = d->k;
    int64_t stride = d->conv.in * d->taps, inner = j->box.at[j->inner];
    int64_t images = dim_is_constant(d->conv.y.at[0]) ? d->conv.y.at[0].constant : inner;
    direct_look_ahead(d, tiles_in_block(j) * direct_pair_count(d) * fewer(images, 256) / inner);
    Dim first =
        dim_add(dim_times(span_first(d->spans[0]), stride), dim_times(j->first_channel, d->taps));
    for (int i = 0; i < op_operand_count(k->fused); i++) {
        const Value *argument = block_argument(op_body(k->fused), i);
        if (type_equal(value_type(argument), value_type(op_result(k->anchor, 0))))
            direct_want(d, argument,
                        (Wanted){.first = first, k->columns, j->block * d->taps, stride});
    }
}

/* ---- Tasks ---- */

static void emit_task(void *context) {
    Job *j = context;
    direct_clear_sums(j->d, dim_of(padded_run(j)));
    if (op_bool(j->d->k->fused, "prefetch")) want_filter(j);
    emit_boxes(j, 0);
    finish_block(j);
}

static void choose_box(Job *j, int64_t pixels) {
    const DirectConv *conv = &j->d->conv;
    int count = conv->y.count;
    j->by_image = dim_typical(conv->y.at[count - 1]) < SHORTEST_LINE;
    j->inner = j->by_image ? 0 : count - 1;
    j->order = j->box = ints_range(0, count);
    for (int level = count - 1; level >= 0; level--) {
        int axis = (level + j->by_image) % count;
        j->order.at[level] = axis;
        j->box.at[axis] =
            even_piece(dim_ceil_div(conv->y.at[axis], dim_of(conv->parts.at[axis])), pixels);
        pixels /= j->box.at[axis];
    }
}

/* Whole vectors of channels, if there is room, keep the epilogue's accesses aligned. */
static int64_t choose_block(const Direct *d, int64_t row_bytes) {
    int64_t most = fewer(DIRECT_SUMS_BYTES / row_bytes, LONGEST_RUN) / d->taps;
    if (d->conv.in <= most || most < d->lanes) return even_piece(dim_of(d->conv.in), most);
    Dim vectors = dim_ceil_div(dim_of(d->conv.in), dim_of(d->lanes));
    return d->lanes * even_piece(vectors, most / d->lanes);
}

Dim emit_direct_filter(Direct *d) {
    KernelBuilder *k = d->k;
    int64_t bytes = dtype_size(d->dtype), row_bytes = k->columns * bytes;
    Job j = {d, .block = choose_block(d, row_bytes), .first = d->conv.y, .end = d->conv.y};
    int64_t stretch = fewer(k->target->l1_bytes / 2 / row_bytes, LONGEST_STRETCH);
    choose_box(&j, stretch);
    d->adds_once = dims_equal(dims_of(j.box), d->conv.y) && direct_part_count(&d->conv) == 1;
    int64_t turned_bytes = padded_run(&j) * d->lanes * bytes, box_bytes = stretch * row_bytes;
    d->panel = loop_local(k->f, turned_bytes > box_bytes ? turned_bytes : box_bytes);
    d->sums = loop_local(k->f, padded_run(&j) * row_bytes);

    Dim in = dim_of(d->conv.in);
    Dims grid = DIMS(dim_of(direct_part_count(&d->conv)),
                     dim_ceil_div(dim_of(d->conv.out), dim_of(k->columns)),
                     dim_ceil_div(in, dim_of(j.block)));
    LOOP_RANGE (k->f, task, k->begin, k->end, dims_product(grid)) {
        Dims at = loop_let_unflattened(k->f, task, grid);
        j.part = at.at[0];
        direct_part(d, j.part, &j.part_first, &j.part_end);
        j.first_channel = dim_times(at.at[2], j.block);
        j.channels = piece_size(in, j.first_channel, j.block);
        direct_with_panel(d, at.at[1], d->conv.out, emit_task, &j);
    }
    return dims_product(grid);
}
