/* Slices, and ops that pick elements by their index. */
#include "ir/formats/paddle/ops/index.h"

#include "ir/formats/paddle/ops/bounds.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"

/* ---- Slices ---- */

/* Exporters write "to the end" as a large number; this is the smallest that they use. */
enum { FAR = 10000000 };

/* `index`, counted from the end if it is negative, and clamped to [low, size + low]. */
static Dim position(Builder *b, Dim index, Dim size, int64_t low) {
    Dim first = dim_of(low), last = dim_plus(size, low);
    bool is_far = dim_is_constant(index) && (index.constant >= FAR || index.constant <= -FAR);
    if (is_far && !dim_is_constant(size)) {
        if (index.constant > -MAX_ELEMENTS && index.constant < MAX_ELEMENTS)
            ir_require(b, dim_of(index.constant < 0 ? -index.constant - 1 : index.constant),
                       RELATION_AT_LEAST, size, "the bound of a slice that runs to the end");
        return index.constant < 0 ? first : last;
    }
    if (dim_proves_lt(index, dim_of(0))) return dim_max(dim_add(index, size), first);
    ir_require(b, index, RELATION_AT_LEAST, dim_of(0), "a bound that depends on open sizes");
    return dim_min(index, last);
}

static Dim backward_end(Node *n, Dim end, Dim size) {
    if (paddle_node(n)->format == FORMAT_PIR) return position(n->b, end, size, -1);
    /* In Paddle 2 only -1 takes in the first element; a lower end stops short of it. */
    return dim_is(end, -1) ? end : position(n->b, end, size, 0);
}

static Value *slice_axis(Node *n, Value *x, int axis, Dim start, Dim end, int64_t step) {
    Dim size = value_dim(x, axis);
    start = position(n->b, start, size, step < 0 ? -1 : 0);
    Dim span = step < 0 ? dim_sub(start, backward_end(n, end, size))
                        : dim_sub(position(n->b, end, size, 0), start);
    Dim count = dim_ceil_div(dim_max(span, dim_of(0)), dim_of(step < 0 ? -step : step));
    return ir_slice_axis(n->b, x, axis, dim_is(count, 0) ? dim_of(0) : start, step, count);
}

/* x[i] is written as the slice from i to i + 1, even where i is -1. */
static Value *pick(Builder *b, Value *x, int axis, Dim index) {
    Dim size = value_dim(x, axis);
    if (dim_proves_lt(index, dim_of(0))) index = dim_add(index, size);
    if (!ir_require(b, index, RELATION_AT_LEAST, dim_of(0), "the index on axis %d", axis) ||
        !ir_require(b, size, RELATION_AT_LEAST, dim_plus(index, 1), "the size of axis %d", axis))
        return ir_poison(b);
    return ir_slice_axis(b, x, axis, index, 1, dim_of(1));
}

static Value *slice_at_run_time(Node *n, Value *x, int axis, Bound start, Bound end, int64_t step) {
    Builder *b = n->b;
    Span span = span_of(n, start, end, step, value_dim(x, axis),
                        paddle_node(n)->format == FORMAT_PIR ? -1 : 0);
    Value *offsets = ir_iota(b, DIMS(ir_bind_size(b, span.count)), 0);
    if (step != 1) offsets = ir_binary_number(b, "mul", offsets, (double)step);
    return ir_gather(b, x, ir_add(b, offsets, span.first), axis);
}

static Value *pick_at_run_time(Node *n, Value *x, int axis, Bound index) {
    Value *position = index_into(n, bound_value(n->b, index), value_dim(x, axis));
    return ir_gather(n->b, x, insert_axis(n->b, position, 0), axis);
}

static Value *slice(Node *n) {
    Value *x = arg_value(n, "x");
    Ints axes = arg_axes(n, "axes", value_rank(x)), steps = arg_ints(n, "strides");
    Ints dropped = arg_axes(n, "decrease_axis", value_rank(x));
    Bounds starts = arg_bounds(n, "starts"), ends = arg_bounds(n, "ends");
    if (steps.count == 0) steps = ints_repeat(axes.count, 1);
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(n->b);
    if (starts.count != axes.count || ends.count != axes.count || steps.count != axes.count)
        return node_error(n, "expected a start, an end and a stride for each of %d axes",
                          axes.count);

    for (int i = 0; i < axes.count && !value_is_poison(x); i++) {
        int axis = (int)axes.at[i];
        int64_t step = steps.at[i];
        Dim start = starts.at[i].known, end = ends.at[i].known;
        bool is_dropped = ints_find(dropped, axis) >= 0;
        if (step == 0 || step == INT64_MIN)
            return node_error(n, "its stride is %lld", (long long)step);
        if (starts.at[i].value || ends.at[i].value)
            x = is_dropped ? pick_at_run_time(n, x, axis, starts.at[i])
                           : slice_at_run_time(n, x, axis, starts.at[i], ends.at[i], step);
        else if (is_dropped && step == 1 && dim_equal(dim_plus(start, 1), end))
            x = pick(n->b, x, axis, start);
        else
            x = slice_axis(n, x, axis, start, end, step);
    }
    return drop_axes(n->b, x, dropped);
}

static Value *flip(Node *n) {
    Value *x = arg_value(n, "x");
    Ints axes = arg_axes(n, "axis", value_rank(x));
    for (int i = 0; i < axes.count && value_rank(x) > 0; i++) {
        Dim size = value_dim(x, (int)axes.at[i]);
        x = ir_slice_axis(n->b, x, (int)axes.at[i], dim_plus(size, -1), -1, size);
    }
    return x;
}

/* ---- Indices ---- */

static bool is_known_in_range(const Value *indices, Dim size) {
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!value_known_elements(indices, items, &count)) return false;
    for (int i = 0; i < count; i++)
        if (!dim_proves_le(dim_of(0), items[i]) || !dim_proves_lt(items[i], size)) return false;
    return true;
}

Value *checked_indices(Node *n, Value *indices, Dim size, bool wraps) {
    Builder *b = n->b;
    if (!dtype_is_integer(value_dtype(indices)))
        return node_error(n, "expected integers as indices, found %s", ir_type_name(b, indices));
    indices = ir_cast(b, indices, I64);
    if (is_known_in_range(indices, size)) return indices;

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

static Value *gather(Node *n) {
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "index");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    if (value_rank(indices) == 2) indices = drop_axes(n->b, indices, INTS(1));
    node_check_rank(n, indices, 0, 1);
    return ir_gather(n->b, x, checked_indices(n, indices, value_shape(x).at[axis], true), axis);
}

Value *extend_rows(Node *n, Value *rows, Value *indices, Dim size) {
    indices = checked_indices(n, indices, size, true);
    return ir_add(n->b, ir_mul(n->b, rows, ir_dim(n->b, I64, size)), indices);
}

Value *coordinate_rows(Node *n, const Value *x, Value *coordinates, int *depth) {
    Builder *b = n->b;
    if (!node_check_rank(n, coordinates, 1, MAX_RANK)) return ir_poison(b);
    int last = value_rank(coordinates) - 1;
    Dim count = value_dim(coordinates, last);
    if (!dim_is_constant(count) || count.constant > value_rank(x))
        return node_error(n, "expected at most %d coordinates, found %s", value_rank(x),
                          dim_string(n->arena, count));

    *depth = (int)count.constant;
    Dims points = dims_slice(value_shape(coordinates), 0, last);
    Value *rows = ir_broadcast(b, ir_integer(b, I64, 0), points);
    for (int axis = 0; axis < *depth; axis++) {
        Value *column = ir_slice_axis(b, coordinates, last, dim_of(axis), 1, dim_of(1));
        rows = extend_rows(n, rows, drop_axes(b, column, INTS(last)), value_dim(x, axis));
    }
    return rows;
}

static Value *gather_nd(Node *n) {
    Value *x = arg_value(n, "x");
    int depth = 0;
    Value *rows = coordinate_rows(n, x, arg_value(n, "index"), &depth);
    return ir_gather(n->b, merge_axes(n->b, x, 0, depth), rows, 0);
}

static Value *one_hot(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Dims depth = arg_dims(n, "num_classes");
    DType dtype = arg_dtype(n, "dtype", F32);
    bool is_checked = !arg_bool(n, "allow_out_of_range", false);
    if (depth.count != 1) return node_error(n, "expected one depth, found %d", depth.count);
    x = is_checked ? checked_indices(n, x, depth.at[0], false) : ir_cast(b, x, I64);
    x = insert_axis(b, x, value_rank(x));
    return ir_cast(b, ir_binary(b, "eq", x, ir_iota(b, depth, 0)), dtype);
}

static Value *triangle(Node *n, bool lower) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *diagonal = arg_scalar(n, "diagonal", I64, 0);
    if (!node_check_rank(n, x, 2, MAX_RANK)) return ir_poison(b);
    Dims matrix = dims_slice(value_shape(x), value_rank(x) - 2, value_rank(x));
    Value *edge = ir_add(b, ir_iota(b, matrix, 0), diagonal), *column = ir_iota(b, matrix, 1);
    Value *kept = lower ? ir_binary(b, "le", column, edge) : ir_binary(b, "le", edge, column);
    return ir_select(b, kept, x, ir_scalar(b, value_dtype(x), 0));
}

static Value *lower_triangle(Node *n) { return triangle(n, arg_bool(n, "lower", true)); }
static Value *upper_triangle(Node *n) { return triangle(n, false); }

const Importer index_importers[] = {
    {flip, NULL, "flip|reverse(axis: axis|dims)", "flip"},
    {gather, NULL, "gather|index_select(index: Index, axis: Axis|axis|dim, _: overwrite)",
     "gather|index_select(x, index, axis)"},
    {gather_nd, NULL, "gather_nd(index: Index)", "gather_nd(x, index)"},
    {lower_triangle, NULL, "tril_triu", "tril"},
    {one_hot, NULL, "one_hot_v2(num_classes: depth_tensor|depth)", "one_hot(x, num_classes)"},
    {slice, NULL,
     "slice|strided_slice(x: Input, starts: StartsTensor|StartsTensorList|starts, "
     "ends: EndsTensor|EndsTensorList|ends, strides: StridesTensor|StridesTensorList|strides, "
     "_: infer_flags)",
     "slice|strided_slice(x, starts, ends, strides, _: infer_flags)"},
    {upper_triangle, NULL, NULL, "triu"},
    {0},
};
