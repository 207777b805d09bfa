/* Softmax and the cross-entropy of logits, with their gradients. */
#include <math.h>

#include "ir/ops/gradients.h"

/* The logits less their largest are never positive, so that exp cannot overflow. */
typedef struct Logits {
    Ints axes;
    Value *x, *peak, *shifted, *powers, *total;
} Logits;

static Logits read_logits(Builder *b, const Op *op) {
    Logits l = {INTS(op_int(op, "axis")), op_operand(op, 0)};
    bool ok = expect_float(b, op, l.x) && expect_axis(b, op, l.axes.at[0], value_rank(l.x));
    l.x = ok ? at_least_f32(b, l.x) : ir_poison(b);
    l.peak = ir_stop_gradient(b, ir_reduce(b, "reduce_max", l.x, l.axes));
    l.shifted = ir_sub(b, l.x, l.peak);
    l.powers = ir_unary(b, "exp", l.shifted);
    l.total = sum_over(b, l.powers, l.axes);
    return l;
}

/* The peak adds 1 to the total, which swallows terms below the rounding error. A `precise` op sums
 * those apart, at the cost of a second sum. */
static Value *log_total(Builder *b, const Op *op, const Logits *l) {
    if (!op_bool(op, "precise")) return ir_unary(b, "log", l->total);
    Value *ones = ir_cast(b, is_zero(b, l->shifted), value_dtype(l->x));
    Value *rest = sum_over(b, ir_sub(b, l->powers, ones), l->axes);
    return ir_unary(b, "log1p", ir_add(b, rest, plus(b, sum_over(b, ones, l->axes), -1)));
}

static Value *log_shares(Builder *b, const Op *op, const Logits *l) {
    return ir_sub(b, l->shifted, log_total(b, op, l));
}

/* -log_shares, from nothing large but x. */
static Value *surprisals(Builder *b, const Op *op, const Logits *l) {
    Value *gap = ir_sub(b, l->peak, l->x);
    return ir_add(b, gap, log_total(b, op, l));
}

/* ---- Softmax ---- */

static void softmax(Builder *b, const Op *op, Value **results) {
    Logits l = read_logits(b, op);
    results[0] = rounded_like(b, ir_mul(b, l.powers, inverse(b, l.total)), op);
}

static void log_softmax(Builder *b, const Op *op, Value **results) {
    Logits l = read_logits(b, op);
    results[0] = rounded_like(b, log_shares(b, op, &l), op);
}

static void softmax_grad(Builder *b, const Op *op, Value **results) {
    if (!expect_floats(b, op)) return;
    Value *y = at_least_f32(b, op_operand(op, 0)), *dy = at_least_f32(b, op_operand(op, 1));
    Value *expected = sum_over(b, ir_mul(b, dy, y), INTS(op_int(op, "axis")));
    results[0] = rounded_like(b, ir_mul(b, y, ir_sub(b, dy, expected)), op);
}

static void log_softmax_grad(Builder *b, const Op *op, Value **results) {
    if (!expect_floats(b, op)) return;
    Value *y = at_least_f32(b, op_operand(op, 0)), *dy = at_least_f32(b, op_operand(op, 1));
    Value *total = sum_over(b, dy, INTS(op_int(op, "axis")));
    results[0] = rounded_like(b, ir_sub(b, dy, ir_mul(b, ir_unary(b, "exp", y), total)), op);
}

/* ---- Cross-entropy ---- */

static bool has_soft_label(const Op *op) { return dtype_is_float(value_dtype(op_operand(op, 1))); }

/* The label, as i64 or in the type of the logits. */
static Value *read_label(Builder *b, const Op *op, const Logits *l) {
    Value *label = op_operand(op, 1);
    if (value_is_poison(l->peak)) return l->peak;
    Dims shape = value_shape(has_soft_label(op) ? l->x : l->peak);
    if (value_dtype(label) == BOOL || value_rank(label) != shape.count)
        return ir_error(b, "%s: expected a label of shape %s, found %s", op_name(op),
                        dims_string(builder_arena(b), shape), ir_type_name(b, label));
    for (int i = 0; i < shape.count; i++)
        if (!ir_require(b, value_dim(label, i), RELATION_EQUAL, shape.at[i],
                        "%s: axis %d of the label", op_name(op), i))
            return ir_poison(b);
    return ir_cast(b, label, has_soft_label(op) ? value_dtype(l->x) : I64);
}

static Value *is_ignored(Builder *b, const Op *op, Value *label) {
    return ir_binary(b, "eq", label, ir_integer(b, I64, op_int(op, "ignore_index")));
}

static Value *checked_classes(Builder *b, const Op *op, Value *label, Dim count) {
    Value *valid = ir_binary(b, "le", ir_integer(b, I64, 0), label);
    valid = ir_binary(b, "and", valid, ir_binary(b, "lt", label, ir_dim(b, I64, count)));
    valid = ir_binary(b, "or", valid, is_ignored(b, op, label));
    Arena *arena = builder_arena(b);
    return ir_check(b, label, valid,
                    arena_printf(arena, "expected a class in [0, %s)", dim_string(arena, count)));
}

static Value *is_the_class(Builder *b, const Logits *l, Value *label) {
    return ir_binary(b, "eq", ir_iota(b, value_shape(l->x), (int)l->axes.at[0]), label);
}

static void cross_entropy(Builder *b, const Op *op, Value **results) {
    Logits l = read_logits(b, op);
    Value *label = read_label(b, op, &l), *loss;
    if (value_is_poison(label)) return;
    if (has_soft_label(op)) {
        /* A class that is ruled out, by a logit of -inf, costs nothing unless it is expected. */
        Value *logs = log_shares(b, op, &l), *is_unexpected = is_zero(b, label);
        Value *is_ruled_out = ir_binary_number(b, "eq", l.x, -INFINITY);
        logs = replaced(b, logs, ir_binary(b, "and", is_unexpected, is_ruled_out), 0);
        loss = negated(b, sum_over(b, ir_mul(b, label, logs), l.axes));
    } else {
        label = checked_classes(b, op, label, value_dim(l.x, (int)l.axes.at[0]));
        Value *chosen = sum_over(b, only_where(b, l.x, is_the_class(b, &l, label)), l.axes);
        Value *gap = ir_sub(b, l.peak, chosen);
        loss = ir_add(b, gap, log_total(b, op, &l));
        loss = replaced(b, loss, is_ignored(b, op, label), 0);
    }
    results[0] = rounded_like(b, loss, op);
}

static void cross_entropy_grad(Builder *b, const Op *op, Value **results) {
    Logits l = read_logits(b, op);
    Value *label = read_label(b, op, &l), *dy = at_least_f32(b, op_operand(op, 2)), *excess;
    if (value_is_poison(label)) return;
    Value *shares = ir_unary(b, "exp", negated(b, surprisals(b, op, &l)));
    if (has_soft_label(op)) {
        excess = ir_sub(b, ir_mul(b, shares, sum_over(b, label, l.axes)), label);
    } else {
        excess = ir_sub(b, shares, ir_cast(b, is_the_class(b, &l, label), value_dtype(shares)));
        dy = replaced(b, dy, is_ignored(b, op, label), 0);
    }
    results[0] = rounded_like(b, ir_mul(b, excess, dy), op);
}

static void cross_entropy_gradient(Builder *b, const Op *op, const Gradients *g) {
    Op *grad = create_grad_op(b, op, VALUES(op_operand(op, 0), op_operand(op, 1), g->dy[0]));
    g->dx[0] = ir_result(b, grad, 0);
    if (!g->wanted[1]) return;
    Logits l = read_logits(b, op);
    Value *dy = at_least_f32(b, g->dy[0]);
    g->dx[1] = ir_mul(b, dy, surprisals(b, op, &l));
}

static const AttrDef axis_attrs[] = {{"axis", ATTR_INT}, {0}};
static const AttrDef log_attrs[] = {
    {"axis", ATTR_INT}, {"precise", ATTR_BOOL, ATTR_DEFAULTED}, {0}};
static const AttrDef label_attrs[] = {
    {"axis", ATTR_INT},
    {"ignore_index", ATTR_INT, ATTR_DEFAULTED, -100},
    {"precise", ATTR_BOOL, ATTR_DEFAULTED},
    {0},
};

const OpDef softmax_ops[] = {
    {"softmax", "exp(x) over its sum along the axis", .operands = 1, .attrs = axis_attrs,
     .decompose = softmax, .grad = gradient_by_result},
    {"softmax_grad", "y * (dy - sum(dy * y))", .operands = 2, .attrs = axis_attrs,
     .decompose = softmax_grad},
    {"log_softmax", "log(softmax(x))", .operands = 1, .attrs = log_attrs, .decompose = log_softmax,
     .grad = gradient_by_result},
    {"log_softmax_grad", "dy - exp(y) * sum(dy)", .operands = 2, .attrs = axis_attrs,
     .decompose = log_softmax_grad},
    {"softmax_cross_entropy", "-log(softmax(x)) at the label's class, or weighted by the label",
     .operands = 2, .attrs = label_attrs, .decompose = cross_entropy,
     .grad = cross_entropy_gradient},
    {"softmax_cross_entropy_grad", "dy * (softmax(x) - the label's shares)", .operands = 3,
     .attrs = label_attrs, .decompose = cross_entropy_grad},
    {0},
};
