/* Copying a stretch of a matmul's operand, in the order in which its tiles read it. Whatever views
 * and maps lie in front of the operand are paid for once for many tiles. */
#include "codegen/kernels/contraction.h"

static Access panel_access(const Contraction *c, Dim step, int span) {
    const Span *spans = c->spans.at;
    Dim offset = dim_plus(dim_times(step, c->k->columns), (int64_t)span * spans[0].lanes);
    return (Access){c->panel, register_dtype(value_dtype(c->right)), offset, spans[span].lanes};
}

static Inst *right_element(const Contraction *c, Dim step, Dim column) {
    return kernel_element(c->k, c->right,
                          right_index(c, DIMS(dim_add(c->first_step, step)), column));
}

Inst *panel_vector(const Contraction *c, Dim step, int span) {
    step = dim_sub(step, c->first_step);
    if (!c->fills_panel) return loop_load(c->k->f, panel_access(c, step, span));
    Inst *vector = right_element(c, step, c->spans.at[span].index);
    loop_store(c->k->f, panel_access(c, step, span), vector);
    return vector;
}

/* Whether the elements of a column are neighbours in memory. */
static bool is_transposed(const Contraction *c, Dim column) {
    Dim step = dim_new_index(c->k->f->dims, "step", c->depth_shape.at[0]);
    Place place;
    return kernel_locate(c->k, c->right, right_index(c, DIMS(step), column), &place) &&
           !dim_depends_on(dim_sub(place.offset, step), step);
}

/* A square of elements is read down its columns, and turned in registers. */
static void copy_square(const Contraction *c, Dim step, int span) {
    KernelBuilder *k = c->k;
    Span columns = c->spans.at[span];
    Inst **square = NEW_ARRAY(k->f->arena, Inst *, columns.lanes);
    k->span = span_create(k->f, step, dim_of(columns.lanes), columns.lanes);
    for (int i = 0; i < columns.lanes; i++)
        square[i] = right_element(c, k->span.index, dim_plus(span_first(columns), i));
    loop_transpose(k->f, square, columns.lanes);
    for (int i = 0; i < columns.lanes; i++)
        loop_store(k->f, panel_access(c, dim_plus(step, i), span), square[i]);
}

/* Returns how many steps it has copied. */
static Dim copy_squares(const Contraction *c, int span) {
    Span columns = c->spans.at[span];
    if (columns.mask || columns.lanes == 1 || !is_transposed(c, span_first(columns)))
        return dim_of(0);
    Dim squares = dim_div(c->steps, dim_of(columns.lanes));
    LOOP (c->k->f, square, squares) copy_square(c, dim_times(square, columns.lanes), span);
    return dim_times(squares, columns.lanes);
}

static void copy_steps(const Contraction *c, Dim first, int first_span, int end_span) {
    KernelBuilder *k = c->k;
    LOOP_RANGE (k->f, step, first, c->steps, c->steps) {
        for (int span = first_span; span < end_span; span++) {
            k->span = c->spans.at[span];
            loop_store(k->f, panel_access(c, step, span), right_element(c, step, k->span.index));
        }
    }
}

void copy_panel(const Contraction *c) {
    if (!is_transposed(c, span_first(c->spans.at[0])))
        copy_steps(c, dim_of(0), 0, c->spans.count);
    else
        for (int i = 0; i < c->spans.count; i++) copy_steps(c, copy_squares(c, i), i, i + 1);
    c->k->span = SCALAR_SPAN;
}

bool right_is_transposed(const Contraction *c) {
    return is_transposed(c, span_first(c->spans.at[0]));
}

bool first_tile_can_copy(const Contraction *c) {
    Dim rows = dims_product(c->row_shape);
    if (!dim_is_constant(rows) || right_is_transposed(c)) return false;
    int64_t in_last_block = ((rows.constant - 1) % (c->k->rows * tiles_in_block(c->k))) + 1;
    const Value *right = c->right;
    while (value_op(right) && op_class(value_op(right)) == CLASS_VIEW)
        right = op_operand(value_op(right), 0);
    return in_last_block >= c->k->rows && !value_op(right);
}

/* ---- The left operand, if it is transposed: a step of a tile is one short vector. The steps lie
 * side by side, so each store runs on into the next step, and the last into one to spare. ---- */

static int64_t tile_elements(const Contraction *c) {
    return (op_int(c->k->fused, "depth") + 1) * c->k->rows;
}

static Access left_access(const Contraction *c, Dim tile, Dim step, int row, int lanes) {
    Dim offset = dim_add(dim_times(tile, tile_elements(c)), dim_times(step, c->k->rows));
    return (Access){c->left_copy, register_dtype(value_dtype(c->left)), dim_plus(offset, row),
                    lanes};
}

Inst *copied_left_element(const Contraction *c, Dim tile, int row, Dim step) {
    return loop_load(c->k->f, left_access(c, tile, dim_sub(step, c->first_step), row, 1));
}

static void copy_tile_step(const Contraction *c, Dim tile, Dim rows, Dim step) {
    KernelBuilder *k = c->k;
    Dim first = dim_add(c->first_row, dim_times(tile, k->rows));
    k->span = span_create(k->f, first, rows, lanes_for(dim_of(k->rows), 2 * k->rows));
    Dims index = left_index(c, row_position(c, k->span.index), DIMS(dim_add(c->first_step, step)));
    loop_store(k->f, left_access(c, tile, step, 0, k->span.lanes),
               kernel_element(k, c->left, index));
    k->span = SCALAR_SPAN;
}

void copy_left(const Contraction *c) {
    LoopFunction *f = c->k->f;
    Dim height = dim_of(c->k->rows), all = dims_product(c->row_shape);
    Dim rows = dim_min(dim_sub(all, c->first_row), dim_times(height, tiles_in_block(c->k)));
    Dim whole = dim_div(rows, height), rest = dim_mod(all, height);
    LOOP (f, step, c->steps) {
        LOOP (f, tile, whole) copy_tile_step(c, tile, height, step);
        if (dim_is(rest, 0)) continue;
        WHEN (f, loop_less(f, dim_mul(whole, height), rows)) copy_tile_step(c, whole, rest, step);
    }
}
