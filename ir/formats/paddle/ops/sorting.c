/* Sorting, and selections whose size depends on the data. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"
#include "ir/ops/ordering.h"

/* The first k along the op's axis, or all if k is NULL. */
static Value *sort_axis(Node *n, const Dim *k, bool descending) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", -1, value_rank(x)), last = value_rank(x) - 1;
    if (value_is_poison(x)) return x;
    if (last < 0) return node_results(n, VALUES(x, ir_integer(b, I64, 0)));
    Sorted sorted =
        ir_top_k(b, move_axis(b, x, axis, last), k ? *k : value_dim(x, axis), descending);
    if (value_is_poison(sorted.indices)) return sorted.indices;
    Value *values = move_axis(b, sorted.values, last, axis);
    return node_results(n, VALUES(values, move_axis(b, sorted.indices, last, axis)));
}

static Value *argsort(Node *n) { return sort_axis(n, NULL, arg_bool(n, "descending", false)); }

static Value *top_k(Node *n) {
    Value *count = arg_scalar(n, "k", I64, 1);
    Dim k[MAX_KNOWN];
    int known = 0;
    if (!value_known_elements(count, k, &known)) k[0] = ir_bind_size(n->b, count);
    return sort_axis(n, k, arg_bool(n, "largest", true));
}

static Value *nonzero(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *columns[MAX_RANK];
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);
    Value *rest = insert_axis(b, ir_true_positions(b, flattened(b, ir_cast(b, x, BOOL))), 1);
    for (int axis = value_rank(x) - 1; axis > 0; axis--) {
        Value *size = ir_dim(b, I64, value_dim(x, axis));
        columns[axis] = ir_binary(b, "rem", rest, size);
        rest = ir_div(b, rest, size);
    }
    columns[0] = rest;
    return ir_concat(b, (Values){columns, value_rank(x)}, 1);
}

static Value *masked_select(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *mask = arg_value(n, "mask");
    x = ir_select(b, mask, x, x); /* broadcasts it */
    Value *positions = ir_true_positions(b, flattened(b, ir_broadcast(b, mask, value_shape(x))));
    return ir_gather(b, flattened(b, x), positions, 0);
}

/* Element i + offset of a vector, or the nearest that it has. */
static Value *shifted(Builder *b, Value *x, int offset) {
    return ir_gather(b, x, ir_binary_number(b, "add", ir_iota(b, value_shape(x), 0), offset), 0);
}

/* The lengths of the runs that begin at `starts`, and that end at `end`. */
static Value *run_lengths(Builder *b, Value *starts, Dim end) {
    Value *next = shifted(b, starts, 1), *is_last = ir_binary(b, "eq", next, starts);
    return ir_sub(b, ir_select(b, is_last, ir_dim(b, I64, end), next), starts);
}

/* The stable order of a matrix's rows: sorted by each column in turn, from the last. */
static Value *row_order(Builder *b, Value *rows) {
    Dim length = value_dim(rows, 0);
    Value *order = ir_iota(b, DIMS(length), 0);
    for (int64_t i = value_dim(rows, 1).constant - 1; i >= 0; i--) {
        Value *column = flattened(b, ir_slice_axis(b, rows, 1, dim_of(i), 1, dim_of(1)));
        Sorted sorted = ir_top_k(b, ir_gather(b, column, order, 0), length, false);
        order = ir_gather(b, order, sorted.indices, 0);
    }
    return order;
}

/* Whether each row, taken in `order`, is the first or differs from the one before. */
static Value *starts_run(Builder *b, Value *rows, Value *order) {
    Value *own = ir_gather(b, rows, order, 0);
    Value *differs = ir_binary(b, "ne", own, ir_gather(b, rows, shifted(b, order, -1), 0));
    differs = ir_reduce(b, "reduce_sum", ir_cast(b, differs, I32), INTS(1));
    Value *is_first = ir_binary_number(b, "eq", ir_iota(b, value_shape(order), 0), 0);
    return ir_binary(b, "or", is_first, ir_cast(b, flattened(b, differs), BOOL));
}

/* Once the slices along the axis are sorted, each run of equal ones is one result. */
static Value *unique(Node *n) {
    enum { WIDEST_SLICE = 64 };
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    DType dtype = arg_dtype(n, "dtype", I64);
    Ints axes = arg_axes(n, "axis", value_rank(x));
    if (!arg_bool(n, "is_sorted", paddle_node(n)->format == FORMAT_PIR))
        return node_refuse(n, "unsupported attribute is_sorted = 0");
    if (value_is_poison(x)) return x;
    if (axes.count == 0 || value_rank(x) == 0) x = flattened(b, x);
    int axis = axes.count ? (int)axes.at[0] : 0;
    Value *rows = merge_axes(b, move_axis(b, x, axis, 0), 1, value_rank(x));
    Dim length = value_dim(rows, 0), width = value_dim(rows, 1);
    if (!dim_is_constant(width) || width.constant > WIDEST_SLICE)
        return node_error(n, "expected slices of a fixed size of at most %d elements, found %s",
                          WIDEST_SLICE, dim_string(n->arena, width));

    Value *order = row_order(b, rows), *is_start = starts_run(b, rows, order);
    Value *starts = ir_true_positions(b, is_start), *firsts = ir_gather(b, order, starts, 0);
    Value *values = ir_gather(b, x, firsts, axis);
    Value *runs = ir_binary_number(b, "sub", ir_true_counts(b, is_start), 1);
    Value *places = ir_top_k(b, order, length, false).indices;
    Value *inverse = ir_cast(b, ir_gather(b, runs, places, 0), dtype);
    Value *counts = ir_cast(b, run_lengths(b, starts, length), dtype);
    return node_results_in(n, "Out Indices Index Counts",
                           VALUES(values, ir_cast(b, firsts, dtype), inverse, counts));
}

const Importer sorting_importers[] = {
    {argsort, NULL, "argsort(_: stable) -> Out, Indices", "argsort(x, _: stable)"},
    {masked_select, NULL, "masked_select(mask: Mask) -> Y", "masked_select(x, mask)"},
    {nonzero, NULL, "where_index(x: Condition)", "nonzero(x)"},
    {top_k, NULL, "top_k|top_k_v2(k: K|k, _: sorted) -> Out, Indices", "topk(x, k, _: sorted)"},
    {unique, NULL,
     "unique(_: return_index|return_inverse|return_counts) -> Out, Indices, Index, Counts",
     "unique(x, _: return_index|return_inverse|return_counts)"},
    {0},
};
