/* All that differs between a matmul and a conv. */
#include "codegen/kernels/contraction.h"

Contraction contraction_describe(KernelBuilder *k) {
    const Op *op = k->anchor;
    Product2D sizes = contraction_sizes(op);
    Contraction c = {k,
                     op_operand(op, 0),
                     op_operand(op, 1),
                     op_is(op, "conv"),
                     .groups = dim_of(1),
                     .columns = sizes.columns,
                     .depth_shape = DIMS(sizes.depth)};
    Dims shape = value_shape(op_result(op, 0));
    bool one_row_axis = false;
    if (c.is_conv) {
        c.window = op_window(op);
        c.groups = sizes.batch;
        c.depth_shape = dims_join(dims_of(c.window.size), DIMS(value_dim(c.right, 1)));
        shape = window_pixels(&c.window, shape);
        one_row_axis = op_bool(k->fused, "by_line");
    } else {
        shape.count--;
        one_row_axis = !dim_is(sizes.batch, 1);
    }
    c.outer_shape = dims_slice(shape, 0, one_row_axis ? shape.count - 1 : 0);
    c.row_shape = dims_slice(shape, c.outer_shape.count, shape.count);
    c.steps = c.depth_shape.at[c.depth_shape.count - 1];
    return c;
}

Dims row_position(const Contraction *c, Dim row) {
    return dims_join(c->outer, dims_unflatten(row, c->row_shape));
}

static Dims matrix_index(const Value *operand, Dims batch, Dim row, Dim column) {
    Dims shape = dims_slice(value_shape(operand), 0, value_rank(operand) - 2);
    return dims_join(dims_broadcast_index(batch, shape), DIMS(row, column));
}

static Dims source_pixel(const Contraction *c, Dims pixel, Dims taps) {
    for (int i = 0; i < c->window.size.count; i++)
        pixel.at[i + 1] = window_source(&c->window, i, pixel.at[i + 1], taps.at[i]);
    return pixel;
}

Dims left_index(const Contraction *c, Dims position, Dims depth) {
    Dim inner = depth.at[depth.count - 1];
    if (!c->is_conv)
        return matrix_index(c->left, dims_slice(position, 0, position.count - 1),
                            position.at[position.count - 1], inner);
    Dim channel = dim_add(dim_mul(c->group, value_dim(c->right, 1)), inner);
    return window_index(&c->window, source_pixel(c, position, depth), channel);
}

int left_period(const Contraction *c, Dims position, Dims taps) {
    enum { LONGEST_PERIOD = 4 };
    if (!c->is_conv || !dim_is_constant(c->steps)) return 1;
    Dim step = dim_new_index(c->k->f->dims, "step", c->depth_shape.at[taps.count]);
    Place place;
    if (!kernel_locate(c->k, c->left, left_index(c, position, dims_join(taps, DIMS(step))), &place))
        return 1;
    for (int period = 1; period <= LONGEST_PERIOD; period++) {
        Dim later = dim_substitute(place.offset, step, dim_plus(step, period));
        if (c->steps.constant % period == 0 && dim_is_constant(dim_sub(later, place.offset)))
            return period;
    }
    return 1;
}

static Dim result_column(const Contraction *c, Dim column) {
    return dim_add(dim_mul(c->group, c->columns), column);
}

Dims right_index(const Contraction *c, Dims depth, Dim column) {
    Dim inner = depth.at[depth.count - 1];
    if (c->is_conv)
        return dims_join(DIMS(result_column(c, column), inner),
                         dims_slice(depth, 0, depth.count - 1));
    /* Batch axes that count as rows have size 1 in this operand. */
    Dims batch = dims_join(c->outer, dims_repeat(c->row_shape.count - 1, dim_of(0)));
    return matrix_index(c->right, batch, inner, column);
}

Dims result_index(const Contraction *c, Dims position, Dim column) {
    if (c->is_conv) return window_index(&c->window, position, result_column(c, column));
    return dims_join(position, DIMS(column));
}

Inst *as_factor(const Contraction *c, Inst *element) {
    bool rounds = contraction_precision(c->k->anchor) == PRECISION_TF32;
    return rounds ? round_to_tf32(c->k->f, element) : element;
}

Inst *left_is_inside(const Contraction *c, Dims position, Dims taps) {
    LoopFunction *f = c->k->f;
    Inst *inside = loop_int(f, BOOL, true);
    if (!c->is_conv || !op_has_padding(c->k->anchor)) return inside;
    Dims pixel = source_pixel(c, position, taps),
         sizes = window_pixels(&c->window, value_shape(c->left));
    for (int i = 1; i < pixel.count; i++)
        inside = loop_and(f, inside, loop_inside(f, pixel.at[i], sizes.at[i]));
    return inside;
}
