/* direct_conv and direct_input_grad. A task is a block of images and pixels by a panel of channels,
 * and a tile is one pixel of several images. The filter is turned into panels, a stretch of its
 * other channels at a time, so it is read from memory once and never written. */
#include "codegen/kernels/direct.h"

enum { LONGEST_STRETCH = 128, BLOCK_IMAGES = 16 };

typedef struct Job {
    Direct *d;
    bool is_forward;
    bool is_pointwise; /* then every pixel counts as an image */
    Dims shape;        /* the result's pixels */
    Dim images, pixels;
    int64_t depth, columns; /* the channels that are read, and written */
    int64_t block_images, block_pixels, stretch;
    /* The task's, and its current stretch. */
    Dim first_image, image_count, first_pixel, pixel_count;
    Dim first_step, steps;
} Job;

/* ---- The panel: [tap, step, column] ---- */

/* `cell` counts from the first tap of that column and step, and may run on into later ones. */
static Inst *filter_element(const Job *j, Dim column, Dim step, Dim cell) {
    const Value *filter = op_operand(j->d->k->anchor, 1);
    Dim channel = dim_add(j->first_step, step);
    Dim inner = dim_add(dim_times(j->is_forward ? channel : column, j->d->taps), cell);
    Dims index = dims_unflatten(inner, dims_slice(value_shape(filter), 1, value_rank(filter)));
    return kernel_element(j->d->k, filter,
                          dims_join(DIMS(j->is_forward ? column : channel), index));
}

/* Reads a run of `length` cells for each column of a span, and turns squares of them. */
static void turn_cells(const Job *j, int span, Dim step, Dim length) {
    Direct *d = j->d;
    KernelBuilder *k = d->k;
    Inst **square = NEW_ARRAY(k->f->arena, Inst *, d->lanes);
    SpanLoop cells = all_spans(length, d->lanes);
    for (cells.same_width = true; next_span(k, &cells);) {
        for (int i = 0; i < d->lanes; i++) {
            Dim column = dim_min(dim_plus(span_first(d->spans[span]), i), dim_of(j->columns - 1));
            square[i] = filter_element(j, column, step, k->span.index);
        }
        loop_transpose(k->f, square, d->lanes);
        for (int i = 0; i < d->lanes; i++) {
            Dim cell = dim_plus(span_first(k->span), i), taps = dim_of(d->taps);
            Dim row = dim_add(dim_times(dim_mod(cell, taps), j->stretch),
                              dim_add(step, dim_div(cell, taps)));
            WHEN (k->f, loop_less(k->f, cell, length))
                loop_store(k->f, direct_access(d, d->panel, row, span), square[i]);
        }
    }
}

static void copy_filter(const Job *j) {
    Direct *d = j->d;
    KernelBuilder *k = d->k;
    if (j->is_forward) {
        for (int span = 0; span < d->span_count; span++)
            turn_cells(j, span, dim_of(0), dim_times(j->steps, d->taps));
        return;
    }
    LOOP (k->f, step, j->steps) {
        for (int span = 0; span < d->span_count; span++) {
            k->span = d->spans[span];
            if (d->taps > 1)
                turn_cells(j, span, step, dim_of(d->taps));
            else
                loop_store(k->f, direct_access(d, d->panel, step, span),
                           filter_element(j, k->span.index, step, dim_of(0)));
        }
    }
}

/* At the next stretch or, after the last, at the first of the next panel. */
static void look_ahead(const Job *j) {
    Direct *d = j->d;
    KernelBuilder *k = d->k;
    int64_t stride = d->conv.in * d->taps, stretches = (j->depth - 1) / j->stretch + 1;
    Dim next = dim_plus(dim_div(j->first_step, dim_of(j->stretch)), 1);
    Dim step = dim_times(dim_mod(next, dim_of(stretches)), j->stretch);
    Dim column =
        dim_add(span_first(d->spans[0]), dim_times(dim_div(next, dim_of(stretches)), k->columns));
    Dim first = dim_add(dim_times(j->is_forward ? column : step, stride),
                        dim_times(j->is_forward ? step : column, d->taps));
    int64_t pixels = dim_typical(j->pixels);
    int64_t pairs = j->is_pointwise ? 1 : direct_pair_count(d) * j->block_pixels;
    direct_look_ahead(d, ((j->block_images - 1) / k->rows + 1) * pairs / (pixels < 1 ? 1 : pixels));
    int64_t runs = j->is_forward ? k->columns : j->stretch;
    direct_want(d, op_operand(k->anchor, 1),
                (Wanted){.first = first, runs, k->columns * j->stretch / runs * d->taps, stride});
}

/* ---- Tiles ---- */

static Dims position_of(const Job *j, Dim image, Dims place) {
    image = dim_add(j->first_image, image);
    return j->is_pointwise ? dims_unflatten(image, j->shape) : dims_join(DIMS(image), place);
}

/* `source` and `tap` are those of the spatial axes so far. */
static void emit_taps(const Job *j, DirectTile *t, Dim image, Dims place, Dims source, Dim tap) {
    const Direct *d = j->d;
    LoopFunction *f = d->k->f;
    int axis = source.count;
    if (axis < place.count) {
        int64_t size = d->conv.window.size.at[axis];
        LOOP (f, cell, dim_of(size)) {
            Dim other;
            WHEN (f, direct_partner(d, d->conv.gives, axis, place.at[axis], cell, &other)) {
                other = loop_let(f, other, value_dim(op_operand(d->k->anchor, 0), axis + 1));
                emit_taps(j, t, image, place, dims_join(source, DIMS(other)),
                          dim_add(dim_times(tap, size), cell));
            }
        }
        return;
    }
    Dims *indices = NEW_ARRAY(f->arena, Dims, t->rows);
    direct_visit(t);
    LOOP (f, step, j->steps) {
        for (int i = 0; i < t->rows; i++)
            indices[i] = dims_join(position_of(j, dim_plus(image, i), source),
                                   DIMS(dim_add(j->first_step, step)));
        direct_fetch(t, step, j->stretch);
        direct_multiply(t, indices, dim_add(dim_times(tap, j->stretch), step));
    }
}

static Dims place_of(const Job *j, Dim pixel) {
    if (j->is_pointwise) return (Dims){0};
    return loop_let_unflattened(j->d->k->f, dim_add(j->first_pixel, pixel),
                                dims_slice(j->shape, 1, j->shape.count));
}

static void emit_tile(const Job *j, Dim pixel, Dims place, Dim image, int rows) {
    DirectTile t = direct_tile(j->d, rows);
    emit_taps(j, &t, image, place, (Dims){0}, dim_of(0));
    direct_add_to_sums(&t, dim_add(dim_times(pixel, j->block_images), image), 1);
}

static void emit_pixel(const Job *j, Dim pixel) {
    KernelBuilder *k = j->d->k;
    Dims place = place_of(j, pixel);
    Dim whole = dim_div(j->image_count, dim_of(k->rows)), done = dim_times(whole, k->rows);
    LOOP (k->f, tile, whole) emit_tile(j, pixel, place, dim_times(tile, k->rows), k->rows);
    /* Only the last block has a ragged tile. An open number of images ends one by one. */
    Dim left = dim_mod(j->images, dim_of(k->rows));
    if (!dim_is_constant(left)) {
        LOOP_RANGE (k->f, image, done, j->image_count, j->image_count)
            emit_tile(j, pixel, place, image, 1);
    } else if (left.constant) {
        WHEN (k->f, loop_less(k->f, done, j->image_count))
            emit_tile(j, pixel, place, done, (int)left.constant);
    }
}

static void finish_block(const Job *j) {
    const Direct *d = j->d;
    KernelBuilder *k = d->k;
    LOOP (k->f, image, j->image_count) {
        LOOP (k->f, pixel, j->pixel_count) {
            Dims position = position_of(j, image, place_of(j, pixel));
            Dim row = dim_add(dim_times(pixel, j->block_images), image);
            for (int span = 0; span < d->span_count; span++) {
                k->span = d->spans[span];
                Inst *total = loop_load(k->f, direct_access(d, d->sums, row, span));
                kernel_finish(k, dims_join(position, DIMS(k->span.index)), total);
            }
        }
    }
}

static void emit_task(void *context) {
    Job *j = context;
    LoopFunction *f = j->d->k->f;
    direct_clear_sums(j->d, dim_times(j->pixel_count, j->block_images));
    LOOP (f, number, dim_ceil_div(dim_of(j->depth), dim_of(j->stretch))) {
        j->first_step = dim_times(number, j->stretch);
        j->steps = piece_size(dim_of(j->depth), j->first_step, j->stretch);
        copy_filter(j);
        if (op_bool(j->d->k->fused, "prefetch")) look_ahead(j);
        LOOP (f, pixel, j->pixel_count) emit_pixel(j, pixel);
    }
    finish_block(j);
}

/* ---- Tasks ---- */

static bool is_pointwise(const DirectConv *conv) {
    Ints ones = ints_repeat(conv->window.size.count, 1);
    return ints_equal(conv->window.size, ones) && ints_equal(conv->window.strides, ones) &&
           dims_equal(conv->window.pad_low, dims_repeat(ones.count, dim_of(0))) &&
           dims_equal(conv->x, conv->y);
}

/* A stretch is whole vectors long if it can be, so that the filter is turned in whole squares. */
static int64_t choose_stretch(const Job *j, int64_t row_bytes) {
    int64_t most = fewer(DIRECT_PANEL_BYTES / row_bytes / j->d->taps, LONGEST_STRETCH);
    for (int64_t length = most - most % j->d->lanes; length > most / 2; length -= j->d->lanes)
        if (j->depth % length == 0) return length;
    return even_piece(dim_of(j->depth), most);
}

static Job plan(Direct *d) {
    const DirectConv *conv = &d->conv;
    bool is_forward = conv->gives == DIRECT_Y;
    Job j = {d,
             is_forward,
             is_pointwise(conv),
             is_forward ? conv->y : conv->x,
             .depth = is_forward ? conv->in : conv->out,
             .columns = is_forward ? conv->out : conv->in};
    int image_axes = j.is_pointwise ? j.shape.count : 1;
    j.images = dims_product(dims_slice(j.shape, 0, image_axes));
    j.pixels = dims_product(dims_slice(j.shape, image_axes, j.shape.count));
    int64_t row_bytes = (int64_t)d->k->columns * dtype_size(d->dtype), tile = d->k->rows;
    int64_t rows = DIRECT_SUMS_BYTES / row_bytes;
    int64_t images = dim_is_constant(j.pixels) && j.pixels.constant < rows / BLOCK_IMAGES
                         ? rows / j.pixels.constant
                         : BLOCK_IMAGES;
    j.block_images = tile * even_piece(dim_ceil_div(j.images, dim_of(tile)), images / tile);
    j.block_pixels = even_piece(j.pixels, rows / j.block_images);
    j.stretch = choose_stretch(&j, row_bytes);
    d->adds_once = j.stretch >= j.depth;
    d->panel = loop_local(d->k->f, j.stretch * d->taps * row_bytes);
    d->sums = loop_local(d->k->f, j.block_images * j.block_pixels * row_bytes);
    return j;
}

Dim emit_direct_pixels(Direct *d) {
    KernelBuilder *k = d->k;
    Job j = plan(d);
    Dims grid = DIMS(dim_ceil_div(j.images, dim_of(j.block_images)),
                     dim_ceil_div(j.pixels, dim_of(j.block_pixels)),
                     dim_ceil_div(dim_of(j.columns), dim_of(k->columns)));
    LOOP_RANGE (k->f, task, k->begin, k->end, dims_product(grid)) {
        Dims at = loop_let_unflattened(k->f, task, grid);
        j.first_image = dim_times(at.at[0], j.block_images);
        j.image_count = piece_size(j.images, j.first_image, j.block_images);
        j.first_pixel = dim_times(at.at[1], j.block_pixels);
        j.pixel_count = piece_size(j.pixels, j.first_pixel, j.block_pixels);
        direct_with_panel(d, at.at[2], j.columns, emit_task, &j);
    }
    return dims_product(grid);
}
