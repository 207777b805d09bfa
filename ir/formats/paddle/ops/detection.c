/* Choosing among boxes: non-maximum suppression, and the proposals of two-stage detectors. */
#include <math.h>

#include "ir/formats/paddle/ops/boxes.h"
#include "ir/ops/control.h"
#include "ir/ops/ordering.h"

typedef struct Detections {
    Value *rows, *indices, *counts;
} Detections;

/* The results of a multiclass_nms or a matrix_nms, without their unused room. */
static Detections found_by(Builder *b, const Op *op) {
    if (!op) return (Detections){ir_poison(b), ir_poison(b), ir_poison(b)};
    Dim total = ir_bind_size(b, ir_reduce(b, "reduce_sum", op_result(op, 2), INTS(0)));
    Value *rows = ir_slice_axis(b, op_result(op, 0), 0, dim_of(0), 1, total);
    return (Detections){rows, ir_slice_axis(b, op_result(op, 1), 0, dim_of(0), 1, total),
                        op_result(op, 2)};
}

/* `own` is what sets the op apart, and `slots` names its legacy results. */
static Value *suppress(Node *n, Attrs own, const char *slots) {
    enum { SHARED = 5, MOST_OWN = 3 };
    Attr attrs[SHARED + MOST_OWN];
    attrs[0] = attr_float("score_threshold", arg_float(n, "score_threshold", 0));
    attrs[1] = attr_int("nms_top_k", arg_int(n, "nms_top_k", -1));
    attrs[2] = attr_int("keep_top_k", arg_int(n, "keep_top_k", -1));
    attrs[3] = attr_int("background", arg_int(n, "background_label", 0));
    attrs[4] = attr_bool("normalized", arg_bool(n, "normalized", true));
    for (int i = 0; i < own.count; i++) attrs[SHARED + i] = own.at[i];

    Value *boxes = arg_value(n, "boxes"), *scores = arg_value(n, "scores");
    Value *sizes = arg_optional(n, "sizes");
    if (value_rank(scores) == 2 && !sizes)
        return node_error(n, "its boxes are a LoD sequence, which is not supported");
    sizes = value_rank(scores) == 2 ? ir_cast(n->b, sizes, I32) : NULL;
    Detections found = found_by(n->b, ir_create(n->b, n->op, VALUES(boxes, scores, sizes),
                                                (Attrs){attrs, SHARED + own.count}, NULL));
    Value *rows = node_results_in(n, slots, VALUES(found.rows, found.indices, found.counts));
    if (n->results.count == 0 || n->results.at[n->results.count - 1] != found.counts)
        paddle_node(n)->row_counts = found.counts;
    return rows;
}

static Value *multiclass_nms(Node *n) {
    double threshold = arg_float(n, "nms_threshold", 0.3), eta = arg_float(n, "nms_eta", 1);
    return suppress(n, ATTRS(attr_float("nms_threshold", threshold), attr_float("eta", eta)),
                    "Out Index NmsRoisNum");
}

static Value *matrix_nms(Node *n) {
    return suppress(n,
                    ATTRS(attr_float("post_threshold", arg_float(n, "post_threshold", 0)),
                          attr_bool("gaussian", arg_bool(n, "use_gaussian", false)),
                          attr_float("sigma", arg_float(n, "gaussian_sigma", 2))),
                    "Out Index RoisNum");
}

static Value *nms(Node *n) {
    Attr threshold = attr_float("threshold", arg_float(n, "threshold", 1));
    return ir_true_positions(n->b, ir_op(n->b, "nms", VALUES(arg_value(n, "x")), ATTRS(threshold)));
}

/* ---- Proposals ---- */

static Value *both_hold(Builder *b, Value *pair) {
    Value *first = columns(b, pair, 0, 1);
    return ir_binary(b, "and", first, columns(b, pair, 1, 1));
}

/* The rows of x, of any shape that ends in boxes, at `indices`. */
static Value *boxes_at(Builder *b, Value *x, Value *indices) {
    Dim count = dim_div(dims_product(value_shape(x)), dim_of(4));
    return ir_gather(b, ir_reshape(b, x, DIMS(count, dim_of(4))), indices, 0);
}

/* [n, k, 4]: the anchors at `best`, moved by their deltas. */
static Value *proposed_boxes(Node *n, Value *deltas, Value *best, Dim count, int border) {
    const double most_growth = 1000.0 / 16;
    Builder *b = n->b;
    Value *anchors = arg_value(n, "anchors"), *variances = arg_value(n, "variances");
    ir_require(b, dims_product(value_shape(anchors)), RELATION_EQUAL, dim_times(count, 4),
               "the number of the anchors' coordinates");
    Value *image = ir_iota(b, value_shape(best), 0);
    Value *in_batch = ir_add(b, best, ir_mul(b, image, ir_dim(b, I64, count)));
    deltas = boxes_at(b, ir_transpose(b, deltas, INTS(0, 2, 3, 1)), in_batch);
    deltas = ir_mul(b, boxes_at(b, variances, best), deltas);
    return decode_boxes(b, boxes_at(b, anchors, best), deltas, border, log(most_growth));
}

/* [n, k, 1] */
static Value *is_usable(Node *n, Value *boxes, Value *extent, int border) {
    Builder *b = n->b;
    Value *size = box_size(b, boxes, border);
    Value *least = ir_scalar(b, F32, fmax(arg_float(n, "min_size", 0), 1));
    Value *ok = ir_binary(b, "le", least, size);
    if (!border) return both_hold(b, ok);
    Value *reach = ir_binary_number(b, "div", size, 2);
    Value *centre = ir_add(b, columns(b, boxes, 0, 2), reach);
    return both_hold(b, ir_binary(b, "and", ok, ir_binary(b, "le", centre, extent)));
}

/* An image without a usable box proposes one of zeros, with a score of zero. */
static Detections keep_usable(Node *n, Value *boxes, Value *scores, Value *usable, int border) {
    Builder *b = n->b;
    double threshold = arg_float(n, "nms_thresh", 0.5), eta = arg_float(n, "eta", 1);
    int64_t most = arg_int(n, "post_nms_top_n", -1);
    if (threshold <= 0) node_refuse(n, "unsupported attribute nms_thresh = %g", threshold);
    Value *any = ir_cast(b, ir_reduce(b, "reduce_max", ir_cast(b, usable, I32), INTS(1)), BOOL);
    Value *is_first = ir_binary_number(b, "eq", ir_iota(b, value_shape(usable), 1), 0);
    Value *stands_in = ir_binary(b, "and", is_first, ir_unary(b, "not", any));
    Value *zero = ir_scalar(b, F32, 0), *lowest = ir_scalar(b, F32, -INFINITY);
    scores = ir_select(b, stands_in, zero, ir_select(b, usable, insert_axis(b, scores, 2), lowest));
    scores = ir_transpose(b, scores, INTS(0, 2, 1));
    boxes = ir_select(b, any, boxes, zero);
    return found_by(
        b, ir_create(b, "multiclass_nms", VALUES(boxes, scores),
                     ATTRS(attr_float("nms_threshold", threshold), attr_float("eta", eta),
                           attr_int("nms_top_k", -1), attr_float("score_threshold", -INFINITY),
                           attr_int("keep_top_k", most > 0 ? most : -1), attr_int("background", -1),
                           attr_bool("normalized", !border)),
                     NULL));
}

static Value *generate_proposals(Node *n) {
    Builder *b = n->b;
    Value *scores = arg_value(n, "scores"), *deltas = arg_value(n, "deltas");
    Value *image = arg_value(n, "image");
    int border = arg_bool(n, "pixel_offset", true);
    int64_t most = arg_int(n, "pre_nms_top_n", -1);
    if (!node_check_rank(n, scores, 4, 4) || !node_check_rank(n, deltas, 4, 4) ||
        !node_check_rank(n, image, 2, 2))
        return node_skip(n);
    ir_require(b, dims_product(value_shape(deltas)), RELATION_EQUAL,
               dim_times(dims_product(value_shape(scores)), 4), "the number of deltas");
    scores = merge_axes(b, ir_transpose(b, scores, INTS(0, 2, 3, 1)), 1, 4);
    Dim count = value_dim(scores, 1);
    Sorted best = ir_top_k(b, scores, most > 0 ? dim_min(count, dim_of(most)) : count, true);

    Value *boxes = proposed_boxes(n, deltas, best.indices, count, border);
    Value *extent = insert_axis(b, width_and_height(b, image), 1);
    Value *last = ir_binary_number(b, "sub", extent, border);
    boxes = ir_binary(b, "min", boxes, ir_concat(b, VALUES(last, last), 2));
    boxes = ir_binary_number(b, "max", boxes, 0);
    Value *usable = is_usable(n, boxes, extent, border);
    Detections found = keep_usable(n, boxes, best.values, usable, border);
    boxes = columns(b, found.rows, 2, 4);
    return node_results_in(n, "RpnRois RpnRoiProbs RpnRoisNum",
                           VALUES(boxes, columns(b, found.rows, 1, 1), found.counts));
}

/* The level of the feature pyramid that suits each box's size. */
static Value *pyramid_levels(Node *n, Value *boxes, int64_t lowest, int64_t highest) {
    const double tiny = 1e-6;
    Builder *b = n->b;
    Value *size = box_size(b, boxes, arg_bool(n, "pixel_offset", true));
    Value *zero = ir_scalar(b, value_dtype(boxes), 0);
    Value *is_proper = both_hold(b, ir_binary(b, "le", zero, box_size(b, boxes, 0)));
    Value *area = ir_select(b, is_proper, ir_reduce(b, "reduce_prod", size, INTS(1)), zero);
    Value *side = ir_unary(b, "sqrt", drop_axes(b, area, INTS(1)));
    Value *ratio = ir_binary_number(b, "div", side, arg_float(n, "refer_scale", 1));
    ratio = ir_cast(b, ir_binary_number(b, "add", ratio, tiny), F64);
    Value *level = ir_binary_number(b, "div", ir_unary(b, "log", ratio), M_LN2);
    level = ir_cast(b, level, value_dtype(boxes));
    level = ir_binary_number(b, "add", level, arg_float(n, "refer_level", 0));
    level = ir_binary_number(b, "max", ir_unary(b, "floor", level), (double)lowest);
    return ir_cast(b, ir_binary_number(b, "min", level, (double)highest), I64);
}

/* [images, boxes]: whether the box is the image's, given each image's number of boxes. */
static Value *membership(Builder *b, Value *sizes, Dim boxes) {
    Dims square = DIMS(value_dim(sizes, 0), value_dim(sizes, 0));
    Value *other = ir_iota(b, square, 1);
    Value *is_earlier = ir_cast(b, ir_binary(b, "lt", other, ir_iota(b, square, 0)), I64);
    sizes = ir_cast(b, sizes, I64);
    Value *first = ir_reduce(b, "reduce_sum", ir_mul(b, is_earlier, sizes), INTS(1));
    Value *end = ir_add(b, first, insert_axis(b, sizes, 1)), *box = ir_iota(b, DIMS(boxes), 0);
    Value *has_begun = ir_binary(b, "le", first, box);
    return ir_binary(b, "and", has_begun, ir_binary(b, "lt", box, end));
}

static Value *distribute_proposals(Node *n) {
    enum { MOST_LEVELS = 32 };
    Builder *b = n->b;
    Value *boxes = arg_value(n, "x"), *sizes = arg_optional(n, "sizes");
    int64_t lowest = arg_int(n, "min_level", 0), highest = arg_int(n, "max_level", 0);
    if (!sizes) node_error(n, "its boxes are a LoD sequence, which is not supported");
    if (lowest < 0 || highest < lowest || highest >= MOST_LEVELS)
        node_error(n, "expected rising levels from 0 to %d", MOST_LEVELS - 1);
    if (!sizes || n->errors.count || !node_check_boxes(n, boxes, 2) ||
        !node_check_rank(n, sizes, 1, 1))
        return node_skip(n);

    int levels = (int)(highest - lowest + 1), restore = 2 * levels;
    Dim count = value_dim(boxes, 0);
    Value *level = pyramid_levels(n, boxes, lowest, highest), *owns = membership(b, sizes, count);
    Value *results[2 * MOST_LEVELS + 1];
    for (int i = 0; i < levels; i++) {
        Value *is_here = ir_binary_number(b, "eq", level, (double)(lowest + i));
        results[i] = ir_gather(b, boxes, ir_true_positions(b, is_here), 0);
        Value *counted = ir_cast(b, ir_binary(b, "and", owns, is_here), I32);
        results[levels + i] = drop_axes(b, ir_reduce(b, "reduce_sum", counted, INTS(1)), INTS(1));
    }
    Value *places = ir_top_k(b, ir_top_k(b, level, count, false).indices, count, false).indices;
    if (paddle_node(n)->outputs.count == levels + 1) restore = levels; /* the counts are left out */
    results[restore] = insert_axis(b, ir_cast(b, places, I32), 1);
    return node_results(n, (Values){results, restore + 1});
}

const Importer detection_importers[] = {
    {distribute_proposals, NULL,
     "distribute_fpn_proposals(x: FpnRois, sizes: RoisNum) "
     "-> MultiFpnRois, MultiLevelRoIsNum, RestoreIndex",
     "distribute_fpn_proposals(x, sizes)"},
    {generate_proposals, NULL,
     "generate_proposals_v2(scores: Scores, deltas: BboxDeltas, image: ImShape, anchors: Anchors, "
     "variances: Variances, pre_nms_top_n: pre_nms_topN, post_nms_top_n: post_nms_topN) "
     "-> RpnRois, RpnRoiProbs, RpnRoisNum",
     "generate_proposals(scores, deltas, image, anchors, variances)"},
    {matrix_nms, "matrix_nms", "matrix_nms(boxes: BBoxes, scores: Scores) -> Out, Index, RoisNum",
     "matrix_nms(boxes, scores)"},
    {multiclass_nms, "multiclass_nms",
     "multiclass_nms|multiclass_nms2|multiclass_nms3(boxes: BBoxes, scores: Scores, "
     "sizes: RoisNum) -> Out, Index, NmsRoisNum",
     "multiclass_nms3(boxes, scores, sizes)"},
    {nms, NULL, "nms(x: Boxes, threshold: iou_threshold) -> KeepBoxesIdxs", "nms(x)"},
    {0},
};
