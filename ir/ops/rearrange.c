#include "ir/ops/rearrange.h"

#include "ir/ops/axes.h"

/* Equal sizes cancel first, so that the quotient of two products of open sizes stays plain. */
static Dim quotient(Dims dividend, Dims divisor) {
    for (int i = 0; i < divisor.count; i++) {
        for (int k = 0; k < dividend.count; k++)
            if (dim_equal(divisor.at[i], dividend.at[k]))
                divisor.at[i] = dividend.at[k] = dim_of(1);
    }
    return dim_div(dims_product(dividend), dims_product(divisor));
}

Value *ir_reshape_with_rest(Builder *b, Value *x, Dims shape) {
    if (value_is_poison(x)) return x;
    int rest = -1;
    for (int i = 0; i < shape.count; i++) {
        if (!dim_is(shape.at[i], -1)) continue;
        if (rest >= 0) return ir_error(b, "expected at most one size of -1, found several");
        rest = i;
        shape.at[i] = dim_of(1);
    }
    if (rest >= 0) shape.at[rest] = quotient(value_shape(x), shape);
    return ir_reshape(b, x, shape);
}

Value *ir_tile(Builder *b, Value *x, Dims times) {
    for (int i = 0; i < times.count && !value_is_poison(x); i++) {
        int axis = value_rank(x) - times.count + i;
        if (dim_is(times.at[i], 1)) continue;
        Dims repeated = spliced_shape(x, axis, axis, DIMS(times.at[i]));
        x = merge_axes(b, ir_broadcast(b, insert_axis(b, x, axis), repeated), axis, axis + 2);
    }
    return x;
}

Value *ir_triangle(Builder *b, Value *x, Value *diagonal, bool lower) {
    Dims matrix = dims_slice(value_shape(x), value_rank(x) - 2, value_rank(x));
    Value *row = ir_iota(b, matrix, 0), *own = ir_sub(b, ir_iota(b, matrix, 1), row);
    Value *kept = lower ? ir_binary(b, "le", own, diagonal) : ir_binary(b, "le", diagonal, own);
    return ir_select(b, kept, x, ir_scalar(b, value_dtype(x), 0));
}

Value *ir_depth_to_space(Builder *b, Value *x, Dim side, bool channels_outermost) {
    Dim channels = dim_div(value_dim(x, 1), dim_mul(side, side));
    Dims factors = channels_outermost ? DIMS(channels, side, side) : DIMS(side, side, channels);
    x = ir_reshape(b, x, spliced_shape(x, 1, 2, factors));
    x = ir_transpose(b, x, channels_outermost ? INTS(0, 1, 4, 2, 5, 3) : INTS(0, 3, 4, 1, 5, 2));
    return merge_axes(b, merge_axes(b, x, 4, 6), 2, 4);
}

Value *ir_space_to_depth(Builder *b, Value *x, Dim side, bool channels_outermost) {
    Dim rows = dim_div(value_dim(x, 2), side), columns = dim_div(value_dim(x, 3), side);
    x = ir_reshape(b, x, spliced_shape(x, 2, 4, DIMS(rows, side, columns, side)));
    x = ir_transpose(b, x, channels_outermost ? INTS(0, 1, 3, 5, 2, 4) : INTS(0, 3, 5, 1, 2, 4));
    return merge_axes(b, x, 1, 4);
}

static Value *wrapped(Builder *b, Value *index, Dim period) {
    return ir_op(b, "mod", VALUES(index, ir_dim(b, I64, period)), NO_ATTRS);
}

static Value *reflected(Builder *b, Value *index, Dim size, Dim reach, bool bounces) {
    Dim last = dim_plus(size, -1);
    if (!bounces) ir_require(b, size, RELATION_AT_LEAST, dim_plus(reach, 1), "the size to reflect");
    if (bounces && !dim_proves_le(reach, last))
        index = wrapped(b, index, dim_max(dim_times(last, 2), dim_of(1)));
    else
        index = ir_unary(b, "abs", index);
    Value *end = ir_dim(b, I64, last);
    return ir_sub(b, end, ir_unary(b, "abs", ir_sub(b, end, index)));
}

Value *ir_extend(Builder *b, Value *x, int axis, Border border, Dim low, Dim high) {
    if (value_is_poison(x) || (dim_is(low, 0) && dim_is(high, 0))) return x;
    Dim size = value_dim(x, axis);
    Value *index = ir_iota(b, DIMS(dim_add(size, dim_add(low, high))), 0);
    index = ir_sub(b, index, ir_dim(b, I64, low));
    if (border == BORDER_WRAP) index = wrapped(b, index, size);
    if (border == BORDER_REFLECT || border == BORDER_BOUNCE)
        index = reflected(b, index, size, dim_max(low, high), border == BORDER_BOUNCE);
    return ir_gather(b, x, index, axis); /* which repeats the edges */
}
