/* One register tile of a contraction. Each step along the depth loads a few vectors of the right
 * operand, and multiplies them by one element of the left for each row. */
#include "codegen/kernels/contraction.h"

/* The channels of an image are too few to be worth a loop. */
enum { MOST_UNROLLED_STEPS = 4 };
enum { MOST_SPANS_TOGETHER = 4 };

typedef struct Row {
    Dims position;
    Inst *inside; /* for the current tap */
    Inst *run;    /* where that tap's channels lie, if they are side by side; or zeros */
} Row;

typedef struct Tile {
    const Contraction *c;
    KernelBuilder *k;
    Row *rows;
    const Span *spans;
    int row_count, span_count;
    Dim number;
    Inst **totals; /* row by row */
    Inst *zeros;
    Dim first; /* row */
} Tile;

static Dim inner_depth(const Tile *t) { return t->c->depth_shape.at[t->c->depth_shape.count - 1]; }

/* A tap in the padding reads from a run of zeros, which keeps all tests out of the inner loop. */
static void aim_row(Tile *t, Row *row, Dims taps) {
    LoopFunction *f = t->k->f;
    row->inside = left_is_inside(t->c, row->position, taps);
    row->run = NULL;
    if (inst_is_true(row->inside)) return;
    Dim step = dim_new_index(f->dims, "step", inner_depth(t));
    Place place;
    if (!kernel_locate(t->k, t->c->left,
                       left_index(t->c, row->position, dims_join(taps, DIMS(step))), &place))
        return;
    Dim start = dim_sub(place.offset, step);
    if (dim_depends_on(start, step)) return;
    if (!t->zeros)
        t->zeros = loop_table(f, NULL, inner_depth(t).constant * dtype_size(place.dtype));
    row->run = loop_select(
        f, row->inside, loop_address(f, place.buffer, memory_dtype(place.dtype), start), t->zeros);
}

static Inst *left_element(const Tile *t, const Row *row, Dims depth) {
    KernelBuilder *k = t->k;
    DType dtype = value_dtype(t->c->left);
    k->span = SCALAR_SPAN;
    if (row->run) return kernel_load(k, (Place){row->run, dtype, depth.at[depth.count - 1]});
    Dims index = left_index(t->c, row->position, depth);
    if (inst_is_true(row->inside)) return kernel_element(k, t->c->left, index);
    Inst *element = loop_variable(k->f, emit_identity(k->f, SCALAR_ADD, dtype), 1);
    WHEN (k->f, row->inside) loop_set(k->f, element, kernel_element(k, t->c->left, index));
    return loop_get(k->f, element);
}

/* The tiles of a task share out the next panel, so that it arrives at an even pace. */
static void prefetch_next_panel(const Tile *t, Dims depth) {
    const Contraction *c = t->c;
    Dim first_column = span_first(t->spans[0]), steps = dims_product(c->depth_shape);
    Place panel;
    if (!kernel_locate(t->k, c->right,
                       right_index(c, dims_repeat(depth.count, dim_of(0)), first_column), &panel))
        return;
    int64_t tiles = op_int(t->k->fused, "block"),
            pace = tiles ? (t->k->columns + tiles - 1) / tiles : t->k->columns;
    Dim step = dim_add(dim_mul(t->number, steps), dims_flatten(depth, c->depth_shape));
    Dim ahead = dim_add(dim_times(steps, t->k->columns), dim_times(step, pace));
    loop_prefetch(t->k->f, panel.buffer, memory_dtype(panel.dtype), dim_add(panel.offset, ahead));
}

static void emit_step(const Tile *t, Dims depth) {
    KernelBuilder *k = t->k;
    Inst **right = NEW_ARRAY(k->f->arena, Inst *, t->span_count);
    for (int j = 0; j < t->span_count; j++) {
        k->span = t->spans[j];
        right[j] = t->c->panel
                       ? panel_vector(t->c, depth.at[0], j)
                       : kernel_element(k, t->c->right, right_index(t->c, depth, k->span.index));
        right[j] = as_factor(t->c, right[j]);
    }
    if (op_bool(k->fused, "prefetch") && !t->c->ahead) prefetch_next_panel(t, depth);
    if (op_bool(k->fused, "prefetch_rows"))
        prefetch_next_block(t->c, t->first, t->number, depth.at[depth.count - 1]);
    for (int i = 0; i < t->row_count; i++) {
        Inst *left = t->c->left_copy ? copied_left_element(t->c, t->number, i, depth.at[0])
                                     : left_element(t, &t->rows[i], depth);
        left = as_factor(t->c, left);
        for (int j = 0; j < t->span_count; j++) {
            Inst *total = t->totals[i * t->span_count + j];
            loop_set(k->f, total, loop_fma(k->f, left, right[j], loop_get(k->f, total)));
        }
    }
}

/* Only whole tiles are unrolled, since the others are few. */
static void emit_steps_with_prefetches(const Tile *t) {
    const Contraction *c = t->c;
    Dim most = dim_of(STEPS_PER_PREFETCH);
    bool even = dim_is(dim_mod(c->steps, most), 0);
    int unrolled = even && t->row_count == t->k->rows ? MOST_UNROLLED_STEPS : 1;
    LOOP (t->k->f, share, dim_ceil_div(c->steps, most)) {
        prefetch_share(c, t->number, share);
        Dim done = dim_mul(share, most), first = dim_add(c->first_step, done);
        Dim steps = even ? most : dim_min(dim_sub(c->steps, done), most);
        LOOP (t->k->f, number, dim_div(steps, dim_of(unrolled)))
            for (int i = 0; i < unrolled; i++)
                emit_step(t, DIMS(dim_plus(dim_add(first, dim_times(number, unrolled)), i)));
    }
}

static void emit_depth(Tile *t, Dims depth) {
    const Contraction *c = t->c;
    if (depth.count < c->depth_shape.count - 1) {
        LOOP (t->k->f, tap, c->depth_shape.at[depth.count])
            emit_depth(t, dims_join(depth, DIMS(tap)));
        return;
    }
    for (int i = 0; i < t->row_count; i++) aim_row(t, &t->rows[i], depth);
    int period = left_period(c, t->rows[0].position, depth);
    if (period > 1) {
        LOOP (t->k->f, turn, dim_div(c->steps, dim_of(period)))
            for (int i = 0; i < period; i++)
                emit_step(t, dims_join(depth, DIMS(dim_add(c->first_step,
                                                           dim_plus(dim_times(turn, period), i)))));
        return;
    }
    if (dim_is_constant(c->steps) && c->steps.constant <= MOST_UNROLLED_STEPS) {
        for (int step = 0; step < c->steps.constant; step++)
            emit_step(t, dims_join(depth, DIMS(dim_plus(c->first_step, step))));
        return;
    }
    if (c->ahead) {
        emit_steps_with_prefetches(t);
        return;
    }
    LOOP (t->k->f, step, c->steps)
        emit_step(t, dims_join(depth, DIMS(dim_add(c->first_step, step))));
}

static Access totals_access(const Contraction *c, Inst *buffer, Dim row, int span) {
    Dim offset = dim_times(dim_plus(dim_times(row, c->spans.count), span), c->spans.at[0].lanes);
    return (Access){buffer, register_dtype(value_dtype(c->left)), offset, c->spans.at[span].lanes};
}

/* How many spans from `first` on can be one wide vector. Its operations alternate between the
 * registers, so that a long chain of them, as in gelu, does not wait for itself. */
static int spans_together(const Contraction *c, int first) {
    int whole = 0, count = 1;
    for (int j = first; j < c->spans.count && dim_is_constant(c->columns) && !c->is_conv; j++)
        whole += !c->spans.at[j].mask && c->spans.at[j].lanes == c->spans.at[0].lanes;
    while (2 * count <= whole && 2 * count <= MOST_SPANS_TOGETHER) count *= 2;
    return count;
}

static void finish_rows(const Contraction *c, Inst *buffer, Dim first, Dim count) {
    KernelBuilder *k = c->k;
    LOOP (k->f, row, count) {
        Dims position = row_position(c, dim_add(first, row));
        for (int j = 0; j < c->spans.count; j += spans_together(c, j)) {
            Access totals = totals_access(c, buffer, row, j);
            k->span = c->spans.at[j];
            totals.lanes *= spans_together(c, j);
            if (totals.lanes > k->span.lanes)
                k->span =
                    span_create(k->f, span_first(k->span), dim_of(totals.lanes), totals.lanes);
            kernel_finish(k, result_index(c, position, k->span.index), loop_load(k->f, totals));
        }
    }
    k->span = SCALAR_SPAN;
}

static Access total_in(const Tile *t, Inst *buffer, int i) {
    return totals_access(t->c, buffer, dim_of(i / t->span_count), i % t->span_count);
}

/* The tile's place in the sums, whose earlier stretches it adds to its totals. */
static Inst *resume_sums(const Tile *t) {
    const Contraction *c = t->c;
    KernelBuilder *k = t->k;
    Dim tile = dim_add(dim_times(c->turn, tiles_in_block(k)), t->number);
    Inst *sums = loop_address(k->f, c->sums, t->totals[0]->dtype,
                              dim_times(tile, (int64_t)k->rows * k->columns));
    WHEN (k->f, loop_less(k->f, dim_of(0), c->first_step)) {
        for (int i = 0; i < t->row_count * t->span_count; i++) {
            Inst *before = loop_load(k->f, total_in(t, sums, i));
            loop_set(k->f, t->totals[i],
                     loop_binary(k->f, SCALAR_ADD, before, loop_get(k->f, t->totals[i])));
        }
    }
    return sums;
}

/* The totals go through a buffer in L1, so that the epilogue is built once, not for each row. */
static void emit_epilogue(const Tile *t, Dim first, Dim count) {
    LoopFunction *f = t->k->f;
    int vectors = t->row_count * t->span_count;
    int64_t bytes = (int64_t)vectors * t->spans[0].lanes * dtype_size(t->totals[0]->dtype);
    Inst *buffer = t->c->sums ? resume_sums(t) : loop_local(f, bytes);
    for (int i = 0; i < vectors; i++)
        loop_store(f, total_in(t, buffer, i), loop_get(f, t->totals[i]));
    WHEN (f, t->c->sums ? is_last_stretch(t->c) : loop_int(f, BOOL, true))
        finish_rows(t->c, buffer, first, count);
}

/* A window's place is worked out once for the tile. A pointwise conv's is left to the simplifier,
 * which sees that splitting the row into pixels and joining them again does nothing. */
static Dims place_row(const Contraction *c, Dim row) {
    if (!c->is_conv || op_is_pointwise_conv(c->k->anchor) || c->row_shape.count == 1)
        return row_position(c, row);
    return dims_join(c->outer, loop_let_unflattened(c->k->f, row, c->row_shape));
}

void emit_contraction_tile(const Contraction *c, Dim first, Dim count, Dim number) {
    KernelBuilder *k = c->k;
    const Span *spans = c->spans.at;
    int span_count = c->spans.count;
    int row_count = dim_is_constant(count) ? (int)count.constant : k->rows - 1;
    if (row_count == 0) return;
    Tile t = {c,
              k,
              NEW_ARRAY(k->f->arena, Row, row_count),
              spans,
              row_count,
              span_count,
              number,
              NEW_ARRAY(k->f->arena, Inst *, row_count * span_count),
              .first = first};
    /* Of an open number of rows, those past the end repeat the last one and are not stored. */
    for (int i = 0; i < row_count; i++)
        t.rows[i].position =
            place_row(c, dim_add(first, i ? dim_min(dim_of(i), dim_plus(count, -1)) : dim_of(0)));
    Inst *zero = emit_identity(k->f, SCALAR_ADD, value_dtype(c->left));
    for (int i = 0; i < row_count * span_count; i++)
        t.totals[i] = loop_variable(k->f, zero, spans[i % span_count].lanes);
    emit_depth(&t, (Dims){0});
    emit_epilogue(&t, first, count);
    k->span = SCALAR_SPAN;
}
