/* Positions are computed in f32, step by step as Paddle or ONNX Runtime computes them: with another
 * rounding, nearest-neighbour resizing would pick other elements. */
#include "ir/ops/resize.h"

#include <math.h>
#include <string.h>

#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"

static const char *const coordinate_names[] = {
    [COORDINATES_ASYMMETRIC] = "asymmetric", [COORDINATES_HALF_PIXEL] = "half_pixel",
    [COORDINATES_CORNERS] = "corners",       [COORDINATES_SYMMETRIC] = "symmetric",
    [COORDINATES_CENTRES] = "centres",       [COORDINATES_REGION] = "region",
};

static bool read_coordinates(Builder *b, const Op *op, Coordinates *coordinates) {
    const char *name = op_string(op, "coordinates");
    for (int i = 0; i < COUNT_OF(coordinate_names); i++) {
        *coordinates = (Coordinates)i;
        if (!strcmp(name, coordinate_names[i])) return true;
    }
    ir_error(b,
             "%s: expected the coordinates asymmetric, half_pixel, corners, symmetric, centres or "
             "region, found '%s'",
             op_name(op), name);
    return false;
}

static bool expect_region(Builder *b, const Op *op, const Resampling *resize) {
    bool is_needed = resize->coordinates == COORDINATES_REGION;
    Type ends = {F32, DIMS(dim_of(2))};
    if (resize->region ? is_needed && type_equal(value_type(resize->region), ends) : !is_needed)
        return true;
    ir_error(b, "%s: expected a region of f32[2] with the coordinates 'region', and only then",
             op_name(op));
    return false;
}

static bool read_resize(Builder *b, const Op *op, Resampling *resize) {
    const Value *x = op_operand(op, 0);
    Dims size = op_dims(op, "size");
    if (!expect_axis(b, op, op_int(op, "axis"), value_rank(x)) ||
        !expect_length(b, op, "size", size.count, 1))
        return false;
    *resize = (Resampling){(int)op_int(op, "axis"),
                           size.at[0],
                           op_float(op, "scale"),
                           .region = op_operand(op, 1),
                           .outside = op_float(op, "outside"),
                           .divides = op_bool(op, "divides"),
                           .first_if_single = op_bool(op, "first_if_single"),
                           .zero_if_single = op_bool(op, "zero_if_single"),
                           .ceil = op_bool(op, "ceil"),
                           .round = op_bool(op, "round"),
                           .cubic_excess = op_float(op, "cubic_excess"),
                           .antialias = op_bool(op, "antialias"),
                           .exclude_outside = op_bool(op, "exclude_outside")};
    if (!isfinite(resize->scale) || resize->scale < 0) {
        ir_error(b, "%s: expected a positive scale, found %g", op_name(op), resize->scale);
        return false;
    }
    return read_coordinates(b, op, &resize->coordinates) && expect_region(b, op, resize) &&
           ir_require(b, value_dim(x, resize->axis), RELATION_AT_LEAST, dim_of(1),
                      "%s: the size of axis %d", op_name(op), resize->axis);
}

/* ---- Where each output lies in the input, or a little outside it ---- */

static Value *real(Builder *b, Dim size) { return ir_dim(b, F32, size); }
static Dim gaps(Dim size) { return dim_max(dim_plus(size, -1), dim_of(1)); }

static Value *scale_of(Builder *b, const Resampling *r, Dim in) {
    if (r->scale > 0) return ir_scalar(b, F32, r->scale);
    Value *out = real(b, r->size);
    return ir_div(b, out, real(b, in));
}

/* x * in / out */
static Value *proportioned(Builder *b, const Resampling *r, Value *x, Dim in, Dim out) {
    Value *above = real(b, in), *below = real(b, out);
    return r->divides ? ir_div(b, ir_mul(b, x, above), below)
                      : ir_mul(b, x, ir_div(b, above, below));
}

static Value *times_ratio(Builder *b, const Resampling *r, Value *x, Dim in) {
    if (r->divides) return ir_div(b, x, scale_of(b, r, in));
    if (r->scale > 0) return ir_binary_number(b, "mul", x, 1 / r->scale);
    return proportioned(b, r, x, in, r->size);
}

/* x, or `single` if there is only one output. */
static Value *unless_single(Builder *b, const Resampling *r, Value *x, Value *single) {
    if (dim_proves_lt(dim_of(1), r->size)) return x;
    return ir_select(b, ir_binary_number(b, "ne", ir_dim(b, I64, r->size), 1), x, single);
}

static Value *region_positions(Builder *b, const Resampling *r, Value *index, Dim in) {
    Value *start = take_index(b, r->region, 0, 0), *end = take_index(b, r->region, 0, 1);
    Dim last = dim_plus(in, -1);
    Value *way = proportioned(b, r, ir_mul(b, index, ir_sub(b, end, start)), last, gaps(r->size));
    Value *length = real(b, last), *position = ir_add(b, ir_mul(b, start, length), way);
    return unless_single(b, r, position, ir_mul(b, times(b, ir_add(b, start, end), 0.5), length));
}

/* Shifted by half of what the outputs leave uncovered. ONNX Runtime takes the last steps in f64. */
static Value *symmetric_positions(Builder *b, const Resampling *r, Value *index, Dim in) {
    Value *length = real(b, in), *scale = scale_of(b, r, in), *exact = ir_mul(b, scale, length);
    Value *rest = one_minus(b, ir_div(b, real(b, r->size), exact));
    Value *margin = ir_cast(b, ir_mul(b, times(b, length, 0.5), rest), F64);
    Value *centres = ir_cast(b, plus(b, index, 0.5), F64);
    centres = ir_div(b, centres, ir_cast(b, scale, F64));
    return ir_cast(b, plus(b, ir_add(b, margin, centres), -0.5), F32);
}

static Value *free_positions(Builder *b, const Resampling *r, Dim in) {
    Value *index = ir_cast(b, ir_iota(b, DIMS(r->size), 0), F32);
    if (r->coordinates == COORDINATES_ASYMMETRIC) return times_ratio(b, r, index, in);
    if (r->coordinates == COORDINATES_SYMMETRIC) return symmetric_positions(b, r, index, in);
    if (r->coordinates == COORDINATES_REGION) return region_positions(b, r, index, in);
    if (r->coordinates == COORDINATES_CORNERS)
        return proportioned(b, r, index, dim_plus(in, -1), gaps(r->size));

    Value *centres = times_ratio(b, r, plus(b, index, 0.5), in);
    if (r->first_if_single) centres = unless_single(b, r, centres, ir_scalar(b, F32, 0));
    if (r->zero_if_single) centres = unless_single(b, r, centres, ir_scalar(b, F32, 0.5));
    if (r->coordinates == COORDINATES_CENTRES) return centres;
    return ir_binary_number(b, "sub", centres, 0.5);
}

/* Not below 0. `gather` clamps the other end. */
static Value *positions(Builder *b, const Resampling *r, Dim in) {
    Value *position = free_positions(b, r, in);
    if (r->coordinates == COORDINATES_ASYMMETRIC || r->coordinates == COORDINATES_CORNERS)
        return position;
    return ir_binary_number(b, "max", position, 0);
}

static Value *is_within(Builder *b, Value *position, Dim size) {
    Value *above = ir_binary(b, "le", number_like(b, position, 0), position);
    Value *last = ir_dim(b, value_dtype(position), dim_plus(size, -1));
    return ir_binary(b, "and", above, ir_binary(b, "le", position, last));
}

/* The op's result, from y. */
static Value *finished(Builder *b, const Op *op, const Resampling *r, Value *y) {
    y = rounded_like(b, y, op);
    if (!r->region) return y;
    Dim in = value_dim(op_operand(op, 0), r->axis);
    Value *inside = ir_align(b, is_within(b, free_positions(b, r, in), in), r->axis, value_rank(y));
    return ir_select(b, inside, y, number_like(b, y, r->outside));
}

/* ---- The nearest element ---- */

static void resize_nearest(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0);
    Resampling r;
    if (!read_resize(b, op, &r)) return;
    Value *position = positions(b, &r, value_dim(x, r.axis));
    Value *index = ir_cast(b, position, I64);
    if (r.round || r.ceil) { /* adding 0.5 in f32 would round too */
        Value *fraction = ir_sub(b, position, ir_unary(b, "floor", position));
        Value *bound = ir_scalar(b, F32, r.round ? 0.5 : 0);
        index =
            ir_add(b, index, ir_cast(b, ir_binary(b, r.ceil ? "lt" : "le", bound, fraction), I64));
    }
    results[0] = finished(b, op, &r, ir_gather(b, x, index, r.axis));
}

/* ---- Interpolation ---- */

/* Keys' cubic, for a distance of at most 1 or for one from 1 to 2. */
static Value *cubic_piece(Builder *b, Value *distance, bool is_near, double a) {
    const double near[] = {a + 2, -(a + 3), 0, 1}, far[] = {a, -5 * a, 8 * a, -4 * a};
    const double *coefficients = is_near ? near : far;
    Value *weight = number_like(b, distance, coefficients[0]);
    for (int i = 1; i < COUNT_OF(near); i++)
        weight = plus(b, ir_mul(b, weight, distance), coefficients[i]);
    return weight;
}

Value *ir_cubic_weight(Builder *b, Value *fraction, int tap, double a) {
    Value *distance = ir_unary(b, "abs", ir_binary_number(b, "sub", fraction, tap));
    return cubic_piece(b, distance, tap == 0 || tap == 1, a);
}

static Value *kernel_at(Builder *b, const Resampling *r, Value *distance, bool is_cubic) {
    if (!is_cubic) return ir_binary_number(b, "max", one_minus(b, distance), 0);
    double a = USUAL_CUBIC + r->cubic_excess;
    Value *near = cubic_piece(b, distance, true, a), *far = cubic_piece(b, distance, false, a);
    far = only_where(b, far, ir_binary_number(b, "lt", distance, 2));
    return ir_select(b, is_above(b, distance, 1), far, near);
}

static bool is_widened(const Resampling *r, Dim in) {
    return r->antialias && (r->scale > 0 ? r->scale < 1 : !dim_proves_le(in, r->size));
}

/* How many elements the kernel may reach on either side. */
static Dim kernel_reach(const Resampling *r, Dim in, int radius) {
    if (!is_widened(r, in)) return dim_of(radius);
    if (r->scale > 0) return dim_of((int64_t)fmin(ceil(radius / r->scale), (double)MAX_ELEMENTS));
    Dim reach = dim_ceil_div(dim_times(in, radius), dim_max(r->size, dim_of(1)));
    return dim_max(reach, dim_of(radius));
}

/* A sum over an axis of taps, whose weights are scaled to add up to 1. */
static Value *filtered(Builder *b, const Resampling *r, Value *x, bool is_cubic) {
    Dim in = value_dim(x, r->axis), reach = kernel_reach(r, in, is_cubic ? 2 : 1);
    Value *position = ir_align(b, free_positions(b, r, in), 0, 2);
    Value *first = ir_cast(b, ir_unary(b, "floor", position), I64);
    first = ir_sub(b, first, ir_dim(b, I64, dim_plus(reach, -1)));
    Value *taps = ir_add(b, first, ir_iota(b, DIMS(dim_of(1), dim_times(reach, 2)), 1));
    Value *distance = ir_unary(b, "abs", ir_sub(b, ir_cast(b, taps, F32), position));
    if (is_widened(r, in))
        distance = ir_mul(b, distance, ir_binary_number(b, "min", scale_of(b, r, in), 1));
    Value *weights = kernel_at(b, r, ir_cast(b, distance, value_dtype(x)), is_cubic);
    if (r->exclude_outside) weights = only_where(b, weights, is_within(b, taps, in));
    Value *total = sum_over(b, weights, INTS(1));
    weights = ir_div(b, weights, replaced(b, total, is_zero(b, total), 1));

    Value *terms = ir_gather(b, x, taps, r->axis);
    terms = ir_mul(b, terms, ir_align(b, weights, r->axis, value_rank(x) + 1));
    return drop_axes(b, sum_over(b, terms, INTS(r->axis + 1)), INTS(r->axis + 1));
}

static Value *between_two(Builder *b, const Resampling *r, Value *x) {
    Value *position = positions(b, r, value_dim(x, r->axis));
    Value *index = ir_cast(b, position, I64);
    Value *fraction = ir_sub(b, position, ir_unary(b, "floor", position));
    fraction = ir_align(b, ir_cast(b, fraction, value_dtype(x)), r->axis, value_rank(x));
    Value *rest = one_minus(b, fraction);

    Value *before = ir_gather(b, x, index, r->axis);
    Value *after = ir_gather(b, x, plus(b, index, 1), r->axis);
    before = ir_mul(b, before, rest);
    return ir_add(b, before, ir_mul(b, after, fraction));
}

static Value *through_four(Builder *b, const Resampling *r, Value *x) {
    Value *position = free_positions(b, r, value_dim(x, r->axis)), *y = NULL;
    Value *below = ir_unary(b, "floor", position), *index = ir_cast(b, below, I64);
    Value *fraction = ir_cast(b, ir_sub(b, position, below), value_dtype(x));
    for (int tap = -1; tap <= 2; tap++) {
        Value *weight = ir_cubic_weight(b, fraction, tap, USUAL_CUBIC + r->cubic_excess);
        weight = ir_align(b, weight, r->axis, value_rank(x));
        Value *term = ir_mul(b, ir_gather(b, x, plus(b, index, tap), r->axis), weight);
        y = y ? ir_add(b, y, term) : term;
    }
    return y;
}

static void interpolate(Builder *b, const Op *op, Value **results) {
    Resampling r;
    if (!expect_float(b, op, op_operand(op, 0)) || !read_resize(b, op, &r)) return;
    Value *x = at_least_f32(b, op_operand(op, 0)), *y;
    bool is_cubic = op_is(op, "resize_cubic");
    if (is_widened(&r, value_dim(x, r.axis)) || (is_cubic && r.exclude_outside))
        y = filtered(b, &r, x, is_cubic);
    else
        y = is_cubic ? through_four(b, &r, x) : between_two(b, &r, x);
    results[0] = finished(b, op, &r, y);
}

static const AttrDef resize_attrs[] = {
    {"axis", ATTR_INT},
    {"size", ATTR_DIMS},
    {"scale", ATTR_FLOAT, ATTR_DEFAULTED},
    {"coordinates", ATTR_STRING},
    {"outside", ATTR_FLOAT, ATTR_DEFAULTED},
    {"divides", ATTR_BOOL, ATTR_DEFAULTED},
    {"first_if_single", ATTR_BOOL, ATTR_DEFAULTED},
    {"zero_if_single", ATTR_BOOL, ATTR_DEFAULTED},
    {"ceil", ATTR_BOOL, ATTR_DEFAULTED},
    {"round", ATTR_BOOL, ATTR_DEFAULTED},
    {"cubic_excess", ATTR_FLOAT, ATTR_DEFAULTED},
    {"antialias", ATTR_BOOL, ATTR_DEFAULTED},
    {"exclude_outside", ATTR_BOOL, ATTR_DEFAULTED},
    {0},
};

const OpDef resize_ops[] = {
    {"resize_nearest", "one axis resized by repeating and skipping elements", .operands = 1,
     .optional_operands = 1, .attrs = resize_attrs, .decompose = resize_nearest},
    {"resize_linear", "one axis resized by interpolating between neighbours", .operands = 1,
     .optional_operands = 1, .attrs = resize_attrs, .decompose = interpolate},
    {"resize_cubic", "one axis resized by a cubic through four neighbours", .operands = 1,
     .optional_operands = 1, .attrs = resize_attrs, .decompose = interpolate},
    {0},
};

Value *ir_resample(Builder *b, const char *name, Value *x, Resampling r) {
    return ir_op(b, name, VALUES(x, r.region),
                 ATTRS(attr_int("axis", r.axis), attr_dims("size", DIMS(r.size)),
                       attr_float("scale", r.scale),
                       attr_string("coordinates", coordinate_names[r.coordinates]),
                       attr_float("outside", r.outside), attr_bool("divides", r.divides),
                       attr_bool("first_if_single", r.first_if_single),
                       attr_bool("zero_if_single", r.zero_if_single), attr_bool("ceil", r.ceil),
                       attr_bool("round", r.round), attr_float("cubic_excess", r.cubic_excess),
                       attr_bool("antialias", r.antialias),
                       attr_bool("exclude_outside", r.exclude_outside)));
}

Value *ir_resize(Builder *b, const char *name, Value *x, Resize resize) {
    return ir_resample(b, name, x,
                       (Resampling){resize.axis, resize.size, resize.scale, resize.coordinates,
                                    .first_if_single = resize.first_if_single,
                                    .round = resize.round});
}

/* ---- The size that a scale gives ---- */

enum { LARGEST_DENOMINATOR = 1 << 12, LARGEST_CHECKED_SIZE = 1 << 16 };

/* A scale is f64 only in recent PIR files. */
static double in_precision_of(double scale, double value) {
    return (float)scale == scale ? (float)value : value;
}

static int64_t scaled(int64_t size, double scale) {
    return (int64_t)fmin(in_precision_of(scale, (double)size * scale), (double)MAX_ELEMENTS);
}

/* For an open size the scale becomes a fraction, and the size must stay below the first one at
 * which the product's rounding makes a difference. */
Dim scaled_size(Builder *b, Dim in, double scale) {
    if (dim_is_constant(in)) return dim_of(scaled(in.constant, scale));
    int64_t above = 0, below = 0, size = 1;
    do {
        below++;
        above = (int64_t)fmin(round(scale * (double)below), (double)MAX_ELEMENTS);
    } while (below < LARGEST_DENOMINATOR &&
             in_precision_of(scale, (double)above / (double)below) != scale);
    while (size < LARGEST_CHECKED_SIZE && scaled(size, scale) == size * above / below) size++;
    if (size < LARGEST_CHECKED_SIZE)
        ir_require(b, dim_of(size - 1), RELATION_AT_LEAST, in,
                   "the largest open size that the scale %g supports (fix it with --shape)", scale);
    return dim_div(dim_times(in, above), dim_of(below));
}
