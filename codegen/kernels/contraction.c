/* The loops around a contraction's tiles. A task is a block of rows by one panel of columns.
 * Whole tiles have no masks and no tests; the last rows and columns get tiles of their own. */
#include "codegen/kernels/contraction.h"

/* The `count` columns from `first` on, which reach the last column if they are not a whole panel.
 */
static Spans panel_spans(const Contraction *c, Dim first, Dim count) {
    KernelBuilder *k = c->k;
    int vector = k->target->vector_bytes / total_bytes(k->anchor);
    int lanes = vector < (k->columns & -k->columns) ? vector : k->columns & -k->columns;
    Dim last = dim_times(dim_div(dim_plus(count, -1), dim_of(lanes)), lanes);
    Spans spans = {NEW_ARRAY(k->f->arena, Span, k->columns / lanes)};
    for (int start = 0; start < k->columns && !dim_proves_le(count, dim_of(start));
         start += lanes) {
        /* Of an open number of columns, spans past the end repeat the last one. */
        Dim offset = dim_min(dim_of(start), last),
            size = dim_min(dim_sub(count, offset), dim_of(lanes));
        spans.at[spans.count++] =
            span_create(k->f, dim_add(first, offset), size, lanes_for(size, lanes));
    }
    return spans;
}

static int64_t tiles_in_block(const KernelBuilder *k) {
    int64_t tiles = op_int(k->fused, "block");
    return tiles ? tiles : 1;
}

static void emit_tiles(const Contraction *c, Dim block) {
    KernelBuilder *k = c->k;
    if (c->panel) copy_panel(c);
    Dim rows = dims_product(c->row_shape), whole = dim_div(rows, dim_of(k->rows));
    Dim first = dim_times(block, tiles_in_block(k)), end = dim_plus(first, tiles_in_block(k));
    LOOP_RANGE (k->f, tile, first, dim_min(end, whole), whole)
        emit_contraction_tile(c, dim_times(tile, k->rows), dim_of(k->rows), dim_sub(tile, first));

    Dim done = dim_times(whole, k->rows);
    Inst *rows_are_left = loop_less(k->f, done, rows);
    WHEN (k->f, loop_and(k->f, rows_are_left, loop_less(k->f, whole, end)))
        emit_contraction_tile(c, done, dim_sub(rows, done), dim_sub(whole, first));
}

/* A long depth is taken a stretch at a time, for all the block's rows, so that it stays in L1. */
static void emit_stretches(Contraction c, Dim block) {
    KernelBuilder *k = c.k;
    int64_t block_rows = k->rows * tiles_in_block(k), stretch = op_int(k->fused, "depth");
    c.first_row = dim_times(block, block_rows);
    Dim rows = dim_min(dim_sub(dims_product(c.row_shape), c.first_row), dim_of(block_rows));
    Inst *zero = emit_identity(k->f, SCALAR_ADD, value_dtype(c.left));
    LOOP (k->f, row, rows)
        for (int i = 0; i < c.spans.count; i++)
            loop_store(k->f, totals_access(&c, c.sums, row, i), zero);
    Dim depth = c.steps;
    bool even = dim_is(dim_mod(depth, dim_of(stretch)), 0);
    LOOP (k->f, number, dim_ceil_div(depth, dim_of(stretch))) {
        c.first_step = dim_times(number, stretch);
        c.steps = even ? dim_of(stretch) : dim_min(dim_sub(depth, c.first_step), dim_of(stretch));
        emit_tiles(&c, block);
    }
    finish_rows(&c, c.sums, c.first_row, rows);
}

static void emit_panel(Contraction c, Dim block, Dim first_column, Dim column_count) {
    c.spans = panel_spans(&c, first_column, column_count);
    if (c.spans.count == 0) return;
    if (c.sums)
        emit_stretches(c, block);
    else
        emit_tiles(&c, block);
}

static void reserve_stack(Contraction *c) {
    KernelBuilder *k = c->k;
    int64_t stretch = op_int(k->fused, "depth"),
            bytes = (int64_t)k->columns * total_bytes(k->anchor);
    c->steps = c->depth_shape.at[c->depth_shape.count - 1];
    if (!stretch) return;
    c->panel = loop_local(k->f, stretch * bytes);
    if (!dim_proves_le(c->steps, dim_of(stretch)))
        c->sums = loop_local(k->f, k->rows * tiles_in_block(k) * bytes);
}

void emit_contraction_line(KernelBuilder *k, Dims line) {
    Contraction c = contraction_describe(k);
    reserve_stack(&c);
    c.outer = line;
    Dim width = dim_of(k->columns), whole = dim_div(c.columns, width), done = dim_mul(whole, width);
    Dim blocks = dim_ceil_div(dims_product(c.row_shape), dim_of(k->rows * tiles_in_block(k)));
    LOOP (k->f, group, c.groups) {
        c.group = group;
        LOOP (k->f, block, blocks) {
            LOOP (k->f, panel, whole) emit_panel(c, block, dim_mul(panel, width), width);
            emit_panel(c, block, done, dim_sub(c.columns, done));
        }
    }
}

Dim emit_contraction(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Contraction c = contraction_describe(k);
    reserve_stack(&c);
    Dim width = dim_of(k->columns), whole = dim_div(c.columns, width), done = dim_mul(whole, width);
    Dim blocks = dim_ceil_div(dims_product(c.row_shape), dim_of(k->rows * tiles_in_block(k)));
    Dims grid = DIMS(c.groups, dims_product(c.outer_shape), blocks, dim_ceil_div(c.columns, width));
    LOOP_RANGE (f, task, k->begin, k->end, dims_product(grid)) {
        Dims at = loop_let_unflattened(f, task, grid);
        Dim block = at.at[2], panel = at.at[3];
        c.group = at.at[0];
        c.outer = loop_let_unflattened(f, at.at[1], c.outer_shape);
        Inst *is_whole = loop_less(f, panel, whole);
        WHEN (f, is_whole) emit_panel(c, block, dim_mul(loop_let(f, panel, whole), width), width);
        WHEN (f, loop_not(f, is_whole)) emit_panel(c, block, done, dim_sub(c.columns, done));
    }
    return dims_product(grid);
}
