/* The Winograd stage; ir/core/winograd.h has its terms. A task keeps all in its scratch memory:
 *
 *   for each stretch of the input channels
 *       transform the inputs of the task's patches
 *       for each panel, and each row of points
 *           transform the filter, and add its products with the inputs to the sums
 *   transform the sums, and finish the pixels
 *
 * The filter is transformed anew by every task. Stored so, it would be four times as large, and
 * take longer to come from memory than it takes to compute. */
#include "codegen/kernels/winograd.h"

typedef void Transform(LoopFunction *f, int patch, Inst **x);
typedef Inst *Square[WINOGRAD_POINTS][WINOGRAD_POINTS];

static void transform_column(const Winograd *w, Transform *transform, Square square, int column) {
    Inst *line[WINOGRAD_POINTS];
    for (int i = 0; i < WINOGRAD_POINTS; i++) line[i] = square[i][column];
    transform(w->k->f, w->patch, line);
    for (int i = 0; i < WINOGRAD_POINTS; i++) square[i][column] = line[i];
}

/* [n, y, x] of the first pixel of one of the task's patches. */
static Dims patch_corner(const Winograd *w, Dim number) {
    Dims at = loop_let_unflattened(w->k->f, dim_add(w->first_patch, number), w->patches);
    return DIMS(at.at[0], dim_times(at.at[1], w->patch), dim_times(at.at[2], w->patch));
}

static Dim first_panel(const Winograd *w) { return dim_times(w->group, w->task.panels); }

static Dim panel_count(const Winograd *w) {
    Dim all = dim_ceil_div(w->columns, dim_of(w->task.columns));
    if (all.constant % w->task.panels == 0) return dim_of(w->task.panels);
    return dim_min(dim_sub(all, first_panel(w)), dim_of(w->task.panels));
}

bool begin_columns(const Winograd *w, Dim panel, Dim vector) {
    KernelBuilder *k = w->k;
    Dim first = dim_add(dim_times(dim_add(first_panel(w), panel), w->task.columns),
                        dim_times(vector, w->lanes));
    Dim count = dim_of(w->lanes);
    if (w->columns.constant % w->lanes) count = dim_min(dim_sub(w->columns, first), count);
    bool are_whole = w->vectors == 1 || w->columns.constant % w->task.columns == 0;
    if (!when_begin(k->f,
                    are_whole ? loop_int(k->f, BOOL, true) : loop_less(k->f, first, w->columns)))
        return false;
    k->span = span_create(k->f, first, count, w->lanes);
    return true;
}

/* ---- The scratch memory ---- */

Access scratch_at(const Winograd *w, int64_t start, Dims index, Ints strides, int lanes) {
    Dim offset = dim_of(start);
    for (int i = 0; i < index.count; i++)
        offset = dim_add(offset, dim_times(index.at[i], strides.at[i]));
    return (Access){w->scratch, F32, offset, lanes};
}

Access input_at(const Winograd *w, Dim point, Dim patch, Dim step, int lanes) {
    return scratch_at(w, w->layout.inputs, DIMS(point, patch, step),
                      INTS(w->layout.input_plane, w->task.depth, 1), lanes);
}

Access sum_at(const Winograd *w, Dim panel, Dim point, Dim patch, Dim vector) {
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
    w.by_line = w.task.by_line && w.vectors == 1;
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
