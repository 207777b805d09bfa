/* The products of Winograd's method, a row of points at a time. Either the row of the filter is
 * transformed into L1, and a tile takes one point; or, with `by_line`, a tile takes all the row's
 * points for a few patches, and transforms the filter in registers. That repeats some arithmetic,
 * but moves far less through the caches. */
#include "codegen/kernels/winograd.h"

/* Down the filter, a row of points is the first tap, the last, or a mixture of all. */
typedef enum Taps { FIRST_TAP = 0, LAST_TAP = WINOGRAD_TAPS - 1, ALL_TAPS } Taps;

typedef struct Row {
    Dim panel, number;
    Taps taps;
    Inst *place;     /* for ALL_TAPS */
    Inst *next_slab; /* to prefetch, or NULL */
} Row;

typedef struct Tile {
    const Row *row;
    Dim first_point; /* in the row */
    int points;
    Dim number;
    Inst **totals; /* [points, patches, vectors] */
} Tile;

typedef void RowEmitter(const Winograd *w, const Row *row);

/* ---- The filter ---- */

static Inst *tap_at(const Winograd *w, Dim step, int y, int x) {
    Dims index = DIMS(w->k->span.index, dim_add(first_channel(w), step), dim_of(y), dim_of(x));
    return kernel_element(w->k, op_operand(w->k->anchor, 1), index);
}

/* The row's points for one input channel and the current span. */
static void filter_line(const Winograd *w, const Row *row, Dim step, Inst **line) {
    for (int x = 0; x < WINOGRAD_TAPS; x++) {
        Inst *down[WINOGRAD_TAPS];
        for (int y = 0; row->place && y < WINOGRAD_TAPS; y++) down[y] = tap_at(w, step, y, x);
        line[x] = row->place ? taps_at_point(w->k->f, down, row->place)
                             : tap_at(w, step, (int)row->taps, x);
    }
    transform_taps(w->k->f, w->patch, line);
}

static Access filter_at(const Winograd *w, Dim point, Dim step, int vector) {
    return scratch_at(w, w->layout.filter, DIMS(point, step, dim_of(vector)),
                      INTS(w->task.depth * w->task.columns, w->task.columns, w->lanes), w->lanes);
}

static void store_filter(const Winograd *w, const Row *row) {
    LoopFunction *f = w->k->f;
    LOOP (f, step, w->steps) {
        for (int vector = 0; vector < w->vectors; vector++) {
            if (!begin_columns(w, row->panel, dim_of(vector))) continue;
            Inst *line[WINOGRAD_POINTS];
            filter_line(w, row, step, line);
            for (int x = 0; x < w->points; x++)
                loop_store(f, filter_at(w, dim_of(x), step, vector), line[x]);
            loop_end(f);
        }
    }
}

/* Builds `emit` once for each kind of row. */
static void for_each_kind(const Winograd *w, Row row, RowEmitter *emit) {
    LoopFunction *f = w->k->f;
    row.taps = FIRST_TAP;
    WHEN (f, loop_less(f, row.number, dim_of(1))) emit(w, &row);
    row.taps = LAST_TAP;
    WHEN (f, loop_less(f, dim_of(w->patch), row.number)) emit(w, &row);
    row.taps = ALL_TAPS;
    WHEN (f, loop_inside(f, dim_plus(row.number, -1), dim_of(w->patch))) {
        row.place = place_of_point(f, w->patch, row.number);
        emit(w, &row);
    }
    w->k->span = SCALAR_SPAN;
}

/* Where the part of the filter starts that is used after this one. */
static Inst *next_slab(const Winograd *w, Dim panel) {
    KernelBuilder *k = w->k;
    if (!op_bool(k->fused, "prefetch")) return NULL;
    Dim next = dim_plus(dims_flatten(DIMS(w->group, w->stretch, panel), w->slabs), 1);
    Dims at = loop_let_unflattened(k->f, dim_mod(next, dims_product(w->slabs)), w->slabs);
    Dim column = dim_times(dim_add(dim_times(at.at[0], w->task.panels), at.at[2]), w->task.columns);
    Dims index = DIMS(column, dim_times(at.at[1], w->task.depth), dim_of(0), dim_of(0));
    Place place;
    if (!kernel_locate(k, op_operand(k->anchor, 1), index, &place)) return NULL;
    return loop_address(k->f, place.buffer, F32, place.offset);
}

/* ---- Tiles ---- */

static Dim point_at(const Winograd *w, const Tile *t, int point) {
    return dim_add(dim_times(t->row->number, w->points), dim_plus(t->first_point, point));
}

static Dim patch_at(const Winograd *w, const Tile *t, int patch) {
    return dim_plus(dim_times(t->number, w->task.rows), patch);
}

/* All the steps through a slab share out the next, so that it arrives at an even pace. */
static void prefetch_next_slab(const Winograd *w, const Tile *t, Dim step) {
    enum { LINE = BUFFER_ALIGNMENT / sizeof(float) };
    int64_t groups = w->points / t->points, shares = w->points * groups * w->task.block;
    int64_t pace = (w->task.columns * WINOGRAD_TAPS * WINOGRAD_TAPS + shares - 1) / shares;
    Dim share = dims_flatten(DIMS(t->row->number, t->first_point, t->number),
                             dims_of(INTS(w->points, groups, w->task.block)));
    Dim first = dim_times(dim_add(dim_times(share, w->task.depth), step), pace);
    for (int64_t ahead = 0; ahead < pace; ahead += LINE)
        loop_prefetch(w->k->f, t->row->next_slab, F32, dim_plus(first, ahead));
}

static void multiply_step(const Winograd *w, const Tile *t, Dim step) {
    LoopFunction *f = w->k->f;
    Inst **right = NEW_ARRAY(f->arena, Inst *, WINOGRAD_POINTS * w->vectors), **total = t->totals;
    if (w->by_line)
        filter_line(w, t->row, step, right);
    else
        for (int j = 0; j < w->vectors; j++)
            right[j] = loop_load(f, filter_at(w, t->first_point, step, j));
    Access corner = input_at(w, point_at(w, t, 0), patch_at(w, t, 0), step, 1);
    Inst *inputs = loop_pinned_address(f, corner.base, F32, corner.offset);
    for (int point = 0; point < t->points; point++, right += w->vectors) {
        for (int i = 0; i < w->task.rows; i++) {
            Inst *left =
                loop_load_item(f, inputs, F32, point * w->layout.input_plane + i * w->task.depth);
            for (int j = 0; j < w->vectors; j++, total++)
                loop_set(f, *total, loop_fma(f, left, right[j], loop_get(f, *total)));
        }
    }
}

static void store_totals(const Winograd *w, const Tile *t, bool adds) {
    LoopFunction *f = w->k->f;
    int in_point = (int)w->task.rows * w->vectors;
    for (int i = 0; i < t->points * in_point; i++) {
        Access sum = sum_at(w, t->row->panel, point_at(w, t, i / in_point),
                            patch_at(w, t, i % in_point / w->vectors), dim_of(i % w->vectors));
        Inst *total = loop_get(f, t->totals[i]);
        loop_store(f, sum, adds ? loop_binary(f, SCALAR_ADD, loop_load(f, sum), total) : total);
    }
}

static void multiply_tile(const Winograd *w, Tile t) {
    LoopFunction *f = w->k->f;
    int count = t.points * (int)w->task.rows * w->vectors;
    t.totals = NEW_ARRAY(f->arena, Inst *, count);
    for (int i = 0; i < count; i++)
        t.totals[i] = loop_variable(f, loop_number(f, F32, 0), w->lanes);
    LOOP (f, step, w->steps) {
        if (t.row->next_slab) prefetch_next_slab(w, &t, step);
        multiply_step(w, &t, step);
    }
    Inst *is_first = loop_less(f, w->stretch, dim_of(1));
    WHEN (f, is_first) store_totals(w, &t, false);
    WHEN (f, loop_not(f, is_first)) store_totals(w, &t, true);
}

/* The last tile is a whole one too: the sums of patches that do not exist are never read. */
static void multiply_tiles(const Winograd *w, const Row *row, Dim first_point, int points) {
    LOOP (w->k->f, tile, dim_ceil_div(w->patch_count, dim_of(w->task.rows)))
        multiply_tile(w, (Tile){row, first_point, points, tile});
}

static void multiply_lines(const Winograd *w, const Row *row) {
    if (!begin_columns(w, row->panel, dim_of(0))) return;
    multiply_tiles(w, row, dim_of(0), w->points);
    loop_end(w->k->f);
}

void multiply_panel(const Winograd *w, Dim panel) {
    LoopFunction *f = w->k->f;
    Row row = {panel, .next_slab = next_slab(w, panel)};
    LOOP (f, number, dim_of(w->points)) {
        row.number = number;
        for_each_kind(w, row, w->by_line ? multiply_lines : store_filter);
        if (!w->by_line)
            LOOP (f, point, dim_of(w->points)) multiply_tiles(w, &row, point, 1);
    }
}
