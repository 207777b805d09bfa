#include "ir/ops/searching.h"

#include "ir/ops/axes.h"

Sorted ir_top_k_along(Builder *b, Value *x, int axis, Dim k, bool descending) {
    int last = value_rank(x) - 1;
    Sorted sorted = ir_top_k(b, move_axis(b, x, axis, last), k, descending);
    Value *values = move_axis(b, sorted.values, last, axis);
    return (Sorted){values, move_axis(b, sorted.indices, last, axis)};
}

Value *ir_nonzero(Builder *b, Value *x, int axis) {
    Value *positions = ir_true_positions(b, flattened(b, ir_cast(b, x, BOOL)));
    Value *rest = insert_axis(b, positions, axis), *coordinates[MAX_RANK];
    for (int i = value_rank(x) - 1; i > 0; i--) {
        Value *size = ir_dim(b, I64, value_dim(x, i));
        coordinates[i] = ir_binary(b, "rem", rest, size);
        rest = ir_div(b, rest, size);
    }
    coordinates[0] = rest;
    return ir_concat(b, (Values){coordinates, value_rank(x)}, axis);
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

/* Once the slices are sorted, each run of equal ones is one result. */
Distinct ir_distinct(Builder *b, Value *x, int axis) {
    enum { WIDEST_SLICE = 64 };
    Value *rows = merge_axes(b, move_axis(b, x, axis, 0), 1, value_rank(x));
    Dim length = value_shape(rows).at[0], width = value_shape(rows).at[1];
    if (!dim_is_constant(width) || width.constant > WIDEST_SLICE)
        rows = ir_error(b, "expected slices of a fixed size of at most %d elements, found %s",
                        WIDEST_SLICE, dim_string(builder_arena(b), width));
    if (value_is_poison(rows)) return (Distinct){rows, rows, rows, rows};

    Value *order = row_order(b, rows), *is_start = starts_run(b, rows, order);
    Value *starts = ir_true_positions(b, is_start), *firsts = ir_gather(b, order, starts, 0);
    Value *values = ir_gather(b, x, firsts, axis);
    Value *runs = ir_binary_number(b, "sub", ir_true_counts(b, is_start), 1);
    Value *inverse = ir_gather(b, runs, ir_top_k(b, order, length, false).indices, 0);
    return (Distinct){values, firsts, inverse, run_lengths(b, starts, length)};
}
