/* Losses and metrics. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"

static Value *zero_like(Builder *b, const Value *x) { return ir_scalar(b, value_dtype(x), 0); }

static Value *one_minus(Builder *b, Value *x) {
    return ir_sub(b, ir_scalar(b, value_dtype(x), 1), x);
}

/* ---- Classes ---- */

/* Class numbers, with an axis of size 1 where `scores` has its classes. */
static Value *class_labels(Node *n, const Value *scores, int axis) {
    Value *label = ir_cast(n->b, arg_value(n, "label"), I64);
    return ir_reshape(n->b, label, spliced_shape(scores, axis, axis + 1, DIMS(dim_of(1))));
}

static Value *score_of_label(Node *n, Value *scores, Value *label, int axis, double otherwise) {
    Value *ignored = arg_scalar(n, "ignore_index", I64, -100);
    return ir_score_of_label(n->b, scores, label, axis, ignored, otherwise);
}

static Value *entropy_of_probabilities(Node *n, Value *x, int axis) {
    Builder *b = n->b;
    if (!arg_bool(n, "soft_label", false)) {
        Value *chosen = score_of_label(n, x, class_labels(n, x, axis), axis, 1);
        return ir_unary(b, "neg", ir_unary(b, "log", chosen));
    }
    /* A class with no share counts for nothing, even if its probability is 0. */
    Value *label = arg_value(n, "label"), *is_absent = ir_binary_number(b, "eq", label, 0);
    Value *log = ir_unary(b, "log", ir_select(b, is_absent, ir_scalar(b, value_dtype(x), 1), x));
    arg_given(n, "ignore_index");
    return ir_unary(b, "neg", ir_reduce(b, "reduce_sum", ir_mul(b, label, log), INTS(axis)));
}

static Value *cross_entropy(Node *n) {
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return node_skip(n);
    return entropy_of_probabilities(n, x, value_rank(x) - 1);
}

static Value *softmax_with_cross_entropy(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return node_skip(n);
    int axis = arg_axis(n, "axis", -1, value_rank(x));
    if (!arg_bool(n, "use_softmax", true))
        return node_results(n, VALUES(x, entropy_of_probabilities(n, x, axis)));
    Value *label =
        arg_bool(n, "soft_label", false) ? arg_value(n, "label") : class_labels(n, x, axis);
    Attr ignored = attr_int("ignore_index", arg_int(n, "ignore_index", -100));
    Value *softmax = ir_op(b, "softmax", VALUES(x), ATTRS(attr_int("axis", axis)));
    Value *loss =
        ir_op(b, "softmax_cross_entropy", VALUES(x, label), ATTRS(attr_int("axis", axis), ignored));
    return node_results(n, VALUES(softmax, loss));
}

/* The mean is weighted as the losses are. */
static Value *nll_loss(Node *n) {
    enum { MEAN, SUM, NONE };
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *weights = arg_optional(n, "weight");
    int reduction = arg_choice(n, "reduction", "mean|sum|none");
    if (!node_check_rank(n, x, 2, MAX_RANK)) return node_skip(n);
    weights = weights ? ir_align(b, weights, 1, value_rank(x)) : ir_scalar(b, value_dtype(x), 1);
    Value *label = class_labels(n, x, 1);
    Value *weight = score_of_label(n, ir_broadcast(b, weights, value_shape(x)), label, 1, 0);
    Value *loss = ir_unary(b, "neg", ir_mul(b, weight, score_of_label(n, x, label, 1, 0)));
    if (reduction == NONE) return drop_axes(b, loss, INTS(1));
    if (reduction == SUM) return ir_total(b, loss);
    Value *all = ir_total(b, weight), *is_zero = ir_binary_number(b, "eq", all, 0);
    all = ir_select(b, is_zero, ir_scalar(b, value_dtype(x), 1), all);
    return ir_div(b, ir_total(b, loss), all);
}

static Value *label_smooth(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *prior = arg_optional(n, "prior");
    double share = arg_float(n, "epsilon", 0);
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);
    Dim classes = value_dim(x, value_rank(x) - 1);
    prior = prior ? ir_reshape(b, prior, DIMS(classes))
                  : ir_op(b, "reciprocal", VALUES(ir_dim(b, value_dtype(x), classes)), NO_ATTRS);
    Value *kept = ir_binary_number(b, "mul", x, 1 - share);
    return ir_add(b, kept, ir_binary_number(b, "mul", prior, share));
}

/* The share of the rows whose label is among their best classes, their count, and that of all. */
static Value *accuracy(Node *n) {
    Builder *b = n->b;
    Value *best = arg_value(n, "indices"), *label = arg_value(n, "label");
    if (!node_check_rank(n, best, 2, 2)) return ir_poison(b);
    label =
        ir_reshape(b, ir_cast(b, label, value_dtype(best)), DIMS(value_dim(best, 0), dim_of(1)));
    Value *hits = ir_total(b, ir_cast(b, ir_binary(b, "eq", best, label), I32));
    Value *rows = ir_dim(b, I32, value_dim(best, 0));
    Value *divisor = ir_cast(b, ir_binary_number(b, "max", rows, 1), F32);
    return node_results(n, VALUES(ir_div(b, ir_cast(b, hits, F32), divisor), hits, rows));
}

/* ---- Element by element ---- */

static Value *bce(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_op(n->b, "bce", VALUES(x, arg_value(n, "label")), NO_ATTRS);
}

static Value *bce_with_logits(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *label = arg_value(n, "label");
    Value *counts = ir_binary(b, "ne", label, arg_scalar(n, "ignore_index", value_dtype(x), -100));
    Value *loss = ir_op(b, "bce_with_logits", VALUES(x, label), NO_ATTRS);
    loss = ir_select(b, counts, loss, zero_like(b, x));
    if (!arg_bool(n, "normalize", false)) return loss;
    Value *count = ir_total(b, ir_cast(b, counts, value_dtype(x)));
    return ir_div(b, loss, ir_binary_number(b, "max", count, 1e-5));
}

static Value *log_loss(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *label = arg_value(n, "label");
    Value *margin = arg_scalar(n, "epsilon", value_dtype(x), 0);
    Value *hit = ir_mul(b, label, ir_unary(b, "log", ir_add(b, x, margin)));
    Value *miss = ir_unary(b, "log", ir_add(b, one_minus(b, x), margin));
    return ir_unary(b, "neg", ir_add(b, hit, ir_mul(b, one_minus(b, label), miss)));
}

static Value *huber_loss(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *residual = ir_sub(b, arg_value(n, "y"), x);
    double delta = arg_float(n, "delta", 1);
    Value *size = ir_unary(b, "abs", residual);
    Value *near = ir_binary_number(b, "mul", ir_mul(b, residual, residual), 0.5);
    Value *far = ir_binary_number(b, "mul", ir_binary_number(b, "sub", size, delta / 2), delta);
    Value *loss = ir_select(b, ir_binary_number(b, "le", size, delta), near, far);
    return node_results(n, VALUES(loss, residual));
}

const Importer loss_importers[] = {
    {accuracy, NULL, "accuracy(indices: Indices, label: Label, _: Out) -> Accuracy, Correct, Total",
     "accuracy(x, indices, label, _: x)"},
    {bce, NULL, "bce_loss(label: Label)", "bce_loss(x, label)"},
    {bce_with_logits, NULL, "sigmoid_cross_entropy_with_logits(label: Label)",
     "sigmoid_cross_entropy_with_logits(x, label, pos_weight)"},
    {cross_entropy, NULL, "cross_entropy|cross_entropy2(label: Label) -> Y"},
    {huber_loss, NULL, "huber_loss -> Out, Residual", "huber_loss"},
    {label_smooth, NULL, "label_smooth(prior: PriorDist)", "label_smooth(x, prior)"},
    {log_loss, NULL, "log_loss(x: Predicted, label: Labels) -> Loss", "log_loss(x, label)"},
    {nll_loss, NULL, "nll_loss(label: Label, weight: Weight)", "nll_loss(x, label, weight)"},
    {softmax_with_cross_entropy, NULL,
     "softmax_with_cross_entropy(x: Logits, label: Label, _: numeric_stable_mode) -> Softmax, Loss",
     "cross_entropy_with_softmax(x, label, _: numeric_stable_mode)"},
    {0},
};
