/* Reductions over whole axes. */
#include "ir/ops/families.h"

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

static const AttrDef reduce_attrs[] = {{"axes", ATTR_INTS}, {0}};

#define REDUCE(name, summary, scalar) \
    {name, summary, CLASS_REDUCE, scalar, 1, .attrs = reduce_attrs, .infer = infer_reduce}

const OpDef reduce_ops[] = {
    REDUCE("reduce_sum", "the sum over axes, which stay with size 1", SCALAR_ADD),
    REDUCE("reduce_prod", "the product, likewise", SCALAR_MUL),
    REDUCE("reduce_max", "the largest element, likewise", SCALAR_MAX),
    REDUCE("reduce_min", "the smallest element, likewise", SCALAR_MIN),
    {0},
};

Value *ir_reduce(Builder *b, const char *name, Value *x, Ints axes) {
    return axes.count ? ir_op(b, name, VALUES(x), ATTRS(attr_ints("axes", axes))) : x;
}
