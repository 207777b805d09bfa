/* The gradients of the views: each element goes back to where it was read. */
#include <stdlib.h>

#include "ir/ops/gradients.h"

void reshape_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_reshape(b, g->dy[0], value_shape(op_operand(op, 0)));
}

void transpose_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_transpose(b, g->dy[0], ints_inverse(op_ints(op, "perm")));
}

static Value *reshape_axis(Builder *b, Value *x, int axis, Dims sizes) {
    Dims shape = value_shape(x), front = dims_join(dims_slice(shape, 0, axis), sizes);
    return ir_reshape(b, x, dims_join(front, dims_slice(shape, axis + 1, shape.count)));
}

static Value *append_zeros(Builder *b, Value *x, int axis, Dim count) {
    Dims low = dims_repeat(value_rank(x), dim_of(0)), high = low;
    high.at[axis] = count;
    return ir_pad(b, x, number_like(b, x, 0), low, high);
}

/* x with `step` - 1 zeros between the neighbours along an axis. */
static Value *spread_out(Builder *b, Value *x, int axis, int64_t step) {
    Dims shape = value_shape(x);
    Dim count = shape.at[axis];
    if (step == 1 || dim_proves_le(count, dim_of(1))) return x;
    x = reshape_axis(b, x, axis, DIMS(count, dim_of(1)));
    if (value_is_poison(x)) return x;
    shape.at[axis] = dim_times(count, step);
    x = ir_reshape(b, append_zeros(b, x, axis + 1, dim_of(step - 1)), shape);
    Dim span = dim_max(dim_plus(shape.at[axis], 1 - step), dim_of(0));
    return ir_slice_axis(b, x, axis, dim_of(0), 1, span);
}

void slice_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *dx = g->dy[0];
    Dims whole = value_shape(op_operand(op, 0)), low = op_dims(op, "starts"), high = low;
    Ints steps = op_ints(op, "steps");
    for (int i = 0; i < whole.count; i++) {
        int64_t step = steps.count ? steps.at[i] : 1;
        Dim count = value_dim(dx, i), last = dim_plus(count, -1);
        if (step < 0) {
            dx = ir_slice_axis(b, dx, i, last, -1, count);
            low.at[i] = dim_add(low.at[i], dim_times(last, step));
        }
        if (!value_is_poison(dx)) dx = spread_out(b, dx, i, llabs(step));
        if (value_is_poison(dx)) return;
        Dim room = dim_sub(whole.at[i], value_dim(dx, i));
        if (!dim_proves_lt(dim_of(0), count)) /* an empty slice may start anywhere */
            low.at[i] = dim_max(dim_min(low.at[i], room), dim_of(0));
        high.at[i] = dim_sub(room, low.at[i]);
    }
    g->dx[0] = ir_pad(b, dx, number_like(b, dx, 0), low, high);
}

void unpack_gradient(Builder *b, const Op *op, const Gradients *g) {
    Dims panels = value_shape(op_operand(op, 0));
    int axis = (int)op_int(op, "axis"), last = panels.count - 1;
    Dims split = DIMS(panels.at[0], panels.at[last]);
    Dim unused = dim_sub(dims_product(split), value_dim(g->dy[0], axis));
    Value *dx = append_zeros(b, g->dy[0], axis, unused);
    if (value_is_poison(dx)) return;
    Ints perm = INTS(axis);
    for (int i = 0; i <= last; i++)
        if (i != axis && i != axis + 1) perm.at[perm.count++] = i;
    perm.at[perm.count++] = axis + 1;
    g->dx[0] = ir_transpose(b, reshape_axis(b, dx, axis, split), perm);
}
