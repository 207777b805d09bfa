/* A contraction fetches what it needs next while its tiles multiply. A core has few misses
 * in flight, so the lines are asked for a few at a time, at an even pace. */
#include "codegen/kernels/contraction.h"

enum { CACHE_LINE = 64, MOST_LINES_AT_ONCE = 16, EPILOGUE_STRETCHES = 4 };

typedef struct Region Region;
typedef bool Locate(const Contraction *c, const Region *r, Dim strip, Dim offset, Place *place);

/* A rectangle of a value: `strips` runs of `length` elements that are neighbours in memory. */
struct Region {
    Locate *locate;
    const Value *value;
    int64_t strips, length;
    Inst *buffer; /* these two are for a tile of the result's shape */
    Dim first_row;
};

static int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

static bool in_tile(const Contraction *c, const Region *r, Dim row, Dim column, Place *place) {
    Dims position = row_position(c, dim_add(r->first_row, row));
    Dims index = result_index(c, position, dim_add(span_first(c->spans.at[0]), column));
    *place = (Place){r->buffer, value_dtype(r->value), dims_flatten(index, value_shape(r->value))};
    return true;
}

static bool in_next_panel(const Contraction *c, const Region *r, Dim step, Dim column,
                          Place *place) {
    Contraction next = *c;
    next.outer = c->ahead->outer;
    column = dim_add(dim_times(c->ahead->panel, c->k->columns), column);
    return kernel_locate(c->k, r->value,
                         right_index(&next, DIMS(dim_add(c->ahead->first_step, step)), column),
                         place);
}

static bool in_next_transposed_panel(const Contraction *c, const Region *r, Dim strip, Dim offset,
                                     Place *place) {
    return in_next_panel(c, r, offset, strip, place);
}

static bool in_next_left_copy(const Contraction *c, const Region *r, Dim step, Dim row,
                              Place *place) {
    Dims depth = DIMS(dim_add(dim_add(c->first_step, c->steps), step));
    return kernel_locate(c->k, r->value,
                         left_index(c, row_position(c, dim_add(c->first_row, row)), depth), place);
}

/* Share number `share` of `shares`. It is whole strips or an even part of one, so that its lines
 * lie at constant distances. */
static void prefetch_region(const Contraction *c, const Region *r, Dim share, int64_t shares) {
    LoopFunction *f = c->k->f;
    int64_t line = CACHE_LINE / dtype_size(value_dtype(r->value));
    int64_t lines = ceil_div(r->length, line), count = ceil_div(lines * r->strips, shares);
    if (count > MOST_LINES_AT_ONCE) count = MOST_LINES_AT_ONCE;
    int64_t parts = lines / count ? lines / count : 1, width = ceil_div(lines, parts);
    int64_t strips = ceil_div(count, lines), needed = ceil_div(r->strips, strips) * parts;
    WHEN (f, loop_less(f, share, dim_of(needed))) {
        Dims at = loop_let_unflattened(f, share, DIMS(dim_of(needed / parts), dim_of(parts)));
        for (int i = 0; i < strips; i++) {
            Place place;
            if (!r->locate(c, r, dim_plus(dim_times(at.at[0], strips), i),
                           dim_times(at.at[1], width * line), &place))
                break;
            for (int j = 0; j < width; j++)
                loop_prefetch(f, place.buffer, memory_dtype(place.dtype),
                              dim_plus(place.offset, j * line));
        }
    }
}

static int64_t stretch_steps(const Contraction *c) {
    return dim_is_constant(c->steps) ? c->steps.constant : op_int(c->k->fused, "depth");
}

static bool is_read_by_epilogue(const Contraction *c, const Value *argument) {
    if (!dims_equal(value_shape(argument), value_shape(op_result(c->k->anchor, 0)))) return false;
    FOR_EACH_USE (use, argument)
        if (op_class(use_op(use)) == CLASS_ELEMENTWISE) return true;
    return false;
}

static bool is_first_with_buffer(const KernelBuilder *k, int number) {
    for (int i = 0; i < number; i++)
        if (k->buffers[i] == k->buffers[number]) return false;
    return true;
}

/* The tile's own part of each result, and of what its epilogue reads, over its last stretches. */
static void prefetch_epilogue(const Contraction *c, Dim tile, Dim share, int64_t shares) {
    const KernelBuilder *k = c->k;
    if (c->sums) {
        Dim depth = c->depth_shape.at[0], stretch = dim_of(op_int(k->fused, "depth"));
        Dim later =
            dim_div(dim_max(dim_plus(dim_sub(depth, c->first_step), -1), dim_of(0)), stretch);
        share = dim_add(dim_times(later, shares), share);
        shares *= dim_typical(
            dim_min(dim_ceil_div(dim_max(depth, stretch), stretch), dim_of(EPILOGUE_STRETCHES)));
    }
    int operands = op_operand_count(k->fused);
    for (int i = 0; i < operands + op_result_count(k->fused); i++) {
        const Value *value =
            i < operands ? block_argument(op_body(k->fused), i) : kernel_result(k, i - operands);
        if ((i < operands && !is_read_by_epilogue(c, value)) || !is_first_with_buffer(k, i) ||
            value_rank(value) != value_rank(op_result(k->anchor, 0)))
            continue;
        Region region = {in_tile,       value,
                         k->rows,       (int64_t)c->spans.count * c->spans.at[0].lanes,
                         k->buffers[i], dim_add(c->first_row, dim_times(tile, k->rows))};
        prefetch_region(c, &region, share, shares);
    }
}

void prefetch_share(const Contraction *c, Dim tile, Dim share) {
    KernelBuilder *k = c->k;
    int64_t steps = stretch_steps(c), shares = ceil_div(steps, STEPS_PER_PREFETCH);
    prefetch_epilogue(c, tile, share, shares);

    share = dim_add(dim_times(tile, shares), share);
    shares *= tiles_in_block(k);
    Region right = right_is_transposed(c)
                       ? (Region){in_next_transposed_panel, c->right, k->columns, steps}
                       : (Region){in_next_panel, c->right, steps, k->columns};
    prefetch_region(c, &right, share, shares);

    /* A left operand that is not copied arrives at an even pace by itself. */
    if (!c->left_copy || !c->sums) return;
    Region left = {in_next_left_copy, c->left, steps, k->rows * tiles_in_block(k)};
    prefetch_region(c, &left, dim_add(dim_times(c->turn, shares), share),
                    shares * panels_in_run(k));
}

/* ---- A pointwise conv on a large image would wait for its rows, which come from beyond L2. Those
 * of the next block lie side by side, so all the steps of this block share them out. ---- */

/* `turn` counts the steps that the block has taken, through all its panels. */
static void prefetch_rows(const Contraction *c, int buffer, const Value *value, Dim next_row,
                          Dim turn) {
    const KernelBuilder *k = c->k;
    if (dim_typical(type_bytes(value_type(value))) <= k->target->l2_bytes) return;
    int64_t width = value_dim(value, value_rank(value) - 1).constant;
    int64_t steps = c->steps.constant * ceil_div(c->columns.constant, k->columns);
    int64_t pace = ceil_div(k->rows * width, steps);
    Dim first = dim_add(dim_times(next_row, width), dim_times(turn, pace));
    for (int64_t i = 0; i < pace; i += CACHE_LINE / dtype_size(value_dtype(value)))
        loop_prefetch(k->f, k->buffers[buffer], memory_dtype(value_dtype(value)),
                      dim_plus(first, i));
}

void prefetch_next_block(const Contraction *c, Dim first_row, Dim tile, Dim step) {
    const KernelBuilder *k = c->k;
    if (!op_is_pointwise_conv(k->anchor) || !c->window.channels_last || c->outer.count) return;
    Dim tiles = dim_of(op_int(k->fused, "block"));
    Dim next_row = dim_add(first_row, dim_times(dim_sub(tiles, tile), k->rows));
    Dim panel = dim_div(span_first(c->spans.at[0]), dim_of(k->columns));
    Dim turn = dim_add(dim_mul(dim_add(dim_mul(panel, tiles), tile), c->steps), step);
    int operands = op_operand_count(k->fused);
    for (int i = 0; i < operands; i++) {
        const Value *operand = block_argument(op_body(k->fused), i);
        if (operand == c->left ||
            dims_equal(value_shape(operand), value_shape(op_result(k->anchor, 0))))
            prefetch_rows(c, i, operand, next_row, turn);
    }
    for (int i = 0; i < op_result_count(k->fused); i++)
        if (value_tie(op_result(k->fused, i)) == NOT_TIED)
            prefetch_rows(c, operands + i, op_result(k->anchor, 0), next_row, turn);
}
