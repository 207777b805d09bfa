#include "ir/formats/indices.h"

#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"

static bool is_inside(Dim index, Dim size) {
    return dim_proves_le(dim_of(0), index) && dim_proves_lt(index, size);
}

static bool is_known_in_range(const Value *indices, Dim size) {
    const Tensor *constant = value_constant(indices);
    if (constant && constant->data) {
        for (int64_t i = 0; i < tensor_count(constant); i++)
            if (!is_inside(dim_of(tensor_get_int(constant, i)), size)) return false;
        return true;
    }
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!value_known_elements(indices, items, &count)) return false;
    for (int i = 0; i < count; i++)
        if (!is_inside(items[i], size)) return false;
    return true;
}

Value *checked_indices(Node *n, Value *indices, Dim size, bool wraps) {
    Builder *b = n->b;
    if (!dtype_is_integer(value_dtype(indices)))
        return node_error(n, "expected integers as indices, found %s", ir_type_name(b, indices));
    bool is_in_range = is_known_in_range(indices, size);
    indices = ir_cast(b, indices, I64);
    if (is_in_range) return indices;

    Value *end = ir_dim(b, I64, size), *lowest = ir_dim(b, I64, dim_times(size, wraps ? -1 : 0));
    Value *above = ir_binary(b, "le", lowest, indices);
    Value *ok = ir_binary(b, "and", above, ir_binary(b, "lt", indices, end));
    indices = ir_check(
        b, indices, ok,
        arena_printf(n->arena, "expected an index into %s elements", dim_string(n->arena, size)));
    if (!wraps) return indices;
    Value *is_negative = ir_binary_number(b, "lt", indices, 0);
    return ir_select(b, is_negative, ir_add(b, indices, end), indices);
}

Value *extend_rows(Node *n, Value *rows, Value *indices, Dim size) {
    indices = checked_indices(n, indices, size, true);
    return ir_add(n->b, ir_mul(n->b, rows, ir_dim(n->b, I64, size)), indices);
}

Value *coordinate_rows(Node *n, const Value *x, Value *coordinates, int batch_axes, int *depth) {
    Builder *b = n->b;
    if (!node_check_rank(n, coordinates, batch_axes + 1, MAX_RANK)) return ir_poison(b);
    int last = value_rank(coordinates) - 1, most = value_rank(x) - batch_axes;
    Dim count = value_dim(coordinates, last);
    if (!dim_is_constant(count) || count.constant > most)
        return node_error(n, "expected at most %d coordinates, found %s", most,
                          dim_string(n->arena, count));

    *depth = batch_axes + (int)count.constant;
    Dims points = dims_slice(value_shape(coordinates), 0, last);
    Value *rows = ir_broadcast(b, ir_integer(b, I64, 0), points);
    for (int axis = 0; axis < batch_axes; axis++) {
        ir_require(b, points.at[axis], RELATION_EQUAL, value_dim(x, axis),
                   "the size of the indices' batch axis %d", axis);
        rows = ir_mul(b, rows, ir_dim(b, I64, points.at[axis]));
        rows = ir_add(b, rows, ir_iota(b, points, axis));
    }
    for (int axis = batch_axes; axis < *depth; axis++) {
        Value *column =
            ir_slice_axis(b, coordinates, last, dim_of(axis - batch_axes), 1, dim_of(1));
        rows = extend_rows(n, rows, drop_axes(b, column, INTS(last)), value_dim(x, axis));
    }
    return rows;
}

Value *rows_along(Node *n, const Value *x, Value *indices, int axis) {
    Builder *b = n->b;
    if (!node_check_rank(n, indices, axis + 1, value_rank(x))) return ir_poison(b);
    Value *rows = ir_integer(b, I64, 0);
    for (int i = 0; i < value_rank(indices); i++) {
        if (i == axis) {
            rows = extend_rows(n, rows, indices, value_dim(x, i));
            continue;
        }
        ir_require(b, value_dim(x, i), RELATION_AT_LEAST, value_dim(indices, i),
                   "the size of axis %d, which the indices span", i);
        rows = ir_mul(b, rows, ir_dim(b, I64, value_dim(x, i)));
        rows = ir_add(b, rows, ir_iota(b, value_shape(indices), i));
    }
    return rows;
}

Value *element_positions(Node *n, const Value *x, Value *indices, int axis) {
    int rank = value_rank(x);
    if (!node_check_rank(n, x, 1, MAX_RANK) || !node_check_rank(n, indices, rank, rank))
        return ir_poison(n->b);
    return rows_along(n, x, indices, axis);
}

Value *scatter_rows(Builder *b, const char *combine, Value *x, int depth, Value *rows,
                    Value *updates) {
    Value *y = ir_scatter(b, combine, merge_axes(b, x, 0, depth), rows, updates);
    return ir_reshape(b, y, value_shape(x));
}

Value *scattered_means(Builder *b, Value *sums, Value *rows, bool include_self) {
    if (value_is_poison(sums)) return sums;
    Value *counts = ir_broadcast(b, ir_integer(b, I64, include_self), DIMS(value_dim(sums, 0)));
    counts = ir_scatter(b, "add", counts, rows, ir_integer(b, I64, 1));
    counts = ir_cast(b, ir_binary_number(b, "max", counts, 1), value_dtype(sums));
    counts = ir_align(b, counts, 0, value_rank(sums));
    if (dtype_is_float(value_dtype(sums))) return ir_div(b, sums, counts);
    return ir_op(b, "floor_div", VALUES(sums, counts), NO_ATTRS);
}
