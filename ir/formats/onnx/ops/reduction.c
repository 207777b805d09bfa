/* Reductions, softmax and running totals. */
#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"

typedef struct Reduction {
    Value *x;
    Ints axes; /* in order */
} Reduction;

/* Over no axes, the steps before and after the reduction are still taken. */
static Reduction read_reduction(Node *n) {
    Reduction r = {arg_value(n, "x")};
    Ints listed = arg_axes(n, "axes", value_rank(r.x));
    bool all = !arg_bool(n, "noop_with_empty_axes", false) && listed.count == 0;
    for (int axis = 0; axis < value_rank(r.x); axis++)
        if (all || ints_find(listed, axis) >= 0) r.axes.at[r.axes.count++] = axis;
    return r;
}

static Value *kept_or_dropped(Node *n, Value *reduced, Ints axes) {
    return arg_bool(n, "keepdims", true) ? reduced : drop_axes(n->b, reduced, axes);
}

static Value *finish(Node *n, const Reduction *r, Value *reduced) {
    return kept_or_dropped(n, cast_like(n->b, reduced, r->x), r->axes);
}

static Value *reduce(Node *n) {
    Reduction r = read_reduction(n);
    if (r.axes.count == 0) return finish(n, &r, r.x);
    Attr axes = attr_ints("axes", r.axes);
    return finish(n, &r, ir_op(n->b, n->op, VALUES(widened(n->b, r.x)), ATTRS(axes)));
}

static Value *extreme(Node *n) {
    Reduction r = read_reduction(n);
    Value *x = value_dtype(r.x) == BOOL ? ir_cast(n->b, r.x, U8) : r.x;
    return finish(n, &r, ir_extreme(n->b, n->op, x, r.axes, TIES_SHARE));
}

/* The row's op is applied to each element. */
static Value *sum_of(Node *n) {
    Reduction r = read_reduction(n);
    return finish(n, &r, sum_over(n->b, ir_unary(n->b, n->op, widened(n->b, r.x)), r.axes));
}

static Value *length(Node *n) {
    Builder *b = n->b;
    Reduction r = read_reduction(n);
    Value *x = as_real(b, r.x);
    return finish(n, &r, ir_unary(b, "sqrt", sum_over(b, ir_mul(b, x, x), r.axes)));
}

static Value *log_sum(Node *n) {
    Reduction r = read_reduction(n);
    return finish(n, &r, ir_unary(n->b, "log", sum_over(n->b, as_real(n->b, r.x), r.axes)));
}

static Value *log_sum_exp(Node *n) {
    Reduction r = read_reduction(n);
    return finish(n, &r, ir_log_sum_exp(n->b, as_real(n->b, r.x), r.axes));
}

static Value *arg_extreme(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return node_skip(n);
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    bool from_end = arg_bool(n, "select_last_index", false);
    Dim size = value_dim(x, axis), last = dim_plus(size, -1);
    if (from_end) x = ir_slice_axis(b, x, axis, last, -1, size);
    Value *place = ir_op(b, n->op, VALUES(x), ATTRS(attr_int("axis", axis)));
    if (from_end) place = ir_sub(b, ir_dim(b, I64, last), place);
    return kept_or_dropped(n, place, INTS(axis));
}

/* ---- Softmax ---- */

/* Before opset 13 all the axes from `axis` on count as one. */
static Value *along_rows(Node *n, Value *(*apply)(Node *n, Value *x, int axis)) {
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return node_skip(n);
    bool flattens = onnx_opset(n) < 13;
    int axis = arg_axis(n, "axis", flattens ? 1 : -1, value_rank(x));
    Value *rows = flattens ? merge_axes(n->b, x, axis, value_rank(x)) : x;
    if (value_is_poison(rows) || dim_is(value_dim(rows, axis), 0)) return x;
    return ir_reshape(n->b, apply(n, rows, axis), value_shape(x));
}

/* ONNX defines Softmax by steps that are each rounded, which in f16 is a few units from rounding
 * once. They are followed wherever the total cannot overflow. */
static Value *shares(Node *n, Value *x, int axis) {
    enum { LARGEST_F16 = 65504 };
    Builder *b = n->b;
    if (value_dtype(x) == F16 && dim_proves_le(value_dim(x, axis), dim_of(LARGEST_F16))) {
        Value *peak = ir_stop_gradient(b, ir_reduce(b, "reduce_max", x, INTS(axis)));
        Value *powers = ir_unary(b, "exp", ir_sub(b, x, peak));
        return ir_div(b, powers, sum_over(b, powers, INTS(axis)));
    }
    return ir_op(b, "softmax", VALUES(x), ATTRS(attr_int("axis", axis)));
}

static Value *log_shares(Node *n, Value *x, int axis) {
    Attr precise = attr_bool("precise", true);
    return ir_op(n->b, "log_softmax", VALUES(x), ATTRS(attr_int("axis", axis), precise));
}

static Value *winner(Node *n, Value *x, int axis) {
    Builder *b = n->b;
    Value *place = ir_op(b, "arg_max", VALUES(x), ATTRS(attr_int("axis", axis)));
    Value *places = places_along(b, value_dim(x, axis), axis, value_rank(x));
    return cast_like(b, ir_binary(b, "eq", places, place), x);
}

static Value *softmax(Node *n) { return along_rows(n, shares); }
static Value *log_softmax(Node *n) { return along_rows(n, log_shares); }
static Value *hardmax(Node *n) { return along_rows(n, winner); }

/* ---- Running totals ---- */

static Value *running_total(Node *n) {
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, MAX_RANK) || !arg_required(n, "axis")) return node_skip(n);
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    bool exclusive = arg_bool(n, "exclusive", false);
    return ir_scan(n->b, n->op, x, axis, exclusive, arg_bool(n, "reverse", false));
}

/* log(exp(x) + exp(y)) */
static Value *log_add_exp(Builder *b, Value *x, Value *y) {
    Value *high = ir_binary(b, "max", x, y), *low = ir_binary(b, "min", x, y);
    Value *is_infinite = ir_binary_number(b, "eq", ir_unary(b, "abs", high), INFINITY);
    Value *gap = replaced(b, ir_sub(b, low, high), is_infinite, 0);
    return ir_add(b, high, ir_unary(b, "log1p", ir_unary(b, "exp", gap)));
}

/* No one peak suits every prefix, so each round doubles the stretch that an element covers. */
static Value *running_log_sum_exp(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *total = widened(b, x);
    if (!node_check_rank(n, x, 1, MAX_RANK)) return node_skip(n);
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    Dim size = value_dim(x, axis);
    if (!dim_is_constant(size))
        return node_error(n, "unsupported axis of an open size; --shape may fix it");
    Dims none = dims_repeat(value_rank(x), dim_of(0)), shift = none;
    for (int64_t reach = 1; reach < size.constant; reach *= 2) {
        shift.at[axis] = dim_of(reach);
        Value *earlier = ir_slice_axis(b, total, axis, dim_of(0), 1, dim_plus(size, -reach));
        earlier = ir_pad(b, earlier, number_like(b, total, -INFINITY), shift, none);
        total = log_add_exp(b, total, earlier);
    }
    return cast_like(b, total, x);
}

const OnnxImporter onnx_reduction_importers[] = {
    {"ArgMax", 1, arg_extreme, "arg_max"},
    {"ArgMin", 1, arg_extreme, "arg_min"},
    {"CumProd(x, axis)", 26, running_total, "mul"},
    {"CumSum(x, axis)", 11, running_total, "add"},
    {"Hardmax", 1, hardmax},
    {"LogCumSumExp", 29, running_log_sum_exp},
    {"LogSoftmax", 1, log_softmax},
    {"ReduceL1(x, axes)", 1, sum_of, "abs"},
    {"ReduceL2(x, axes)", 1, length},
    {"ReduceLogSum(x, axes)", 1, log_sum},
    {"ReduceLogSumExp(x, axes)", 1, log_sum_exp},
    {"ReduceMax(x, axes)", 1, extreme, "reduce_max"},
    {"ReduceMean(x, axes)", 1, reduce, "reduce_mean"},
    {"ReduceMin(x, axes)", 1, extreme, "reduce_min"},
    {"ReduceProd(x, axes)", 1, reduce, "reduce_prod"},
    {"ReduceSum(x, axes)", 1, reduce, "reduce_sum"},
    {"ReduceSumSquare(x, axes)", 1, sum_of, "square"},
    {"Softmax", 1, softmax},
    {0},
};
