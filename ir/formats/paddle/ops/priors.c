/* The boxes that a detector starts from: the same few around each cell of a feature map. */
#include <math.h>

#include "ir/formats/paddle/ops/boxes.h"

typedef VEC(double) Numbers;

/* Its four corners, from the centre of the cell. */
static void add_box(Node *n, Numbers *corners, double width, double height) {
    double all[] = {-width / 2, -height / 2, width / 2, height / 2};
    for (int i = 0; i < COUNT_OF(all); i++) VEC_PUSH(n->arena, corners, all[i]);
}

static Value *table_of(Builder *b, DType dtype, Numbers corners) {
    void *data =
        arena_copy(builder_arena(b), corners.items, (size_t)corners.count * sizeof(double));
    return ir_cast(b, ir_constant(b, (Tensor){F64, INTS(corners.count / 4, 4), data}), dtype);
}

/* [x, y, x, y] */
static Value *per_corner(Builder *b, Value *x, Value *y) {
    Value *is_x = ir_binary_number(b, "rem", ir_iota(b, DIMS(dim_of(4)), 0), 2);
    return ir_select(b, ir_binary_number(b, "eq", is_x, 0), x, y);
}

static Value *extent_of(Builder *b, const Value *map, DType dtype) {
    Value *width = ir_dim(b, dtype, value_dim(map, 3));
    return per_corner(b, width, ir_dim(b, dtype, value_dim(map, 2)));
}

/* [h, w, 1, 4]: each cell's column and row. */
static Value *cell_positions(Builder *b, const Value *map) {
    Dims shape = DIMS(value_dim(map, 2), value_dim(map, 3), dim_of(1), dim_of(1));
    Value *column = ir_iota(b, shape, 1);
    return ir_cast(b, per_corner(b, column, ir_iota(b, shape, 0)), value_dtype(map));
}

static Value *with_variances(Node *n, Value *boxes) {
    Value *variances = arg_vector(n, "variances", value_dtype(boxes));
    return node_results(n, VALUES(boxes, ir_broadcast(n->b, variances, value_shape(boxes))));
}

static Value *cell_steps(Node *n, const Value *map, Value *extent) {
    Builder *b = n->b;
    DType dtype = value_dtype(map);
    double across = arg_float(n, "step_w", 0), down = arg_float(n, "step_h", 0);
    if (across == 0 || down == 0) return ir_div(b, extent, extent_of(b, map, dtype));
    Value *first = ir_scalar(b, dtype, across);
    return per_corner(b, first, ir_scalar(b, dtype, down));
}

static Value *cell_centres(Node *n, const Value *map, Value *steps) {
    Value *cells = cell_positions(n->b, map);
    return ir_mul(n->b, ir_binary_number(n->b, "add", cells, arg_float(n, "offset", 0.5)), steps);
}

static Value *clipped(Node *n, Value *boxes) {
    if (!arg_bool(n, "clip", true)) return boxes;
    return ir_binary_number(n->b, "min", ir_binary_number(n->b, "max", boxes, 0), 1);
}

/* Without repeats, and with 1 first. */
static Numbers distinct_ratios(Node *n) {
    const double tolerance = 1e-6;
    Tensor given = arg_numbers(n, "aspect_ratios");
    bool flips = arg_bool(n, "flip", true);
    Numbers ratios = {0};
    VEC_PUSH(n->arena, &ratios, 1);
    for (int64_t i = 0; i < tensor_count(&given); i++) {
        double ratio = tensor_get_float(&given, i);
        bool is_new = true;
        for (int k = 0; k < ratios.count; k++) is_new &= fabs(ratio - ratios.items[k]) >= tolerance;
        if (is_new) VEC_PUSH(n->arena, &ratios, ratio);
        if (is_new && flips) VEC_PUSH(n->arena, &ratios, 1 / ratio);
    }
    return ratios;
}

static Numbers prior_corners(Node *n) {
    Tensor small = arg_numbers(n, "min_sizes"), large = arg_numbers(n, "max_sizes");
    Numbers ratios = distinct_ratios(n), corners = {0};
    int before_large = arg_bool(n, "min_max_aspect_ratios_order", false) ? 0 : ratios.count - 1;
    if (tensor_count(&large) && tensor_count(&large) != tensor_count(&small))
        node_error(n, "expected as many max_sizes as min_sizes");
    for (int64_t i = 0; i < tensor_count(&small); i++) {
        double size = tensor_get_float(&small, i);
        for (int k = 0; k < ratios.count; k++) {
            add_box(n, &corners, size * sqrt(ratios.items[k]), size / sqrt(ratios.items[k]));
            if (k != before_large || i >= tensor_count(&large)) continue;
            double side = sqrt(size * tensor_get_float(&large, i));
            add_box(n, &corners, side, side);
        }
    }
    return corners;
}

static Value *prior_box(Node *n) {
    Builder *b = n->b;
    Value *map = arg_value(n, "x"), *image = arg_value(n, "image");
    Numbers corners = prior_corners(n);
    if (!corners.count) node_error(n, "its min_sizes are empty");
    if (!corners.count || !node_check_rank(n, map, 4, 4) || !node_check_rank(n, image, 4, 4))
        return node_skip(n);
    Value *extent = extent_of(b, image, value_dtype(map));
    Value *centre = cell_centres(n, map, cell_steps(n, map, extent));
    Value *boxes = ir_div(b, ir_add(b, centre, table_of(b, value_dtype(map), corners)), extent);
    return with_variances(n, clipped(n, boxes));
}

/* Each box of a size is repeated over a square grid of that size's density. */
typedef struct Spread {
    Numbers corners, places, densities;
} Spread;

static Spread spread_boxes(Node *n) {
    enum { MOST_DENSE = 64 };
    Tensor sizes = arg_numbers(n, "fixed_sizes"), ratios = arg_numbers(n, "fixed_ratios");
    Tensor densities = arg_numbers(n, "densities");
    Spread spread = {0};
    if (tensor_count(&sizes) != tensor_count(&densities)) return spread;
    for (int64_t s = 0; s < tensor_count(&sizes); s++) {
        int64_t density = tensor_get_int(&densities, s);
        if (density < 1 || density > MOST_DENSE) return (Spread){0};
        for (int64_t i = 0; i < tensor_count(&ratios) * density * density; i++) {
            double size = tensor_get_float(&sizes, s);
            double stretch = sqrt(tensor_get_float(&ratios, i / (density * density)));
            int64_t place[] = {i % density, i / density % density};
            add_box(n, &spread.corners, size * stretch, size / stretch);
            for (int k = 0; k < 4; k++) {
                VEC_PUSH(n->arena, &spread.places, (double)place[k % 2] + 0.5);
                VEC_PUSH(n->arena, &spread.densities, (double)density);
            }
        }
    }
    return spread;
}

/* The grid spans the mean of the two steps, and its pitch is a whole number. */
static Value *spread_offsets(Builder *b, Spread spread, Value *steps) {
    DType dtype = value_dtype(steps);
    Value *span = ir_reduce(b, "reduce_sum", columns(b, steps, 0, 2), INTS(0));
    span = ir_unary(b, "floor", ir_binary_number(b, "div", span, 2));
    Value *pitch = ir_unary(b, "floor", ir_div(b, span, table_of(b, dtype, spread.densities)));
    Value *offsets = ir_mul(b, pitch, table_of(b, dtype, spread.places));
    offsets = ir_sub(b, offsets, ir_binary_number(b, "div", span, 2));
    return ir_add(b, offsets, table_of(b, dtype, spread.corners));
}

static Value *density_prior_box(Node *n) {
    Builder *b = n->b;
    Value *map = arg_value(n, "x"), *image = arg_value(n, "image");
    Spread spread = spread_boxes(n);
    if (!spread.corners.count)
        node_error(n, "expected some fixed_ratios, and a small density for each fixed size");
    if (!spread.corners.count || !node_check_rank(n, map, 4, 4) || !node_check_rank(n, image, 4, 4))
        return node_skip(n);
    Value *extent = extent_of(b, image, value_dtype(map)), *steps = cell_steps(n, map, extent);
    Value *centre = cell_centres(n, map, steps);
    Value *boxes = ir_div(b, ir_add(b, centre, spread_offsets(b, spread, steps)), extent);
    Value *low = ir_binary_number(b, "max", columns(b, boxes, 0, 2), 0);
    Value *high = ir_binary_number(b, "min", columns(b, boxes, 2, 2), 1);
    boxes = clipped(n, ir_concat(b, VALUES(low, high), 3));
    if (arg_bool(n, "flatten_to_2d", false)) boxes = merge_axes(b, boxes, 0, 3);
    return with_variances(n, boxes);
}

static Value *anchor_generator(Node *n) {
    Builder *b = n->b;
    Value *map = arg_value(n, "x");
    Tensor sizes = arg_numbers(n, "anchor_sizes"), ratios = arg_numbers(n, "aspect_ratios");
    Tensor stride = arg_numbers(n, "stride");
    if (tensor_count(&stride) != 2 || !tensor_count(&sizes) || !tensor_count(&ratios)) {
        node_error(n, "expected two strides, and some anchor_sizes and aspect_ratios");
        return node_skip(n);
    }
    if (!node_check_rank(n, map, 4, 4)) return node_skip(n);
    double across = tensor_get_float(&stride, 0), down = tensor_get_float(&stride, 1);
    Numbers corners = {0};
    for (int64_t r = 0; r < tensor_count(&ratios); r++) {
        float ratio = (float)tensor_get_float(&ratios, r);
        float width = roundf(sqrtf((float)(across * down) / ratio)), height = roundf(width * ratio);
        for (int64_t s = 0; s < tensor_count(&sizes); s++) {
            double size = tensor_get_float(&sizes, s);
            add_box(n, &corners, size / across * width - 1, size / down * height - 1);
        }
    }
    Value *steps = ir_scalar(b, value_dtype(map), across);
    steps = per_corner(b, steps, ir_scalar(b, value_dtype(map), down));
    Value *start = ir_binary_number(b, "sub", steps, 1);
    start = ir_binary_number(b, "mul", start, arg_float(n, "offset", 0.5));
    Value *centre = ir_add(b, ir_mul(b, cell_positions(b, map), steps), start);
    return with_variances(n, ir_add(b, centre, table_of(b, value_dtype(map), corners)));
}

const Importer prior_importers[] = {
    {anchor_generator, NULL, "anchor_generator(x: Input) -> Anchors, Variances", NULL},
    {density_prior_box, NULL, "density_prior_box(x: Input, image: Image) -> Boxes, Variances",
     NULL},
    {prior_box, NULL, "prior_box(x: Input, image: Image) -> Boxes, Variances",
     "prior_box(x, image)"},
    {0},
};
