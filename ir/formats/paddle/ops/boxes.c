/* From a detector's raw outputs to boxes. */
#include "ir/formats/paddle/ops/boxes.h"

#include <math.h>

Value *columns(Builder *b, Value *x, int first, int count) {
    if (value_is_poison(x)) return x;
    return ir_slice_axis(b, x, value_rank(x) - 1, dim_of(first), 1, dim_of(count));
}

Value *width_and_height(Builder *b, Value *sizes) {
    return ir_slice_axis(b, sizes, 1, dim_of(1), -1, dim_of(2));
}

static Value *join_pairs(Builder *b, Value *first, Value *second) {
    return ir_concat(b, VALUES(first, second), value_rank(first) - 1);
}

static Value *half(Builder *b, Value *x) { return ir_binary_number(b, "div", x, 2); }

Value *box_size(Builder *b, Value *boxes, int border) {
    Value *low = columns(b, boxes, 0, 2);
    return ir_binary_number(b, "add", ir_sub(b, columns(b, boxes, 2, 2), low), border);
}

static Value *box_centre(Builder *b, Value *boxes, int border) {
    Value *low = columns(b, boxes, 0, 2);
    return ir_add(b, low, half(b, box_size(b, boxes, border)));
}

Value *decode_boxes(Builder *b, Value *priors, Value *deltas, int border, double limit) {
    Value *size = box_size(b, priors, border);
    Value *shift = ir_mul(b, columns(b, deltas, 0, 2), size);
    Value *centre = ir_add(b, shift, box_centre(b, priors, border));
    Value *growth = ir_binary_number(b, "min", columns(b, deltas, 2, 2), limit);
    Value *reach = half(b, ir_mul(b, ir_unary(b, "exp", growth), size));
    Value *low = ir_sub(b, centre, reach);
    return join_pairs(b, low, ir_binary_number(b, "sub", ir_add(b, centre, reach), border));
}

static Value *encode_boxes(Builder *b, Value *priors, Value *boxes, int border) {
    Value *size = box_size(b, priors, border), *centre = box_centre(b, priors, border);
    Value *shift = ir_div(b, ir_sub(b, box_centre(b, boxes, 0), centre), size);
    Value *ratio = ir_unary(b, "abs", ir_div(b, box_size(b, boxes, border), size));
    return join_pairs(b, shift, ir_unary(b, "log", ratio));
}

bool node_check_boxes(Node *n, const Value *x, int rank) {
    if (!node_check_rank(n, x, rank, rank)) return false;
    if (dtype_is_float(value_dtype(x)))
        return ir_require(n->b, value_dim(x, rank - 1), RELATION_EQUAL, dim_of(4),
                          "the coordinates of a box");
    node_error(n, "expected boxes of floats, found %s", ir_type_name(n->b, x));
    return false;
}

Value *arg_vector(Node *n, const char *name, DType dtype) {
    Tensor numbers = arg_numbers(n, name), vector = {dtype, INTS(tensor_count(&numbers))};
    if (!tensor_allocate(builder_arena(n->b), &vector)) return node_error(n, "out of memory");
    for (int64_t i = 0; i < tensor_count(&numbers); i++)
        tensor_set_float(&vector, i, tensor_get_float(&numbers, i));
    return ir_constant(n->b, vector);
}

static Value *box_coder(Node *n) {
    Builder *b = n->b;
    Value *priors = arg_value(n, "priors"), *x = arg_value(n, "x");
    Value *variances = arg_optional(n, "variances");
    Value *shared = arg_vector(n, "variance", value_dtype(x));
    bool decodes = arg_choice(n, "code_type", "encode_center_size|decode_center_size") == 1;
    bool by_row = arg_int(n, "axis", 0) != 0 && decodes;
    int border = !arg_bool(n, "box_normalized", true);
    if (!node_check_boxes(n, priors, 2) || !node_check_boxes(n, x, decodes ? 3 : 2) ||
        (variances && !node_check_boxes(n, variances, 2)))
        return ir_poison(b);

    if (by_row) priors = insert_axis(b, priors, 1);
    if (by_row && variances) variances = insert_axis(b, variances, 1);
    if (!variances)
        variances = dim_is(value_dim(shared, 0), 0) ? ir_scalar(b, value_dtype(x), 1) : shared;
    if (decodes) return decode_boxes(b, priors, ir_mul(b, variances, x), border, INFINITY);
    return ir_div(b, encode_boxes(b, priors, insert_axis(b, x, 1), border), variances);
}

/* ---- YOLO. Its cells are [n, anchors, h, w, fields]. ---- */

enum { CELL_RANK = 5, FIRST_CLASS = 5 };

static Value *sigmoid(Builder *b, Value *x) { return ir_op(b, "sigmoid", VALUES(x), NO_ATTRS); }

static Value *cells_of(Builder *b, Value *x, Dim first, Dim anchors, int64_t fields) {
    Dims shape = spliced_shape(x, 1, 2, DIMS(anchors, dim_of(fields)));
    x = ir_reshape(b, ir_slice_axis(b, x, 1, first, 1, dim_times(anchors, fields)), shape);
    return ir_transpose(b, x, INTS(0, 1, 3, 4, 2));
}

static Value *yolo_corners(Node *n, Value *cells, Value *anchors, Value *image) {
    Builder *b = n->b;
    DType dtype = value_dtype(cells);
    double scale = arg_float(n, "scale_x_y", 1);
    Dims plane = DIMS(value_dim(cells, 2), value_dim(cells, 3), dim_of(1));
    Value *grid = ir_cast(b, ir_dims(b, DIMS(plane.at[1], plane.at[0])), dtype);
    Value *column = ir_iota(b, plane, 1);
    Value *cell = ir_cast(b, join_pairs(b, column, ir_iota(b, plane, 0)), dtype);

    Value *within = ir_binary_number(b, "mul", sigmoid(b, columns(b, cells, 0, 2)), scale);
    Value *centre = ir_binary_number(b, "sub", ir_add(b, cell, within), (scale - 1) / 2);
    centre = ir_div(b, ir_mul(b, centre, image), grid);
    Value *size = ir_mul(b, ir_unary(b, "exp", columns(b, cells, 2, 2)), anchors);
    Value *input = ir_binary_number(b, "mul", grid, arg_float(n, "downsample_ratio", 32));
    Value *reach = half(b, ir_div(b, ir_mul(b, size, image), input));
    Value *low = ir_sub(b, centre, reach), *high = ir_add(b, centre, reach);
    if (!arg_bool(n, "clip_bbox", true)) return join_pairs(b, low, high);
    low = ir_binary_number(b, "max", low, 0);
    return join_pairs(b, low, ir_binary(b, "min", high, ir_binary_number(b, "sub", image, 1)));
}

static Value *zero_where(Builder *b, Value *is_weak, Value *x) {
    x = ir_select(b, is_weak, ir_scalar(b, value_dtype(x), 0), x);
    return value_is_poison(x) ? x : merge_axes(b, x, 1, CELL_RANK - 1);
}

static Value *yolo_box(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *image = arg_value(n, "image");
    Value *anchors = arg_vector(n, "anchors", value_dtype(x));
    int64_t classes = arg_int(n, "class_num", 1);
    bool has_iou = arg_bool(n, "iou_aware", false);
    double share = arg_float(n, "iou_aware_factor", 0.5), least = arg_float(n, "conf_thresh", 0.01);
    if (!node_check_rank(n, x, 4, 4) || !node_check_rank(n, image, 2, 2)) return node_skip(n);
    if (classes < 1 || classes > INT32_MAX) {
        node_error(n, "expected a positive class_num, found %lld", (long long)classes);
        return node_skip(n);
    }
    Dim count = dim_div(value_dim(anchors, 0), dim_of(2)), one = dim_of(1);
    ir_require(b, value_dim(x, 1), RELATION_EQUAL,
               dim_times(count, FIRST_CLASS + classes + has_iou), "the number of channels");
    Value *cells = cells_of(b, x, has_iou ? count : dim_of(0), count, FIRST_CLASS + classes);
    if (value_is_poison(cells)) return node_skip(n);

    Value *confidence = sigmoid(b, columns(b, cells, 4, 1));
    if (has_iou) {
        Value *iou = sigmoid(b, cells_of(b, x, dim_of(0), count, 1));
        confidence = ir_binary_number(b, "pow", confidence, 1 - share);
        confidence = ir_mul(b, confidence, ir_binary_number(b, "pow", iou, share));
    }
    Value *is_weak = ir_binary_number(b, "lt", confidence, least);
    anchors = ir_reshape(b, anchors, DIMS(count, one, one, dim_of(2)));
    image = ir_reshape(b, ir_cast(b, width_and_height(b, image), value_dtype(x)),
                       DIMS(value_dim(x, 0), one, one, one, dim_of(2)));
    Value *boxes = zero_where(b, is_weak, yolo_corners(n, cells, anchors, image));
    Value *scores = ir_mul(b, confidence, sigmoid(b, columns(b, cells, FIRST_CLASS, (int)classes)));
    return node_results(n, VALUES(boxes, zero_where(b, is_weak, scores)));
}

const Importer box_importers[] = {
    {box_coder, NULL,
     "box_coder(priors: PriorBox, variances: PriorBoxVar, x: TargetBox) -> OutputBox",
     "box_coder(priors, variances, x)"},
    {yolo_box, NULL, "yolo_box(image: ImgSize) -> Boxes, Scores", "yolo_box(x, image)"},
    {0},
};
