/* Trigonometric, hyperbolic and logarithmic functions that no primitive computes. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/expressions.h"

static Value *like(Builder *b, const Value *x, double value) {
    return ir_scalar(b, value_dtype(x), value);
}

static Value *function(Node *n) { return ir_unary(n->b, n->op, arg_value(n, "x")); }

static Value *logit(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    double margin = arg_float(n, "eps", 1e-6);
    if (margin != 0)
        x = ir_op(b, "clip", VALUES(x, like(b, x, margin), like(b, x, 1 - margin)), NO_ATTRS);
    return ir_unary(b, "log", ir_div(b, x, ir_sub(b, like(b, x, 1), x)));
}

static Value *tangent(Node *n) { return ir_tan(n->b, arg_value(n, "x")); }

static Value *arc_tangent(Node *n) {
    Value *rise = arg_value(n, "x"), *run = arg_optional(n, "y");
    return ir_binary(n->b, "atan2", rise, run ? run : like(n->b, rise, 1));
}

const Importer special_importers[] = {
    {arc_tangent, NULL, "atan", "atan"},   {arc_tangent, NULL, "atan2(x: X1, y: X2)", "atan2"},
    {function, "acos", "acos", "acos"},    {function, "acosh", "acosh", "acosh"},
    {function, "asin", "asin", "asin"},    {function, "asinh", "asinh", "asinh"},
    {function, "atanh", "atanh", "atanh"}, {function, "cosh", "cosh", "cosh"},
    {function, "expm1", "expm1", "expm1"}, {function, "log1p", "log1p", "log1p"},
    {function, "sinh", "sinh", "sinh"},    {logit, NULL, "logit", "logit"},
    {tangent, NULL, "tan", "tan"},         {0},
};
