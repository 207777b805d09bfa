/* The losses of classification. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"

enum { CLASS_AXIS = 1 };

/* Class numbers, with an axis of size 1 where x has its classes. */
static Value *read_labels(Node *n, const Value *x) {
    Value *labels = arg_value(n, "labels");
    if (!node_check_rank(n, labels, value_rank(x) - 1, value_rank(x) - 1)) return ir_poison(n->b);
    if (!dtype_is_integer(value_dtype(labels)))
        return node_error(n, "expected integer labels, found %s", ir_type_name(n->b, labels));
    return insert_axis(n->b, ir_cast(n->b, labels, I64), CLASS_AXIS);
}

/* Without the attribute, not even a negative label is ignored. */
static int64_t ignored_label(Node *n) { return arg_int(n, "ignore_index", INT64_MAX); }

/* `losses` are 0 where the label is ignored. The mean is weighted as they are. */
static Value *weighted_loss(Node *n, Value *losses, Value *labels) {
    enum { MEAN, SUM, NONE };
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *of_classes = arg_optional(n, "weights");
    Value *weights = number_like(b, losses, 1);
    if (of_classes && node_check_rank(n, of_classes, 1, 1)) {
        ir_require(b, value_dim(of_classes, 0), RELATION_EQUAL, value_dim(x, CLASS_AXIS),
                   "a weight for each class");
        weights = ir_gather(b, widened(b, of_classes), labels, 0);
        losses = ir_mul(b, losses, weights);
    }
    int reduction = arg_choice(n, "reduction", "mean|sum|none");
    if (reduction == NONE) return cast_like(b, drop_axes(b, losses, INTS(CLASS_AXIS)), x);
    Value *total = ir_total(b, losses);
    if (reduction == SUM) return cast_like(b, total, x);
    Value *counts = ir_binary(b, "ne", labels, ir_integer(b, I64, ignored_label(n)));
    return cast_like(b, ir_div(b, total, ir_total(b, only_where(b, weights, counts))), x);
}

static Value *negative_log_likelihood(Node *n) {
    Builder *b = n->b;
    Value *x = widened(b, arg_value(n, "x"));
    if (!node_check_rank(n, x, 2, MAX_RANK)) return node_skip(n);
    Value *labels = read_labels(n, x), *ignored = ir_integer(b, I64, ignored_label(n));
    Value *losses = ir_score_of_label(b, negated(b, x), labels, CLASS_AXIS, ignored, 0);
    return weighted_loss(n, losses, labels);
}

static Value *cross_entropy(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 2, MAX_RANK)) return node_skip(n);
    Value *labels = read_labels(n, x);
    Attr axis = attr_int("axis", CLASS_AXIS), ignored = attr_int("ignore_index", ignored_label(n));
    Attr precise = attr_bool("precise", true);
    Value *losses = ir_op(b, "softmax_cross_entropy", VALUES(widened(b, x), labels),
                          ATTRS(axis, ignored, precise));
    Value *loss = weighted_loss(n, losses, labels);
    if (!onnx_wants(n, 1)) return loss;
    return node_results(n, VALUES(loss, ir_op(b, "log_softmax", VALUES(x), ATTRS(axis, precise))));
}

const OnnxImporter onnx_loss_importers[] = {
    {"NegativeLogLikelihoodLoss(x, labels, weights)", 12, negative_log_likelihood},
    {"SoftmaxCrossEntropyLoss(x, labels, weights)", 12, cross_entropy},
    {0},
};
