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

/* As in Paddle, each of several equal extremes gets the whole gradient. */
static void extreme_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = only_where(b, g->dy[0], ir_binary(b, "eq", op_operand(op, 0), op_result(op, 0)));
}

static const AttrDef reduce_attrs[] = {{"axes", ATTR_INTS}, {0}};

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
