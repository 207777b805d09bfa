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

int64_t tiles_in_block(const KernelBuilder *k) {
    int64_t tiles = op_int(k->fused, "block");
    return tiles ? tiles : 1;
}

static void emit_tiles(const Contraction *c, Dim block) {
    KernelBuilder *k = c->k;
    Dim rows = dims_product(c->row_shape), whole = dim_div(rows, dim_of(k->rows));
    Dim first = dim_times(block, tiles_in_block(k)), end = dim_plus(first, tiles_in_block(k));
    Contraction filling = *c;
    filling.fills_panel = c->panel && first_tile_can_copy(c);
    if (filling.fills_panel)
        emit_contraction_tile(&filling, dim_times(first, k->rows), dim_of(k->rows), dim_of(0));
    else if (c->panel)
        copy_panel(c);
    LOOP_RANGE (k->f, tile, dim_plus(first, filling.fills_panel), dim_min(end, whole), whole)
        emit_contraction_tile(c, dim_times(tile, k->rows), dim_of(k->rows), dim_sub(tile, first));

    Dim done = dim_times(whole, k->rows);
    Inst *rows_are_left = loop_less(k->f, done, rows);
    WHEN (k->f, loop_and(k->f, rows_are_left, loop_less(k->f, whole, end)))
        emit_contraction_tile(c, done, dim_sub(rows, done), dim_sub(whole, first));
}

static void emit_columns(Contraction c, Dim block, Dim first, Dim count) {
    c.spans = panel_spans(&c, first, count);
    if (c.spans.count) emit_tiles(&c, block);
}

void emit_panel(const Contraction *c, Dim block, Dim panel) {
    LoopFunction *f = c->k->f;
    Dim width = dim_of(c->k->columns), whole = dim_div(c->columns, width);
    Dim done = dim_mul(whole, width);
    Inst *is_whole =
        dim_equal(done, c->columns) ? loop_int(f, BOOL, true) : loop_less(f, panel, whole);
    WHEN (f, is_whole) emit_columns(*c, block, dim_mul(loop_let(f, panel, whole), width), width);
    WHEN (f, loop_not(f, is_whole)) emit_columns(*c, block, done, dim_sub(c->columns, done));
}

void emit_contraction_line(KernelBuilder *k, Dims line) {
    Contraction c = contraction_describe(k);
    c.outer = line;
    Dim width = dim_of(k->columns), whole = dim_div(c.columns, width), done = dim_mul(whole, width);
    Dim blocks = dim_ceil_div(dims_product(c.row_shape), dim_of(k->rows * tiles_in_block(k)));
    LOOP (k->f, group, c.groups) {
        c.group = group;
        LOOP (k->f, block, blocks) {
            LOOP (k->f, panel, whole) emit_columns(c, block, dim_mul(panel, width), width);
            emit_columns(c, block, done, dim_sub(c.columns, done));
        }
    }
}

Dim emit_contraction(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Contraction c = contraction_describe(k);
    Dim blocks = dim_ceil_div(dims_product(c.row_shape), dim_of(k->rows * tiles_in_block(k)));
    Dims grid = DIMS(c.groups, dims_product(c.outer_shape), blocks,
                     dim_ceil_div(c.columns, dim_of(k->columns)));
    if (op_int(k->fused, "depth")) {
        emit_stretches(c, dims_slice(grid, 1, grid.count));
        return dims_product(grid);
    }
    LOOP_RANGE (f, task, k->begin, k->end, dims_product(grid)) {
        Dims at = loop_let_unflattened(f, task, grid);
        c.group = at.at[0];
        c.outer = loop_let_unflattened(f, at.at[1], c.outer_shape);
        emit_panel(&c, at.at[2], at.at[3]);
    }
    return dims_product(grid);
}
