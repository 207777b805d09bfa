/* Reductions over whole axes. */
#include "ir/ops/accumulate.h"
#include "ir/ops/gradients.h"

static void infer_reduce(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    Ints axes = op_ints(op, "axes");
    if (!expect_number(b, op, x)) return;
    results[0] = value_type(x);
    for (int i = 0; i < axes.count; i++) {
        if (!expect_axis(b, op, axes.at[i], value_rank(x))) return;
        if (ints_find(axes, axes.at[i]) != i)
            ir_error(b, "%s: axis %d is listed twice", op_name(op), (int)axes.at[i]);
        results[0].shape.at[axes.at[i]] = dim_of(1);
    }
}

/* The product of the others is that of those before and those after: zeros need no care. */
static void product_gradient(Builder *b, const Op *op, const Gradients *g) {
    Ints axes = op_ints(op, "axes");
    Value *x = op_operand(op, 0), *dx = g->dy[0];
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        Value *before = ir_scan(b, "mul", x, axis, true, false);
        dx = ir_mul(b, dx, ir_mul(b, before, ir_scan(b, "mul", x, axis, true, true)));
        x = ir_reduce(b, "reduce_prod", x, INTS(axis));
    }
    g->dx[0] = dx;
}

/* Leaves only the first true element along the axes. */
static Value *first_of(Builder *b, Value *mask, Ints axes) {
    Dims shape = dims_repeat(value_rank(mask), dim_of(1));
    for (int i = 0; i < axes.count; i++) shape.at[axes.at[i]] = value_dim(mask, (int)axes.at[i]);
    Value *place = ir_reshape(b, ir_iota(b, DIMS(dims_product(shape)), 0), shape);
    Value *marked = ir_select(b, mask, place, ir_integer(b, I64, INT64_MAX));
    return ir_binary(b, "eq", place, ir_reduce(b, "reduce_min", marked, axes));
}

static void extreme_gradient(Builder *b, const Op *op, const Gradients *g) {
    Ints axes = op_ints(op, "axes");
    Value *dy = g->dy[0], *is_extreme = ir_binary(b, "eq", op_operand(op, 0), op_result(op, 0));
    if (op_int(op, "ties") == TIES_FIRST) is_extreme = first_of(b, is_extreme, axes);
    if (op_int(op, "ties") == TIES_SHARE)
        dy = ir_div(b, dy, sum_over(b, ir_cast(b, is_extreme, value_dtype(dy)), axes));
    g->dx[0] = only_where(b, dy, is_extreme);
}

static const AttrDef reduce_attrs[] = {
    {"axes", ATTR_INTS}, {"ties", ATTR_INT, ATTR_DEFAULTED}, {0}};

#define REDUCE(name, summary, scalar, rule) \
    {                                       \
        name,                               \
        summary,                            \
        CLASS_REDUCE,                       \
        scalar,                             \
        1,                                  \
        .attrs = reduce_attrs,              \
        .infer = infer_reduce,              \
        .grad = (rule)}

const OpDef reduce_ops[] = {
    REDUCE("reduce_sum", "the sum over axes, which stay with size 1", SCALAR_ADD, same_gradient),
    REDUCE("reduce_prod", "the product, likewise", SCALAR_MUL, product_gradient),
    REDUCE("reduce_max", "the largest element, likewise", SCALAR_MAX, extreme_gradient),
    REDUCE("reduce_min", "the smallest element, likewise", SCALAR_MIN, extreme_gradient),
    {0},
};

Value *ir_reduce(Builder *b, const char *name, Value *x, Ints axes) {
    return axes.count ? ir_op(b, name, VALUES(x), ATTRS(attr_ints("axes", axes))) : x;
}

Value *ir_extreme(Builder *b, const char *name, Value *x, Ints axes, Ties ties) {
    if (!axes.count) return x;
    return ir_op(b, name, VALUES(x), ATTRS(attr_ints("axes", axes), attr_int("ties", ties)));
}
