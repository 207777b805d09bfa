/* Slices, and ops that pick elements by their index. */
#include "ir/formats/paddle/ops/index.h"

#include "ir/formats/indices.h"
#include "ir/ops/axes.h"
#include "ir/ops/rearrange.h"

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
    end = step < 0 ? backward_end(n, end, size) : position(n->b, end, size, 0);
    return slice_between(n->b, x, axis, start, end, step);
}

Span span_of(Node *n, Bound start, Bound end, int64_t step, Dim size, int64_t lowest_end) {
    Builder *b = n->b;
    Value *first = clamped_position(b, start, size, step < 0 ? -1 : 0);
    Value *last = clamped_position(b, end, size, step < 0 ? lowest_end : 0);
    if (step < 0 && paddle_node(n)->format == FORMAT_LEGACY) {
        Value *given = bound_value(b, end);
        last = ir_select(b, ir_binary_number(b, "eq", given, -1), given, last);
    }
    return span_between(b, first, last, step);
}

static Value *slice_at_run_time(Node *n, Value *x, int axis, Bound start, Bound end, int64_t step) {
    Builder *b = n->b;
    Span span = span_of(n, start, end, step, value_dim(x, axis),
                        paddle_node(n)->format == FORMAT_PIR ? -1 : 0);
    return slice_span(b, x, axis, span, step);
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
            x = slice_at(n->b, x, axis, start); /* x[i], even where i is -1 */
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

static Value *gather(Node *n) {
    Value *x = arg_value(n, "x"), *indices = arg_value(n, "index");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    if (value_rank(indices) == 2) indices = drop_axes(n->b, indices, INTS(1));
    node_check_rank(n, indices, 0, 1);
    return ir_gather(n->b, x, checked_indices(n, indices, value_shape(x).at[axis], true), axis);
}

static Value *gather_nd(Node *n) {
    Value *x = arg_value(n, "x");
    int depth = 0;
    Value *rows = coordinate_rows(n, x, arg_value(n, "index"), 0, &depth);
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
    return ir_triangle(b, x, diagonal, lower);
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
