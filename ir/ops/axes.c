#include "ir/ops/axes.h"

Dims spliced_shape(const Value *x, int first, int end, Dims middle) {
    Dims shape = value_shape(x);
    if (first > end || end > shape.count) return shape; /* only after an error */
    return dims_join(dims_join(dims_slice(shape, 0, first), middle),
                     dims_slice(shape, end, shape.count));
}

Value *insert_axis(Builder *b, Value *x, int axis) {
    return ir_reshape(b, x, spliced_shape(x, axis, axis, DIMS(dim_of(1))));
}

Value *drop_axes(Builder *b, Value *x, Ints axes) {
    Dims shape = value_shape(x), kept = {0};
    for (int axis = 0; axis < shape.count; axis++) {
        if (ints_find(axes, axis) < 0)
            kept.at[kept.count++] = shape.at[axis];
        else if (!ir_require(b, shape.at[axis], RELATION_EQUAL, dim_of(1),
                             "the size of axis %d, which is dropped", axis))
            return ir_poison(b);
    }
    return ir_reshape(b, x, kept);
}

Value *take_index(Builder *b, Value *x, int axis, int64_t index) {
    return drop_axes(b, ir_slice_axis(b, x, axis, dim_of(index), 1, dim_of(1)), INTS(axis));
}

Value *merge_axes(Builder *b, Value *x, int first, int end) {
    if (first > end || end > value_rank(x)) return x; /* only after an error */
    Dim merged = dims_product(dims_slice(value_shape(x), first, end));
    return ir_reshape(b, x, spliced_shape(x, first, end, DIMS(merged)));
}

Value *move_axis(Builder *b, Value *x, int from, int to) {
    if (value_rank(x) < 2) return x;
    Ints perm = {value_rank(x)};
    for (int i = 0, next = 0; i < perm.count; i++) {
        next += next == from;
        perm.at[i] = i == to ? from : next++;
    }
    return ir_transpose(b, x, perm);
}

Value *to_channels_first(Builder *b, Value *x, bool channels_last) {
    return channels_last ? move_axis(b, x, value_rank(x) - 1, 1) : x;
}

Value *from_channels_first(Builder *b, Value *x, bool channels_last) {
    return channels_last ? move_axis(b, x, 1, value_rank(x) - 1) : x;
}
