/* Running totals, and ops that write or read single elements and rows by their index. */
#include "ir/formats/indices.h"
#include "ir/formats/paddle/node.h"
#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"

static Value *scan(Node *n) {
    Value *x = arg_value(n, "x");
    if (arg_bool(n, "flatten", false)) x = flattened(n->b, x);
    int axis = arg_axis(n, "axis", -1, value_rank(x));
    bool exclusive = arg_bool(n, "exclusive", false), reverse = arg_bool(n, "reverse", false);
    Value *y =
        ir_scan(n->b, n->op, value_rank(x) ? x : flattened(n->b, x), axis, exclusive, reverse);
    return ir_reshape(n->b, y, value_shape(x));
}

/* ---- Rows ---- */

/* Without `overwrite` a row becomes the sum of its updates. */
static Value *scatter(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *rows = arg_value(n, "index"), *updates = arg_value(n, "updates");
    bool overwrite = arg_bool(n, "overwrite", true);
    if (value_rank(rows) == 2) rows = drop_axes(b, rows, INTS(1));
    if (!node_check_rank(n, x, 1, MAX_RANK) || !node_check_rank(n, rows, 0, 1)) return ir_poison(b);
    rows = checked_indices(n, flattened(b, rows), value_dim(x, 0), true);
    if (value_rank(updates) == value_rank(x))
        updates = ir_slice_axis(b, updates, 0, dim_of(0), 1, value_shape(rows).at[0]);
    if (overwrite) return ir_scatter(b, "assign", x, rows, updates);
    x = ir_scatter(b, "assign", x, rows, ir_scalar(b, value_dtype(x), 0));
    return ir_scatter(b, "add", x, rows, updates);
}

static Value *scatter_nd_add(Node *n) {
    Value *x = arg_value(n, "x"), *updates = arg_value(n, "updates");
    int depth = 0;
    Value *rows = coordinate_rows(n, x, arg_value(n, "index"), 0, &depth);
    return scatter_rows(n->b, "add", x, depth, rows, updates);
}

static Value *index_add(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *rows = arg_value(n, "index"), *add = arg_value(n, "add_value");
    int rank = value_rank(x), axis = arg_axis(n, "axis", 0, rank);
    if (!node_check_rank(n, rows, 1, 1) || !node_check_rank(n, add, rank, rank))
        return ir_poison(b);
    rows = checked_indices(n, rows, value_shape(x).at[axis], true);
    x = move_axis(b, x, axis, 0);
    return move_axis(b, ir_scatter(b, "add", x, rows, move_axis(b, add, axis, 0)), 0, axis);
}

/* Lays out `rows`, one for each true element of the mask or one for all, in the mask's shape. */
static Value *spread_rows(Builder *b, Value *rows, Value *mask) {
    Dim count = value_dim(rows, 0);
    Value *chosen = flattened(b, ir_cast(b, mask, I64)), *given = ir_dim(b, I64, count);
    Value *total = ir_reduce(b, "reduce_sum", chosen, INTS(0));
    Value *fits = ir_binary(b, "eq", total, given);
    fits = ir_binary(b, "or", fits, ir_binary_number(b, "eq", given, 1));
    total =
        ir_check(b, total, fits, "expected the mask to choose as many rows as there are values");
    Value *last = ir_binary_number(b, "sub", ir_binary(b, "min", total, given), 1);
    Value *sources = ir_binary(b, "min", ir_scan(b, "add", chosen, 0, true, false), last);
    /* A spare row gives the gather something to read when nothing is chosen. */
    Dims low = dims_repeat(value_rank(rows), dim_of(0)), high = low;
    high.at[0] = dim_of(1);
    rows = ir_pad(b, rows, ir_scalar(b, value_dtype(rows), 0), low, high);
    return ir_gather(b, rows, ir_reshape(b, sources, value_shape(mask)), 0);
}

/* x[mask] = value */
static Value *put_where(Node *n, Value *x, Value *mask, Value *value, bool accumulate) {
    Builder *b = n->b;
    int row_rank = value_rank(x) - value_rank(mask);
    if (!node_check_rank(n, mask, 1, value_rank(x)) || !node_check_rank(n, value, 0, row_rank + 1))
        return ir_poison(b);
    if (value_rank(value) > row_rank && !dim_is(value_dim(value, 0), 1))
        value = spread_rows(b, value, mask);
    value = ir_broadcast(b, value, value_shape(x));
    if (accumulate) value = ir_add(b, x, value);
    mask = ir_broadcast(b, ir_align(b, mask, 0, value_rank(x)), value_shape(x));
    return ir_select(b, mask, value, x);
}

static Value *index_put(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *value = arg_value(n, "value"), *rows = ir_integer(b, I64, 0);
    Values indices = arg_values(n, "indices");
    bool accumulate = arg_bool(n, "accumulate", false);
    if (indices.count == 1 && value_dtype(indices.at[0]) == BOOL)
        return put_where(n, x, indices.at[0], value, accumulate);
    if (!node_check_rank(n, x, indices.count, MAX_RANK)) return ir_poison(b);
    for (int axis = 0; axis < indices.count; axis++)
        rows = extend_rows(n, rows, indices.at[axis], value_dim(x, axis));
    if (value_rank(rows) == 0) rows = flattened(b, rows);
    return scatter_rows(b, accumulate ? "add" : "assign", x, indices.count, rows, value);
}

/* ---- Elements along an axis ---- */

static Value *take_along_axis(Node *n) {
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "index");
    Value *positions = element_positions(n, x, indices, arg_axis(n, "axis", 1, value_rank(x)));
    return ir_gather(n->b, flattened(n->b, x), positions, 0);
}

enum { ASSIGN, ADD, MUL, MULTIPLY, MEAN, LEAST, MOST };

static Value *put_along_axis(Node *n) {
    static const char *const combines[] = {"assign", "add", "mul", "mul", "add", "min", "max"};
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "index"),
          *values = arg_value(n, "values");
    int reduce = arg_choice(n, "reduce", "assign|add|mul|multiply|mean|amin|amax");
    bool include_self = arg_bool(n, "include_self", true);
    int rank = value_rank(x);
    Value *positions = element_positions(n, x, indices, arg_axis(n, "axis", 0, rank));
    if (!node_check_rank(n, values, rank, rank)) return ir_poison(b);
    if (reduce == MEAN && !dtype_is_float(value_dtype(x)))
        return node_error(n, "unsupported mean of %s", ir_type_name(b, x));
    values = ir_slice(b, values, dims_repeat(rank, dim_of(0)), (Ints){0}, value_shape(indices));

    Value *y = flattened(b, x);
    if (!include_self && reduce != ASSIGN) {
        Value *neutral = ir_scalar(b, value_dtype(x), reduce == MUL || reduce == MULTIPLY);
        y = ir_scatter(b, "assign", y, positions, reduce >= LEAST ? values : neutral);
    }
    y = ir_scatter(b, combines[reduce], y, positions, values);
    if (reduce == MEAN) y = scattered_means(b, y, positions, include_self);
    return ir_reshape(b, y, value_shape(x));
}

const Importer scatter_importers[] = {
    {index_add, NULL, "index_add(index: Index, add_value: AddValue)",
     "index_add(x, index, add_value)"},
    {index_put, NULL, "index_put -> out", "index_put|index_put_(x, indices, value)"},
    {put_along_axis, NULL,
     "put_along_axis(x: Input, index: Index, values: Value, axis: Axis, reduce: Reduce, "
     "include_self: Include_self) -> Result",
     "put_along_axis(x, index, values)"},
    {scan, "add", "cumsum", "cumsum(x, axis)"},
    {scan, "mul", "cumprod(axis: dim)", "cumprod(x, axis: dim)"},
    {scatter, NULL, "scatter(index: Ids, updates: Updates)", "scatter(x, index, updates)"},
    {scatter_nd_add, NULL, "scatter_nd_add(index: Index, updates: Updates)",
     "scatter_nd_add(x, index, updates)"},
    {take_along_axis, NULL, "index_sample(index: Index)", "index_sample(x, index)"},
    {take_along_axis, NULL, "take_along_axis(x: Input, index: Index, axis: Axis) -> Result",
     "take_along_axis(x, index)"},
    {0},
};
