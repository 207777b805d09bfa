/* Reductions, and softmax. */
#include <math.h>

#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"

typedef struct Reduction {
    Value *x;
    Ints axes;
    bool keeps_axes;
} Reduction;

static Reduction read_reduction(Node *n) {
    Reduction r = {arg_value(n, "x")};
    int rank = value_rank(r.x);
    bool all = arg_bool(n, "reduce_all", false);
    if (arg_given(n, "axis") && !all) r.axes = arg_axes(n, "axis", rank);
    if (r.axes.count == 0 || rank == 0) r.axes = ints_range(0, rank);
    r.keeps_axes = arg_bool(n, "keepdim", false);

    Ints ordered = {0};
    for (int axis = 0; axis < rank; axis++)
        if (ints_find(r.axes, axis) >= 0) ordered.at[ordered.count++] = axis;
    r.axes = ordered;
    return r;
}

static Value *finish(Node *n, const Reduction *r, Value *reduced) {
    return r->keeps_axes ? reduced : drop_axes(n->b, reduced, r->axes);
}

static Value *apply(Node *n, const Reduction *r, Value *x) {
    if (r->axes.count == 0) return x;
    return finish(n, r, ir_op(n->b, n->op, VALUES(x), ATTRS(attr_ints("axes", r->axes))));
}

static Value *reduce(Node *n) {
    Reduction r = read_reduction(n);
    return apply(n, &r, ir_cast(n->b, r.x, arg_dtype(n, "dtype", value_dtype(r.x))));
}

/* Whether a sum of int32 is an int64 depends on the Paddle that wrote it. */
static Value *sum(Node *n) {
    Reduction r = read_reduction(n);
    const Variable *declared = node_declared(n);
    DType dtype = value_dtype(r.x);
    if (dtype == BOOL || (!dtype_is_float(dtype) && declared && declared->element->dtype == I64))
        dtype = I64;
    return apply(n, &r, ir_cast(n->b, r.x, arg_dtype(n, "dtype", dtype)));
}

/* It differs from Paddle 2's `max` only in its gradient. */
static Value *shared_extreme(Node *n) {
    Reduction r = read_reduction(n);
    Value *x = ir_cast(n->b, r.x, arg_dtype(n, "dtype", value_dtype(r.x)));
    return finish(n, &r, ir_extreme(n->b, n->op, x, r.axes, TIES_SHARE));
}

static Value *reduce_truth(Node *n) {
    Reduction r = read_reduction(n);
    Value *bits = ir_cast(n->b, ir_cast(n->b, r.x, BOOL), U8);
    return ir_cast(n->b, ir_cast(n->b, apply(n, &r, bits), BOOL), arg_dtype(n, "dtype", BOOL));
}

static Value *p_norm(Node *n) {
    Builder *b = n->b;
    Reduction r = read_reduction(n);
    double order = arg_float(n, "porder", 2);
    Value *size = ir_unary(b, "abs", r.x);
    if (isinf(order))
        return finish(n, &r, ir_reduce(b, order > 0 ? "reduce_max" : "reduce_min", size, r.axes));
    if (order == 0) return apply(n, &r, ir_cast(b, ir_cast(b, size, BOOL), value_dtype(size)));
    if (order == 2) return ir_unary(b, "sqrt", apply(n, &r, ir_mul(b, r.x, r.x)));
    return ir_binary_number(b, "pow", apply(n, &r, ir_binary_number(b, "pow", size, order)),
                            1 / order);
}

static Value *log_sum_exp(Node *n) {
    Reduction r = read_reduction(n);
    return finish(n, &r, ir_log_sum_exp(n->b, r.x, r.axes));
}

static Value *normalize(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Ints axes = INTS(arg_axis(n, "axis", 1, value_rank(x)));
    Value *total = ir_reduce(b, "reduce_sum", ir_mul(b, x, x), axes);
    total = ir_binary_number(b, "add", total, arg_float(n, "epsilon", 1e-10));
    return ir_div(b, x, ir_unary(b, "sqrt", total));
}

static Value *arg_extreme(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int rank = value_rank(x);
    bool flat = arg_bool(n, "flatten", false) || rank == 0;
    bool keeps_axis = arg_bool(n, "keepdims", false);
    int axis = arg_given(n, "axis") && !flat ? arg_axis(n, "axis", 0, rank) : 0;
    if (flat) x = merge_axes(b, x, 0, rank);

    Value *index = ir_op(b, n->op, VALUES(x), ATTRS(attr_int("axis", axis)));
    if (!keeps_axis)
        index = drop_axes(b, index, INTS(axis));
    else if (flat)
        index = ir_reshape(b, index, dims_repeat(rank, dim_of(1)));
    return ir_cast(b, index, arg_dtype(n, "dtype", I64));
}

static Value *softmax(Node *n) {
    Value *x = arg_value(n, "x");
    Attr axis = attr_int("axis", arg_axis(n, "axis", -1, value_rank(x)));
    Value *operand = value_rank(x) ? x : insert_axis(n->b, x, 0);
    return ir_reshape(n->b, ir_op(n->b, n->op, VALUES(operand), ATTRS(axis)), value_shape(x));
}

#define LEGACY_REDUCE(type) type "(axis: dim, keepdim: keep_dim, dtype: out_dtype, _: in_dtype)"

const Importer reduction_importers[] = {
    {sum, "reduce_sum", LEGACY_REDUCE("reduce_sum"), "sum(x, axis)"},
    {reduce, "reduce_mean", LEGACY_REDUCE("reduce_mean|mean"), "mean|mean_all(x, axis)"},
    {reduce, "reduce_prod", LEGACY_REDUCE("reduce_prod"),
     "prod(x, axis, keepdim: keepdim|keep_dim)"},
    {reduce, "reduce_max", LEGACY_REDUCE("reduce_max")},
    {shared_extreme, "reduce_max", LEGACY_REDUCE("reduce_amax"), "max|amax(x, axis)"},
    {reduce, "reduce_min", LEGACY_REDUCE("reduce_min")},
    {shared_extreme, "reduce_min", LEGACY_REDUCE("reduce_amin"), "min|amin(x, axis)"},
    {reduce_truth, "reduce_max", LEGACY_REDUCE("reduce_any"), "any"},
    {reduce_truth, "reduce_min", LEGACY_REDUCE("reduce_all"), "all"},
    {p_norm, "reduce_sum", "p_norm(reduce_all: asvector, _: epsilon)",
     "p_norm(x, reduce_all: asvector, _: epsilon)"},
    {p_norm, "reduce_sum", "frobenius_norm(axis: dim, keepdim: keep_dim, _: in_dtype|out_dtype)",
     "frobenius_norm(x, axis, keepdim: keepdim|keep_dim)"},
    {log_sum_exp, NULL, "logsumexp", "logsumexp"},
    {normalize, NULL, "norm", "norm"},
    {arg_extreme, "arg_max", "arg_max", "argmax(x, axis)"},
    {arg_extreme, "arg_min", "arg_min", "argmin(x, axis)"},
    {softmax, "softmax", "softmax(_: data_format)", "softmax"},
    {softmax, "log_softmax", "log_softmax", "log_softmax"},
    {0},
};
