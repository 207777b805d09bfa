/* The Winograd stage; ir/core/winograd.h has its terms. A task keeps all in its scratch memory:
 *
 *   for each stretch of the input channels
 *       transform the inputs of the task's patches
 *       for each panel, and each row of points
 *           transform the filter, into L1
 *           for each point of the row, and each tile: add the products to the sums
 *   transform the sums, and finish the pixels
 *
 * The filter is transformed anew by every task. Stored so, it would be four times as large, and
 * take longer to come from memory than it takes to compute. */
#include "codegen/kernels/kernel.h"
#include "codegen/kernels/winograd_transforms.h"

typedef struct Winograd {
    KernelBuilder *k;
    WinogradTask task;
    WinogradScratch layout;
    Inst *scratch;
    Window window;
    int patch, points;  /* along one axis */
    int lanes, vectors; /* of a tile's row */
    Dims patches;
    Dim channels, columns;
    Dims slabs; /* the filter in the order of its use: [groups of panels, stretches, panels] */
    /* The task's. */
    Dim first_patch, patch_count, group;
    Dim stretch, steps;
} Winograd;

typedef void Transform(LoopFunction *f, int patch, Inst **x);
typedef Inst *Square[MOST_POINTS][MOST_POINTS];

static void transform_column(const Winograd *w, Transform *transform, Square square, int column) {
    Inst *line[MOST_POINTS];
    for (int i = 0; i < MOST_POINTS; i++) line[i] = square[i][column];
    transform(w->k->f, w->patch, line);
    for (int i = 0; i < MOST_POINTS; i++) square[i][column] = line[i];
}

/* [n, y, x] of the first pixel of one of the task's patches. */
static Dims patch_corner(const Winograd *w, Dim number) {
    Dims at = loop_let_unflattened(w->k->f, dim_add(w->first_patch, number), w->patches);
    return DIMS(at.at[0], dim_times(at.at[1], w->patch), dim_times(at.at[2], w->patch));
}

static Dim first_channel(const Winograd *w) { return dim_times(w->stretch, w->task.depth); }

static Dim first_panel(const Winograd *w) { return dim_times(w->group, w->task.panels); }

static Dim panel_count(const Winograd *w) {
    Dim all = dim_ceil_div(w->columns, dim_of(w->task.columns));
    if (all.constant % w->task.panels == 0) return dim_of(w->task.panels);
    return dim_min(dim_sub(all, first_panel(w)), dim_of(w->task.panels));
}

/* Opens a branch in which the span is a vector of a panel, unless that lies past the last column.
 * The products go on there, of whatever the scratch memory holds, and are never read. */
static bool begin_columns(const Winograd *w, Dim panel, Dim vector) {
    KernelBuilder *k = w->k;
    Dim first = dim_add(dim_times(dim_add(first_panel(w), panel), w->task.columns),
                        dim_times(vector, w->lanes));
    Dim count = dim_of(w->lanes);
    if (w->columns.constant % w->lanes) count = dim_min(dim_sub(w->columns, first), count);
    bool are_whole = w->columns.constant % w->task.columns == 0;
    if (!when_begin(k->f,
                    are_whole ? loop_int(k->f, BOOL, true) : loop_less(k->f, first, w->columns)))
        return false;
    k->span = span_create(k->f, first, count, w->lanes);
    return true;
}

/* ---- The scratch memory ---- */

static Access scratch_at(const Winograd *w, int64_t start, Dims index, Ints strides, int lanes) {
    Dim offset = dim_of(start);
    for (int i = 0; i < index.count; i++)
        offset = dim_add(offset, dim_times(index.at[i], strides.at[i]));
    return (Access){w->scratch, F32, offset, lanes};
}

static Access input_at(const Winograd *w, Dim point, Dim patch, Dim step, int lanes) {
    return scratch_at(w, w->layout.inputs, DIMS(point, patch, step),
                      INTS(w->layout.input_plane, w->task.depth, 1), lanes);
}

static Access filter_at(const Winograd *w, Dim point, Dim step, int vector) {
    return scratch_at(w, w->layout.filter, DIMS(point, step, dim_of(vector)),
                      INTS(w->task.depth * w->task.columns, w->task.columns, w->lanes), w->lanes);
}

static Access sum_at(const Winograd *w, Dim panel, Dim point, Dim patch, Dim vector) {
    Dim plane = dim_add(dim_times(panel, (int64_t)w->points * w->points), point);
    return scratch_at(w, w->layout.sums, DIMS(plane, patch, vector),
                      INTS(w->layout.sum_plane, w->task.columns, w->lanes), w->lanes);
}

/* ---- Inputs ---- */

/* True if all of a patch's inputs lie inside the image. `corner` is the first of them. */
static Inst *is_interior(const Winograd *w, Dims corner, Dims image) {
    LoopFunction *f = w->k->f;
    Inst *down = loop_inside(f, corner.at[1], dim_plus(image.at[1], 1 - w->points));
    return loop_and(f, down, loop_inside(f, corner.at[2], dim_plus(image.at[2], 1 - w->points)));
}

static Inst *input_element(const Winograd *w, Dims pixel, bool interior) {
    KernelBuilder *k = w->k;
    const Value *x = op_operand(k->anchor, 0);
    Dims index = window_index(&w->window, pixel, k->span.index);
    if (interior) return kernel_element(k, x, index);
    Dims image = window_pixels(&w->window, value_shape(x));
    Inst *element = loop_variable(k->f, loop_number(k->f, F32, 0), k->span.lanes);
    Inst *down = loop_inside(k->f, pixel.at[1], image.at[1]);
    WHEN (k->f, loop_and(k->f, down, loop_inside(k->f, pixel.at[2], image.at[2])))
        loop_set(k->f, element, kernel_element(k, x, index));
    return loop_get(k->f, element);
}

static void transform_patch(const Winograd *w, Dim number, Dims corner, bool interior) {
    KernelBuilder *k = w->k;
    int lanes = lanes_for(dim_of(w->task.depth & -w->task.depth), k->target->vector_bytes / 4);
    SpanLoop spans = all_spans(w->channels, lanes);
    spans.first = dim_times(w->stretch, w->task.depth / lanes);
    spans.end = dim_plus(spans.first, w->task.depth / lanes);
    while (next_span(k, &spans)) {
        Square square = {0};
        for (int y = 0; y < w->points; y++) {
            for (int x = 0; x < w->points; x++) {
                Dims pixel =
                    DIMS(corner.at[0], dim_plus(corner.at[1], y), dim_plus(corner.at[2], x));
                square[y][x] = input_element(w, pixel, interior);
            }
            transform_inputs(k->f, w->patch, square[y]);
        }
        Dim step = dim_sub(span_first(k->span), first_channel(w));
        for (int x = 0; x < w->points; x++) {
            transform_column(w, transform_inputs, square, x);
            for (int y = 0; y < w->points; y++)
                loop_store(k->f,
                           input_at(w, dim_of(y * w->points + x), number, step, k->span.lanes),
                           square[y][x]);
        }
    }
}

static void transform_patches(const Winograd *w) {
    LoopFunction *f = w->k->f;
    Dims image = window_pixels(&w->window, value_shape(op_operand(w->k->anchor, 0)));
    LOOP (f, number, w->patch_count) {
        Dims corner = patch_corner(w, number);
        for (int axis = 0; axis < 2; axis++)
            corner.at[axis + 1] = window_source(&w->window, axis, corner.at[axis + 1], dim_of(0));
        Inst *interior = is_interior(w, corner, image);
        WHEN (f, interior) transform_patch(w, number, corner, true);
        WHEN (f, loop_not(f, interior)) transform_patch(w, number, corner, false);
    }
}

/* ---- The filter ---- */

/* Down the filter, a row of points is the first tap, the last, or a mixture of all. */
enum { FIRST_TAP = 0, LAST_TAP = WINOGRAD_TAPS - 1, ALL_TAPS };

static Inst *tap_at(const Winograd *w, Dim step, int y, int x) {
    Dims index = DIMS(w->k->span.index, dim_add(first_channel(w), step), dim_of(y), dim_of(x));
    return kernel_element(w->k, op_operand(w->k->anchor, 1), index);
}

static void transform_filter_steps(const Winograd *w, Dim panel, Dim row, int taps) {
    LoopFunction *f = w->k->f;
    Inst *place = taps == ALL_TAPS ? place_of_point(f, w->patch, row) : NULL;
    LOOP (f, step, w->steps) {
        for (int vector = 0; vector < w->vectors; vector++) {
            if (!begin_columns(w, panel, dim_of(vector))) continue;
            Inst *line[MOST_POINTS], *down[WINOGRAD_TAPS];
            for (int x = 0; x < WINOGRAD_TAPS; x++) {
                for (int y = 0; place && y < WINOGRAD_TAPS; y++) down[y] = tap_at(w, step, y, x);
                line[x] = place ? taps_at_point(f, down, place) : tap_at(w, step, taps, x);
            }
            transform_taps(f, w->patch, line);
            for (int x = 0; x < w->points; x++)
                loop_store(f, filter_at(w, dim_of(x), step, vector), line[x]);
            loop_end(f);
        }
    }
    w->k->span = SCALAR_SPAN;
}

static void transform_filter_row(const Winograd *w, Dim panel, Dim row) {
    LoopFunction *f = w->k->f;
    WHEN (f, loop_less(f, row, dim_of(1))) transform_filter_steps(w, panel, row, FIRST_TAP);
    WHEN (f, loop_inside(f, dim_plus(row, -1), dim_of(w->patch)))
        transform_filter_steps(w, panel, row, ALL_TAPS);
    WHEN (f, loop_less(f, dim_of(w->patch), row)) transform_filter_steps(w, panel, row, LAST_TAP);
}

/* Where the part of the filter starts that is used after this one; NULL if it is not in memory. */
static Inst *next_slab(const Winograd *w, Dim panel) {
    KernelBuilder *k = w->k;
    Dim next = dim_plus(dims_flatten(DIMS(w->group, w->stretch, panel), w->slabs), 1);
    Dims at = loop_let_unflattened(k->f, dim_mod(next, dims_product(w->slabs)), w->slabs);
    Dim column = dim_times(dim_add(dim_times(at.at[0], w->task.panels), at.at[2]), w->task.columns);
    Dims index = DIMS(column, dim_times(at.at[1], w->task.depth), dim_of(0), dim_of(0));
    Place place;
    if (!op_bool(k->fused, "prefetch") ||
        !kernel_locate(k, op_operand(k->anchor, 1), index, &place))
        return NULL;
    return loop_address(k->f, place.buffer, F32, place.offset);
}

/* ---- Products ---- */

typedef struct Tile {
    Dim panel, row, column; /* the last two are the point's */
    Dim number;
    Inst *next_slab;
    Inst **totals;
} Tile;

static Dim point_of(const Winograd *w, const Tile *t) {
    return dim_add(dim_times(t->row, w->points), t->column);
}

/* All the steps through a slab share out the next, so that it arrives at an even pace. */
static void prefetch_next_slab(const Winograd *w, const Tile *t, Dim step) {
    int64_t shares = (int64_t)w->points * w->points * w->task.block;
    int64_t pace = (w->task.columns * WINOGRAD_TAPS * WINOGRAD_TAPS + shares - 1) / shares;
    Dim share = dim_add(dim_times(point_of(w, t), w->task.block), t->number);
    loop_prefetch(w->k->f, t->next_slab, F32,
                  dim_times(dim_add(dim_times(share, w->task.depth), step), pace));
}

static void multiply_step(const Winograd *w, const Tile *t, Dim step) {
    LoopFunction *f = w->k->f;
    Inst **right = NEW_ARRAY(f->arena, Inst *, w->vectors);
    for (int j = 0; j < w->vectors; j++) right[j] = loop_load(f, filter_at(w, t->column, step, j));
    for (int i = 0; i < w->task.rows; i++) {
        Dim patch = dim_plus(dim_times(t->number, w->task.rows), i);
        Inst *left = loop_load(f, input_at(w, point_of(w, t), patch, step, 1));
        for (int j = 0; j < w->vectors; j++) {
            Inst *total = t->totals[i * w->vectors + j];
            loop_set(f, total, loop_fma(f, left, right[j], loop_get(f, total)));
        }
    }
}

static void store_totals(const Winograd *w, const Tile *t, bool adds) {
    LoopFunction *f = w->k->f;
    for (int i = 0; i < w->task.rows * w->vectors; i++) {
        Dim patch = dim_plus(dim_times(t->number, w->task.rows), i / w->vectors);
        Access sum = sum_at(w, t->panel, point_of(w, t), patch, dim_of(i % w->vectors));
        Inst *total = loop_get(f, t->totals[i]);
        loop_store(f, sum, adds ? loop_binary(f, SCALAR_ADD, loop_load(f, sum), total) : total);
    }
}

static void multiply_tile(const Winograd *w, Tile t) {
    LoopFunction *f = w->k->f;
    int count = (int)w->task.rows * w->vectors;
    t.totals = NEW_ARRAY(f->arena, Inst *, count);
    for (int i = 0; i < count; i++)
        t.totals[i] = loop_variable(f, loop_number(f, F32, 0), w->lanes);
    LOOP (f, step, w->steps) {
        if (t.next_slab) prefetch_next_slab(w, &t, step);
        multiply_step(w, &t, step);
    }
    Inst *is_first = loop_less(f, w->stretch, dim_of(1));
    WHEN (f, is_first) store_totals(w, &t, false);
    WHEN (f, loop_not(f, is_first)) store_totals(w, &t, true);
}

/* The last tile is a whole one too: the sums of patches that do not exist are never read. */
static void multiply_panel(const Winograd *w, Dim panel) {
    LoopFunction *f = w->k->f;
    Inst *next = next_slab(w, panel);
    Dim tiles = dim_ceil_div(w->patch_count, dim_of(w->task.rows));
    LOOP (f, row, dim_of(w->points)) {
        transform_filter_row(w, panel, row);
        LOOP (f, column, dim_of(w->points))
            LOOP (f, tile, tiles) multiply_tile(w, (Tile){panel, row, column, tile, next});
    }
}

/* ---- Outputs ---- */

/* The pixels go through a buffer, so that the epilogue is built once for each of a line. */
static void finish_pixels(const Winograd *w, Dims corner, Inst *buffer) {
    KernelBuilder *k = w->k;
    Dims image = window_pixels(&w->window, value_shape(op_result(k->anchor, 0)));
    Dim side = dim_of(w->patch);
    LOOP (k->f, y, dim_min(dim_sub(image.at[1], corner.at[1]), side)) {
        for (int x = 0; x < w->patch; x++) {
            Dims pixel = DIMS(corner.at[0], dim_add(corner.at[1], y), dim_plus(corner.at[2], x));
            Dim offset = dim_times(dim_plus(dim_mul(y, side), x), w->lanes);
            WHEN (k->f, loop_less(k->f, pixel.at[2], image.at[2]))
                kernel_finish(k, window_index(&w->window, pixel, k->span.index),
                              loop_load(k->f, (Access){buffer, F32, offset, w->lanes}));
        }
    }
}

static void finish_vector(const Winograd *w, Dim number, Dims corner, Dim panel, Dim vector) {
    LoopFunction *f = w->k->f;
    if (!begin_columns(w, panel, vector)) return;
    Inst *buffer = loop_local(f, (int64_t)sizeof(float) * w->patch * w->patch * w->lanes);
    Square square = {0};
    for (int y = 0; y < w->points; y++) {
        for (int x = 0; x < w->points; x++)
            square[y][x] =
                loop_load(f, sum_at(w, panel, dim_of(y * w->points + x), number, vector));
        transform_products(f, w->patch, square[y]);
    }
    for (int x = 0; x < w->patch; x++) {
        transform_column(w, transform_products, square, x);
        for (int y = 0; y < w->patch; y++) {
            Dim offset = dim_of((int64_t)(y * w->patch + x) * w->lanes);
            loop_store(f, (Access){buffer, F32, offset, w->lanes}, square[y][x]);
        }
    }
    finish_pixels(w, corner, buffer);
    loop_end(f);
    w->k->span = SCALAR_SPAN;
}

static void finish_patches(const Winograd *w) {
    LoopFunction *f = w->k->f;
    LOOP (f, number, w->patch_count) {
        Dims corner = patch_corner(w, number);
        LOOP (f, panel, panel_count(w))
            LOOP (f, vector, dim_of(w->vectors)) finish_vector(w, number, corner, panel, vector);
    }
}

/* ---- Tasks ---- */

static void emit_task(Winograd w, Dim block, Dim group) {
    LoopFunction *f = w.k->f;
    Dim most = dim_of(w.task.rows * w.task.block), depth = dim_of(w.task.depth);
    w.group = group;
    w.first_patch = dim_mul(block, most);
    w.patch_count = dim_min(dim_sub(dims_product(w.patches), w.first_patch), most);
    LOOP (f, stretch, w.slabs.at[1]) {
        w.stretch = stretch;
        bool is_even = dim_is(dim_mod(w.channels, depth), 0);
        w.steps = is_even ? depth : dim_min(dim_sub(w.channels, first_channel(&w)), depth);
        transform_patches(&w);
        LOOP (f, panel, panel_count(&w)) multiply_panel(&w, panel);
    }
    finish_patches(&w);
}

static Winograd describe(KernelBuilder *k) {
    const Value *filter = op_operand(k->anchor, 1);
    Winograd w = {k, kernel_winograd_task(k->fused), .window = op_window(k->anchor),
                  .channels = value_dim(filter, 1), .columns = value_dim(filter, 0)};
    w.layout = winograd_scratch(w.task);
    w.patch = (int)w.task.patch;
    w.points = w.patch + WINOGRAD_TAPS - 1;
    w.lanes = lanes_for(dim_of(k->columns & -k->columns), k->target->vector_bytes / 4);
    w.vectors = k->columns / w.lanes;
    w.patches = winograd_patches(k->anchor, w.patch);
    w.slabs = DIMS(dim_ceil_div(w.columns, dim_of(w.task.columns * w.task.panels)),
                   dim_ceil_div(w.channels, dim_of(w.task.depth)), dim_of(w.task.panels));
    return w;
}

Dim emit_winograd(KernelBuilder *k) {
    Winograd w = describe(k);
    Dim blocks = dim_ceil_div(dims_product(w.patches), dim_of(w.task.rows * w.task.block));
    Dims grid = DIMS(blocks, w.slabs.at[0]);
    w.scratch = kernel_borrow_scratch(k);
    LOOP_RANGE (k->f, task, k->begin, k->end, dims_product(grid)) {
        Dims at = loop_let_unflattened(k->f, task, grid);
        emit_task(w, at.at[0], at.at[1]);
    }
    kernel_return_scratch(k, w.scratch);
    return dims_product(grid);
}
