/* Sorting, and selections whose size depends on the data. */
#include "ir/formats/bounds.h"
#include "ir/formats/indices.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"
#include "ir/ops/searching.h"

static Value *top_k(Node *n) {
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", -1, value_rank(x));
    Dims k = arg_sizes(n, "k");
    bool largest = arg_bool(n, "largest", true);
    arg_given(n, "sorted"); /* without it any order will do */
    if (k.count != 1) return node_error(n, "expected one k, found %d", k.count);
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(n->b);
    Sorted sorted = ir_top_k_along(n->b, x, axis, k.at[0], largest);
    return node_results(n, VALUES(sorted.values, sorted.indices));
}

static Value *nonzero(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (value_rank(x)) return ir_nonzero(b, x, 0);
    /* A scalar has no coordinates. */
    return ir_slice_axis(b, ir_nonzero(b, flattened(b, x), 0), 0, dim_of(0), 1, dim_of(0));
}

static Value *flattened_without_axis(Node *n) {
    Value *x = arg_value(n, "x");
    if (!arg_given(n, "axis")) return flattened(n->b, x);
    return node_check_rank(n, x, 1, MAX_RANK) ? x : ir_poison(n->b);
}

/* The condition may be shorter than the axis. */
static Value *compress(Node *n) {
    Value *x = flattened_without_axis(n), *condition = arg_value(n, "condition");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    if (value_is_poison(x) || !node_check_rank(n, condition, 1, 1)) return ir_poison(n->b);
    Value *kept = ir_true_positions(n->b, condition);
    if (!dim_proves_le(value_dim(condition, 0), value_dim(x, axis)))
        kept = checked_indices(n, kept, value_dim(x, axis), false);
    return ir_gather(n->b, x, kept, axis);
}

static Distinct by_first_occurrence(Builder *b, Distinct found, int axis) {
    Dim count = value_shape(found.firsts).at[0];
    Sorted order = ir_top_k(b, found.firsts, count, false);
    Value *places = ir_top_k(b, order.indices, count, false).indices;
    found.values = ir_gather(b, found.values, order.indices, axis);
    found.firsts = order.values;
    found.inverse = ir_gather(b, places, found.inverse, 0);
    found.counts = ir_gather(b, found.counts, order.indices, 0);
    return found;
}

static Value *unique(Node *n) {
    Value *x = flattened_without_axis(n);
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    Distinct found = ir_distinct(n->b, x, axis);
    if (!arg_bool(n, "sorted", true)) found = by_first_occurrence(n->b, found, axis);
    return node_results(n, VALUES(found.values, found.firsts, found.inverse, found.counts));
}

/* ---- Non-maximum suppression ---- */

/* From any two opposite corners, or from a centre and a size, to the low and the high corner. */
static Value *ordered_corners(Builder *b, Value *boxes, bool is_centred) {
    ir_require(b, value_dim(boxes, 2), RELATION_EQUAL, dim_of(4), "the coordinates of a box");
    Value *one = ir_slice_axis(b, boxes, 2, dim_of(0), 1, dim_of(2));
    Value *other = ir_slice_axis(b, boxes, 2, dim_of(2), 1, dim_of(2));
    Value *half = is_centred ? times(b, other, 0.5) : NULL;
    Value *low = half ? ir_sub(b, one, half) : ir_binary(b, "min", one, other);
    Value *high = half ? ir_add(b, one, half) : ir_binary(b, "max", one, other);
    return ir_concat(b, VALUES(low, high), 2);
}

static Dim most_boxes(Builder *b, Value *limit, Dim boxes) {
    limit = ir_binary_number(b, "min", ir_binary_number(b, "max", limit, 0), MAX_OPEN_SIZE);
    Bound most = bound_of(ir_binary(b, "min", limit, ir_dim(b, I64, boxes)));
    return most.value ? ir_bind_size(b, most.value) : most.known;
}

/* A row [image, class, box] for each box that is kept. */
static Value *non_max_suppression(Node *n) {
    Builder *b = n->b;
    Value *boxes = arg_value(n, "boxes"), *scores = arg_value(n, "scores");
    Value *limit = arg_scalar(n, "max_output_boxes_per_class", I64, 0);
    Value *overlap = arg_scalar(n, "iou_threshold", F32, 0);
    Value *least =
        arg_given(n, "score_threshold") ? arg_scalar(n, "score_threshold", F32, 0) : NULL;
    bool is_centred = arg_bool(n, "center_point_box", false);
    if (!node_check_rank(n, boxes, 3, 3) || !node_check_rank(n, scores, 3, 3)) return ir_poison(b);
    Dim most = most_boxes(b, limit, value_dim(boxes, 1));
    Value *kept = ir_op(b, "nms_by_class",
                        VALUES(ordered_corners(b, boxes, is_centred), scores, overlap, least),
                        ATTRS(attr_dims("most", DIMS(most))));
    kept = flattened(b, kept);

    Value *places = insert_axis(b, ir_true_positions(b, ir_binary_number(b, "ne", kept, -1)), 1);
    Value *list = ir_div(b, places, ir_dim(b, I64, most));
    Value *classes = ir_dim(b, I64, value_dim(scores, 1));
    Value *image = ir_div(b, list, classes), *label = ir_binary(b, "rem", list, classes);
    return ir_concat(b, VALUES(image, label, ir_gather(b, kept, places, 0)), 1);
}

const OnnxImporter onnx_sorting_importers[] = {
    {"Compress(x, condition)", 9, compress},
    {"NonMaxSuppression(boxes, scores, max_output_boxes_per_class, iou_threshold, score_threshold)",
     10, non_max_suppression},
    {"NonZero(x)", 9, nonzero},
    {"TopK(x, k)", 1, top_k},
    {"Unique(x)", 11, unique},
    {0},
};
