/* Ops that read and write elements by their index. One that is out of range fails the run. */
#include "ir/formats/bounds.h"
#include "ir/formats/indices.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"

/* ---- Reading ---- */

static bool has_known_sign(Bound index) {
    return !index.value &&
           (dim_proves_le(dim_of(0), index.known) || dim_proves_lt(index.known, dim_of(0)));
}

static Value *gather(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "indices");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);
    Bound only = bound_of(indices);
    if (!has_known_sign(only))
        return ir_gather(b, x, checked_indices(n, indices, value_dim(x, axis), true), axis);
    Dims shape = spliced_shape(x, axis, axis + 1, value_shape(indices));
    return ir_reshape(b, slice_at(b, x, axis, only.known), shape);
}

static Value *gather_elements(Node *n) {
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "indices");
    Value *positions = element_positions(n, x, indices, arg_axis(n, "axis", 0, value_rank(x)));
    return ir_gather(n->b, flattened(n->b, x), positions, 0);
}

static Value *gather_nd(Node *n) {
    Value *x = arg_value(n, "x");
    int depth = 0, batch_axes = arg_axis(n, "batch_dims", 0, value_rank(x));
    Value *rows = coordinate_rows(n, x, arg_value(n, "indices"), batch_axes, &depth);
    return ir_gather(n->b, merge_axes(n->b, x, 0, depth), rows, 0);
}

static Value *reverse_sequence(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *lengths = arg_value(n, "sequence_lens");
    int batch = arg_axis(n, "batch_axis", 1, 2), time = arg_axis(n, "time_axis", 0, 2);
    if (batch == time) return node_error(n, "its batch_axis is its time_axis");
    if (!node_check_rank(n, x, 2, MAX_RANK) || !node_check_rank(n, lengths, 1, 1))
        return ir_poison(b);
    lengths = checked_indices(n, lengths, dim_plus(value_dim(x, time), 1), false);
    lengths = ir_align(b, lengths, batch, 2);
    Value *step = ir_iota(b, dims_slice(value_shape(x), 0, 2), time);
    Value *mirrored = plus(b, ir_sub(b, lengths, step), -1);
    Value *source = ir_select(b, ir_binary(b, "lt", step, lengths), mirrored, step);
    Value *rows = rows_along(n, x, source, time);
    return ir_gather(b, merge_axes(b, x, 0, 2), rows, 0);
}

/* ---- Writing ---- */

/* The old element is one of the terms, and the sum does not overflow where the mean would not. */
static Value *scatter_mean(Node *n, Value *x, int depth, Value *rows, Value *updates) {
    Builder *b = n->b;
    if (value_dtype(x) == BOOL) return node_error(n, "unsupported mean of bool");
    DType wide = dtype_is_float(value_dtype(x)) ? F64 : I64;
    Value *sums = ir_cast(b, merge_axes(b, x, 0, depth), wide);
    sums = ir_scatter(b, "add", sums, rows, ir_cast(b, updates, wide));
    Value *means = ir_cast(b, scattered_means(b, sums, rows, true), value_dtype(x));
    return ir_reshape(b, means, value_shape(x));
}

static Value *scatter(Node *n, Value *x, int depth, Value *rows) {
    static const char *const combines[] = {"assign", "add", "mul", "min", "max"};
    Value *updates = arg_value(n, "updates");
    int reduction = arg_choice(n, "reduction", "none|add|mul|min|max|mean");
    int rank = value_rank(rows) + value_rank(x) - depth;
    if (value_is_poison(rows) || !node_check_rank(n, updates, rank, rank)) return ir_poison(n->b);
    if (reduction == COUNT_OF(combines)) return scatter_mean(n, x, depth, rows, updates);
    return scatter_rows(n->b, combines[reduction], x, depth, rows, updates);
}

static Value *scatter_elements(Node *n) {
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "indices");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    return scatter(n, x, value_rank(x), element_positions(n, x, indices, axis));
}

static Value *scatter_nd(Node *n) {
    Value *x = arg_value(n, "x");
    int depth = 0;
    Value *rows = coordinate_rows(n, x, arg_value(n, "indices"), 0, &depth);
    return scatter(n, x, depth, rows);
}

/* Writes a stretch into a cache, at a place of its own for each item of the batch. */
static Value *tensor_scatter(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *update = arg_value(n, "update");
    Value *starts = arg_optional(n, "write_indices");
    int rank = value_rank(x), axis = arg_axis(n, "axis", -2, rank);
    bool is_circular = arg_choice(n, "mode", "linear|circular");
    if (axis == 0) return node_error(n, "its axis is that of the batch");
    if (!node_check_rank(n, update, rank, rank) || (starts && !node_check_rank(n, starts, 1, 1)))
        return ir_poison(b);
    Dim room = value_dim(x, axis);
    Dims places = dims_join(dims_slice(value_shape(x), 0, axis), DIMS(value_dim(update, axis)));
    Value *index = ir_iota(b, places, axis);
    if (starts) index = ir_add(b, index, ir_align(b, starts, 0, axis + 1));
    index = is_circular ? ir_op(b, "mod", VALUES(index, ir_dim(b, I64, room)), NO_ATTRS)
                        : checked_indices(n, index, room, false);
    return scatter_rows(b, "assign", x, axis + 1, rows_along(n, x, index, axis), update);
}

const OnnxImporter onnx_index_importers[] = {
    {"Gather(x, indices)", 1, gather},
    {"GatherElements(x, indices)", 11, gather_elements},
    {"GatherND(x, indices)", 11, gather_nd},
    {"ReverseSequence(x, sequence_lens)", 10, reverse_sequence},
    {"Scatter(x, indices, updates)", 9, scatter_elements},
    {"ScatterElements(x, indices, updates)", 11, scatter_elements},
    {"ScatterND(x, indices, updates)", 11, scatter_nd},
    {"TensorScatter(x, update, write_indices)", 24, tensor_scatter},
    {0},
};
