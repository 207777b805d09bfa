/* Composites that read at computed indices: resizing and embedding. */
#include <math.h>
#include <string.h>

#include "ir/ops/composites.h"
#include "ir/ops/families.h"

/* ---- Resizing. Positions are computed in f32, step by step as Paddle computes them: with another
 * rounding, nearest-neighbour resizing would pick other elements. ---- */

static const char *const coordinate_names[] = {
    [COORDINATES_ASYMMETRIC] = "asymmetric",
    [COORDINATES_HALF_PIXEL] = "half_pixel",
    [COORDINATES_CORNERS] = "corners",
};

static bool read_coordinates(Builder *b, const Op *op, Coordinates *coordinates) {
    const char *name = op_string(op, "coordinates");
    for (int i = 0; i < COUNT_OF(coordinate_names); i++) {
        *coordinates = (Coordinates)i;
        if (!strcmp(name, coordinate_names[i])) return true;
    }
    ir_error(b, "%s: expected the coordinates asymmetric, half_pixel or corners, found '%s'",
             op_name(op), name);
    return false;
}

static bool read_resize(Builder *b, const Op *op, Resize *resize) {
    const Value *x = op_operand(op, 0);
    Dims size = op_dims(op, "size");
    if (!expect_axis(b, op, op_int(op, "axis"), value_rank(x)) ||
        !expect_length(b, op, "size", size.count, 1))
        return false;
    *resize =
        (Resize){(int)op_int(op, "axis"), size.at[0], op_float(op, "scale"),
                 .first_if_single = op_bool(op, "first_if_single"), .round = op_bool(op, "round")};
    if (!isfinite(resize->scale) || resize->scale < 0) {
        ir_error(b, "%s: expected a positive scale, found %g", op_name(op), resize->scale);
        return false;
    }
    return read_coordinates(b, op, &resize->coordinates) &&
           ir_require(b, value_dim(x, resize->axis), RELATION_AT_LEAST, dim_of(1),
                      "%s: the size of axis %d", op_name(op), resize->axis);
}

static Value *ratio(Builder *b, Resize resize, Dim in) {
    Dim out = resize.size;
    if (resize.coordinates == COORDINATES_CORNERS) {
        in = dim_plus(in, -1);
        out = dim_max(dim_plus(out, -1), dim_of(1));
    } else if (resize.scale > 0) {
        return ir_scalar(b, F32, 1 / resize.scale);
    }
    Value *numerator = ir_dim(b, F32, in);
    return ir_div(b, numerator, ir_dim(b, F32, out));
}

/* Where each output lies in the input, or a little outside it. */
static Value *free_positions(Builder *b, Resize resize, Dim in) {
    Value *step = ratio(b, resize, in);
    Value *index = ir_cast(b, ir_iota(b, DIMS(resize.size), 0), F32);
    if (resize.coordinates != COORDINATES_HALF_PIXEL) return ir_mul(b, index, step);

    if (resize.first_if_single && !dim_proves_lt(dim_of(1), resize.size)) {
        Value *several = ir_binary_number(b, "ne", ir_dim(b, I64, resize.size), 1);
        step = ir_select(b, several, step, ir_scalar(b, F32, 0));
    }
    Value *centres = ir_mul(b, ir_binary_number(b, "add", index, 0.5), step);
    return ir_binary_number(b, "sub", centres, 0.5);
}

/* Not below 0. `gather` clamps the other end. */
static Value *positions(Builder *b, Resize resize, Dim in) {
    Value *position = free_positions(b, resize, in);
    if (resize.coordinates != COORDINATES_HALF_PIXEL) return position;
    return ir_binary_number(b, "max", position, 0);
}

static void resize_nearest(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    Resize resize;
    if (!read_resize(b, op, &resize)) return;
    Value *position = positions(b, resize, value_dim(x, resize.axis));
    Value *index = ir_cast(b, position, I64);
    if (resize.round) { /* adding 0.5 in f32 would round too */
        Value *fraction = ir_sub(b, position, ir_unary(b, "floor", position));
        Value *up = ir_binary(b, "le", ir_scalar(b, F32, 0.5), fraction);
        index = ir_add(b, index, ir_cast(b, up, I64));
    }
    results[0] = ir_gather(b, x, index, resize.axis);
}

static void resize_linear(Builder *b, const Op *op, Value **results) {
    Resize resize;
    if (!expect_float(b, op, op_operand(op, 0)) || !read_resize(b, op, &resize)) return;
    Value *x = at_least_f32(b, op_operand(op, 0));
    Value *position = positions(b, resize, value_dim(x, resize.axis));
    Value *index = ir_cast(b, position, I64);
    Value *fraction = ir_sub(b, position, ir_unary(b, "floor", position));
    fraction = ir_align(b, ir_cast(b, fraction, value_dtype(x)), resize.axis, value_rank(x));
    Value *rest = ir_sub(b, ir_scalar(b, value_dtype(x), 1), fraction);

    Value *before = ir_gather(b, x, index, resize.axis);
    Value *after = ir_gather(b, x, ir_binary_number(b, "add", index, 1), resize.axis);
    before = ir_mul(b, before, rest);
    Value *y = ir_add(b, before, ir_mul(b, after, fraction));
    results[0] = ir_cast(b, y, value_dtype(op_operand(op, 0)));
}

/* Keys' cubic with a = -0.75, for the element `tap` places after the one below the position. */
static Value *cubic_weight(Builder *b, Value *fraction, int tap) {
    static const double near[] = {1.25, -2.25, 0, 1}, far[] = {-0.75, 3.75, -6, 3};
    const double *coefficients = tap == 0 || tap == 1 ? near : far;
    Value *distance = ir_unary(b, "abs", ir_binary_number(b, "sub", fraction, tap));
    Value *weight = ir_scalar(b, value_dtype(fraction), coefficients[0]);
    for (int i = 1; i < COUNT_OF(near); i++)
        weight = ir_binary_number(b, "add", ir_mul(b, weight, distance), coefficients[i]);
    return weight;
}

static void resize_cubic(Builder *b, const Op *op, Value **results) {
    Resize resize;
    if (!expect_float(b, op, op_operand(op, 0)) || !read_resize(b, op, &resize)) return;
    Value *x = at_least_f32(b, op_operand(op, 0)), *y = NULL;
    Value *position = free_positions(b, resize, value_dim(x, resize.axis));
    Value *below = ir_unary(b, "floor", position), *index = ir_cast(b, below, I64);
    Value *fraction = ir_cast(b, ir_sub(b, position, below), value_dtype(x));
    for (int tap = -1; tap <= 2; tap++) {
        Value *weight = ir_align(b, cubic_weight(b, fraction, tap), resize.axis, value_rank(x));
        Value *term = ir_gather(b, x, ir_binary_number(b, "add", index, tap), resize.axis);
        term = ir_mul(b, term, weight);
        y = y ? ir_add(b, y, term) : term;
    }
    results[0] = ir_cast(b, y, value_dtype(op_operand(op, 0)));
}

/* ---- Embedding ---- */

static void embedding(Builder *b, const Op *op, Value **results) {
    Value *table = op_operand(op, 0), *ids = op_operand(op, 1);
    if (value_rank(table) != 2 || !dtype_is_integer(value_dtype(ids))) {
        ir_error(b, "embedding: expected a table of rank 2 and integer ids, found %s and %s",
                 ir_type_name(b, table), ir_type_name(b, ids));
        return;
    }
    Dim rows = value_dim(table, 0);
    ids = ir_cast(b, ids, I64);
    Value *valid = ir_binary(b, "le", ir_integer(b, I64, 0), ids);
    valid = ir_binary(b, "and", valid, ir_binary(b, "lt", ids, ir_dim(b, I64, rows)));
    Arena *arena = builder_arena(b);
    ids = ir_check(b, ids, valid,
                   arena_printf(arena, "expected an id in [0, %s)", dim_string(arena, rows)));
    results[0] = ir_gather(b, table, ids, 0);

    if (op_int(op, "padding_index") < 0) return;
    Value *padding = ir_binary(b, "eq", ids, ir_integer(b, I64, op_int(op, "padding_index")));
    padding = ir_align(b, padding, 0, value_rank(ids) + 1);
    results[0] = ir_select(b, padding, ir_scalar(b, value_dtype(table), 0), results[0]);
}

static const AttrDef resize_attrs[] = {
    {"axis", ATTR_INT},
    {"size", ATTR_DIMS},
    {"scale", ATTR_FLOAT, ATTR_DEFAULTED},
    {"coordinates", ATTR_STRING},
    {"first_if_single", ATTR_BOOL, ATTR_DEFAULTED},
    {"round", ATTR_BOOL, ATTR_DEFAULTED},
    {0},
};

const OpDef lookup_ops[] = {
    {"resize_nearest", "one axis resized by repeating and skipping elements", .operands = 1,
     .attrs = resize_attrs, .decompose = resize_nearest},
    {"resize_linear", "one axis resized by interpolating between neighbours", .operands = 1,
     .attrs = resize_attrs, .decompose = resize_linear},
    {"resize_cubic", "one axis resized by a cubic through four neighbours", .operands = 1,
     .attrs = resize_attrs, .decompose = resize_cubic},
    {"embedding", "the table's row for each id, and zeros for the padding index", .operands = 2,
     .attrs = ATTR_DEFS({"padding_index", ATTR_INT, ATTR_DEFAULTED, -1}), .decompose = embedding},
    {0},
};

Value *ir_resize(Builder *b, const char *name, Value *x, Resize resize) {
    return ir_op(b, name, VALUES(x),
                 ATTRS(attr_int("axis", resize.axis), attr_dims("size", DIMS(resize.size)),
                       attr_float("scale", resize.scale),
                       attr_string("coordinates", coordinate_names[resize.coordinates]),
                       attr_bool("first_if_single", resize.first_if_single),
                       attr_bool("round", resize.round)));
}
