/* The norms, with their gradients. */
#include "ir/ops/collectives.h"
#include "ir/ops/gradients.h"

static bool expect_norm(Builder *b, const Op *op) {
    return expect_axis(b, op, op_int(op, "axis"), value_rank(op_operand(op, 0))) &&
           expect_floats(b, op);
}

static Value *deviation(Builder *b, const Op *op, Value *variance) {
    return ir_unary(b, "sqrt", plus(b, variance, op_float(op, "epsilon")));
}

typedef struct Moments {
    Value *mean, *centred, *variance;
} Moments;

/* Two passes: the mean of squares less the squared mean cancels when the mean is large. */
static Moments moments_over(Builder *b, Value *x, Ints axes) {
    Value *mean = mean_over(b, x, axes), *centred = ir_sub(b, x, mean);
    return (Moments){mean, centred, mean_over(b, ir_mul(b, centred, centred), axes)};
}

/* ---- Batch norm ---- */

/* The op's first operand, and the axes over which a channel's elements lie. */
typedef struct Channels {
    Value *x;
    int axis;
    Ints others;
    bool is_synchronized; /* and they lie on all ranks */
} Channels;

static Channels read_channels(Builder *b, const Op *op) {
    Channels c = {at_least_f32(b, op_operand(op, 0)), (int)op_int(op, "axis"),
                  .is_synchronized = op_bool(op, "synchronized")};
    for (int i = 0; i < value_rank(c.x); i++)
        if (i != c.axis) c.others.at[c.others.count++] = i;
    return c;
}

static Value *over_ranks(Builder *b, const Channels *c, Value *sum) {
    return c->is_synchronized ? ir_all_reduce(b, sum) : sum;
}

static Value *channel_count(Builder *b, const Channels *c) {
    return over_ranks(b, c, count_over(b, c->x, c->others));
}

/* A large batch is read from memory once: each part of it, a line or an image, has its two passes
 * while it is in the cache, and the spread of the parts' means is added to their variances. */
static Moments channel_moments(Builder *b, const Channels *c) {
    enum { LARGE = 1 << 17, SHORTEST_PART = 24, LONGEST_PART = 1024 };
    Ints inner = {0}, outer = c->others;
    Dim length = dim_of(1);
    while (outer.count > 1 && dim_is_constant(length) && length.constant < SHORTEST_PART) {
        inner.at[inner.count++] = outer.at[--outer.count];
        length = dim_mul(length, value_dim(c->x, (int)outer.at[outer.count]));
    }
    if (!dim_is_constant(length) || length.constant < SHORTEST_PART ||
        length.constant > LONGEST_PART || dim_typical(dims_product(value_shape(c->x))) < LARGE)
        return moments_over(b, c->x, c->others);
    Moments parts = moments_over(b, c->x, inner);
    Value *mean = mean_over(b, parts.mean, outer), *shift = ir_sub(b, parts.mean, mean);
    Value *within = mean_over(b, parts.variance, outer);
    Value *between = mean_over(b, ir_mul(b, shift, shift), outer);
    return (Moments){mean, .variance = ir_add(b, within, between)};
}

/* The mean over all ranks' elements. A rank that has none has NaN as its own. */
static Value *pooled_mean(Builder *b, const Channels *c, Value *own_mean) {
    Value *count = count_over(b, c->x, c->others), *share = ir_div(b, count, channel_count(b, c));
    Value *part = ir_mul(b, own_mean, share);
    return ir_all_reduce(b, replaced(b, part, is_zero(b, count), 0));
}

/* The ranks' batches are parts of one, as above, so nothing cancels. */
static Moments pooled_moments(Builder *b, const Channels *c, Moments own) {
    Value *mean = pooled_mean(b, c, own.mean), *shift = ir_sub(b, own.mean, mean);
    Value *spread = ir_add(b, own.variance, ir_mul(b, shift, shift));
    return (Moments){mean, .variance = pooled_mean(b, c, spread)};
}

static Value *as_vector(Builder *b, const Channels *c, Value *reduced) {
    return ir_reshape(b, reduced, DIMS(value_dim(c->x, c->axis)));
}

static Value *by_channel(Builder *b, const Channels *c, Value *vector) {
    return ir_align(b, vector, c->axis, value_rank(c->x));
}

static Value *read_vector(Builder *b, const Op *op, const Channels *c, int index,
                          const char *role) {
    Value *vector = op_operand(op, index);
    if (value_rank(vector) != 1)
        return ir_error(b, "%s: expected the %s as a vector, found %s", op_name(op), role,
                        ir_type_name(b, vector));
    if (!ir_require(b, value_dim(vector, 0), RELATION_EQUAL, value_dim(c->x, c->axis),
                    "%s: the %s needs an element for each channel", op_name(op), role))
        return ir_poison(b);
    return ir_cast(b, vector, value_dtype(c->x));
}

static Value *scaled_and_shifted(Builder *b, const Channels *c, Value *factor, Value *shift) {
    Value *scaled = ir_mul(b, c->x, by_channel(b, c, factor));
    return ir_add(b, scaled, by_channel(b, c, shift));
}

static Value *normalized(Builder *b, const Op *op, const Channels *c, Value *mean,
                         Value *variance) {
    Value *scale = read_vector(b, op, c, 1, "scale"), *bias = read_vector(b, op, c, 2, "bias");
    Value *factor = ir_div(b, scale, deviation(b, op, variance));
    Value *shift = ir_sub(b, bias, ir_mul(b, mean, factor));
    return rounded_like(b, scaled_and_shifted(b, c, factor, shift), op);
}

static Op *by_the_batch(Builder *b, const Op *op) {
    return ir_create(b, "batch_norm_train",
                     VALUES(op_operand(op, 0), op_operand(op, 1), op_operand(op, 2)),
                     ATTRS(*op_find_attr(op, "epsilon"), *op_find_attr(op, "axis"),
                           *op_find_attr(op, "synchronized")),
                     NULL);
}

static void batch_norm(Builder *b, const Op *op, Value **results) {
    if (!expect_norm(b, op)) return;
    Channels c = read_channels(b, op);
    Value *mean = read_vector(b, op, &c, 3, "mean");
    Value *variance = read_vector(b, op, &c, 4, "variance");
    if (value_is_poison(mean) || value_is_poison(variance)) return;
    results[0] = op_bool(op, "training") ? ir_result(b, by_the_batch(b, op), 0)
                                         : normalized(b, op, &c, mean, variance);
}

static void batch_norm_train(Builder *b, const Op *op, Value **results) {
    if (!expect_norm(b, op)) return;
    Channels c = read_channels(b, op);
    Moments moments = channel_moments(b, &c);
    if (c.is_synchronized) moments = pooled_moments(b, &c, moments);
    results[1] = as_vector(b, &c, moments.mean);
    results[2] = as_vector(b, &c, moments.variance);
    results[0] = normalized(b, op, &c, results[1], results[2]);
}

static void unbiased_variance(Builder *b, const Op *op, Value **results) {
    if (!expect_norm(b, op)) return;
    Channels c = read_channels(b, op);
    Value *variance = read_vector(b, op, &c, 1, "variance"), *count = channel_count(b, &c);
    Value *fewer = ir_binary_number(b, "max", plus(b, count, -1), 1);
    results[0] = ir_mul(b, variance, ir_div(b, count, fewer));
}

/* Two vectors that take one exchange between the ranks. */
static void both_over_ranks(Builder *b, const Channels *c, Value *sums[2]) {
    if (!c->is_synchronized) return;
    Value *both = ir_all_reduce(b, ir_concat(b, (Values){sums, 2}, 0));
    Dim length = value_dim(c->x, c->axis);
    for (int i = 0; i < 2; i++)
        sums[i] = ir_slice_axis(b, both, 0, dim_times(length, i), 1, length);
}

/* dy is read twice: for the two sums, and then for dx. As for any param, the gradients of the scale
 * and the bias are this rank's own. */
static void batch_norm_grad(Builder *b, const Op *op, Value **results) {
    if (!expect_norm(b, op)) return;
    Channels c = read_channels(b, op);
    Value *dy = ir_broadcast(b, at_least_f32(b, op_operand(op, 1)), value_shape(c.x));
    Value *scale = read_vector(b, op, &c, 2, "scale"), *mean = read_vector(b, op, &c, 3, "mean");
    Value *spread = deviation(b, op, read_vector(b, op, &c, 4, "variance"));
    Value *mirrored = ir_sub(b, by_channel(b, &c, mean), c.x);
    Value *against = as_vector(b, &c, sum_over(b, ir_mul(b, dy, mirrored), c.others));
    Value *dscale = negated(b, ir_div(b, against, spread));
    Value *dbias = as_vector(b, &c, sum_over(b, dy, c.others));

    Value *factor = ir_div(b, scale, spread), *dx = ir_mul(b, dy, by_channel(b, &c, factor));
    if (!op_bool(op, "frozen")) {
        Value *sums[] = {dscale, dbias};
        both_over_ranks(b, &c, sums);
        Value *share = ir_div(b, factor, channel_count(b, &c));
        Value *slope = ir_mul(b, share, ir_div(b, sums[0], spread));
        Value *level = ir_mul(b, share, sums[1]);
        level = ir_sub(b, level, ir_mul(b, slope, mean));
        dx = ir_sub(b, dx, scaled_and_shifted(b, &c, slope, level));
    }
    results[0] = rounded_like(b, dx, op);
    results[1] = dscale;
    results[2] = dbias;
}

static void through_batch_norm(Builder *b, const Op *op, const Gradients *g, Value *mean,
                               Value *variance) {
    Op *grad = ir_create(
        b, "batch_norm_grad",
        VALUES(op_operand(op, 0), g->dy[0], op_operand(op, 1), mean, variance),
        ATTRS(attr_float("epsilon", op_float(op, "epsilon")), attr_int("axis", op_int(op, "axis")),
              attr_bool("frozen", op_is(op, "batch_norm") && !op_bool(op, "training")),
              *op_find_attr(op, "synchronized")),
        NULL);
    for (int i = 0; i < 3; i++) g->dx[i] = ir_result(b, grad, i);
}

static void batch_norm_gradient(Builder *b, const Op *op, const Gradients *g) {
    if (op_bool(op, "training")) {
        const Op *batch = by_the_batch(b, op);
        through_batch_norm(b, op, g, ir_result(b, batch, 1), ir_result(b, batch, 2));
        return;
    }
    through_batch_norm(b, op, g, op_operand(op, 3), op_operand(op, 4));
    Channels c = read_channels(b, op);
    Value *spread = deviation(b, op, read_vector(b, op, &c, 4, "variance"));
    Value *factor = ir_div(b, read_vector(b, op, &c, 1, "scale"), spread);
    g->dx[3] = negated(b, ir_mul(b, g->dx[2], factor));
    g->dx[4] = times(b, ir_div(b, ir_mul(b, g->dx[1], factor), spread), -0.5);
}

static void batch_norm_train_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *mean = op_result(op, 1);
    through_batch_norm(b, op, g, mean, op_result(op, 2));
    if (!g->flows[1] && !g->flows[2]) return;
    Channels c = read_channels(b, op);
    Value *dy[] = {g->dy[1], g->dy[2]};
    both_over_ranks(b, &c, dy);
    Value *slope = times(b, dy[1], 2), *level = ir_sub(b, dy[0], ir_mul(b, slope, mean));
    Value *direct = scaled_and_shifted(b, &c, slope, level);
    direct = ir_div(b, direct, channel_count(b, &c));
    g->dx[0] = ir_add(b, at_least_f32(b, g->dx[0]), direct);
}

/* ---- Layer norm ---- */

static Ints layer_axes(const Op *op) {
    return ints_range((int)op_int(op, "axis"), value_rank(op_operand(op, 0)));
}

/* The operands from `first` on must broadcast to the normalised axes. */
static bool expect_layer(Builder *b, const Op *op, int first) {
    if (!expect_norm(b, op)) return false;
    Dims shape = value_shape(op_operand(op, 0));
    Dims layer = dims_slice(shape, (int)op_int(op, "axis"), shape.count);
    for (int i = first; i < op_operand_count(op); i++)
        if (value_is_poison(ir_broadcast(b, op_operand(op, i), layer))) return false;
    return true;
}

/* x, combined with the operand if the op has it. */
static Value *with_operand(Builder *b, const char *name, Value *x, Value *operand) {
    return operand ? ir_binary(b, name, x, ir_cast(b, operand, value_dtype(x))) : x;
}

static void layer_norm(Builder *b, const Op *op, Value **results) {
    if (!expect_layer(b, op, 1)) return;
    Moments moments = moments_over(b, at_least_f32(b, op_operand(op, 0)), layer_axes(op));
    Value *y = ir_mul(b, moments.centred, inverse(b, deviation(b, op, moments.variance)));
    y = with_operand(b, "mul", y, op_operand(op, 1));
    results[0] = rounded_like(b, with_operand(b, "add", y, op_operand(op, 2)), op);
}

/* The moments are small, and `cse` finds them in the forward pass. The sums and dx share nothing
 * large but x and dy, so that nothing else is stored. */
static void layer_norm_grad(Builder *b, const Op *op, Value **results) {
    if (!expect_layer(b, op, 2)) return;
    Ints axes = layer_axes(op);
    Value *x = at_least_f32(b, op_operand(op, 0));
    Value *dy = ir_broadcast(b, at_least_f32(b, op_operand(op, 1)), value_shape(x));
    Moments moments = moments_over(b, x, axes);
    Value *factor = inverse(b, deviation(b, op, moments.variance));
    Value *scale = op_operand(op, 2), *centre = ir_mul(b, moments.mean, factor);
    Value *against = ir_mul(b, dy, ir_sub(b, moments.mean, x));
    Value *tilt = ir_mul(b, mean_over(b, with_operand(b, "mul", against, scale), axes), factor);
    Value *level = mean_over(b, with_operand(b, "mul", dy, scale), axes);
    level = ir_mul(b, ir_add(b, level, ir_mul(b, tilt, centre)), factor);
    Value *line = ir_mul(b, x, ir_mul(b, ir_mul(b, tilt, factor), factor));
    Value *dx = with_operand(b, "mul", ir_mul(b, dy, factor), scale);
    results[0] = rounded_like(b, ir_add(b, dx, ir_sub(b, line, level)), op);
    Value *standard = ir_sub(b, ir_mul(b, x, factor), centre);
    results[1] = sum_over(b, ir_mul(b, dy, standard), ints_range(0, (int)axes.at[0]));
}

static void layer_norm_gradient(Builder *b, const Op *op, const Gradients *g) {
    Op *grad = create_grad_op(b, op, VALUES(op_operand(op, 0), g->dy[0], op_operand(op, 1)));
    g->dx[0] = ir_result(b, grad, 0);
    g->dx[1] = ir_result(b, grad, 1);
    g->dx[2] = at_least_f32(b, g->dy[0]);
}

/* clang-format off */
#define NORM_ATTRS {"epsilon", ATTR_FLOAT}, {"axis", ATTR_INT}
#define SYNCHRONIZED {"synchronized", ATTR_BOOL, ATTR_DEFAULTED}
/* clang-format on */

const OpDef normalize_ops[] = {
    {"batch_norm", "(x - mean) / sqrt(variance + epsilon) * scale + bias, by channel",
     .operands = 5,
     .attrs = ATTR_DEFS(NORM_ATTRS, {"momentum", ATTR_FLOAT, ATTR_DEFAULTED, 0.9},
                        {"unbiased", ATTR_BOOL, ATTR_DEFAULTED},
                        {"training", ATTR_BOOL, ATTR_DEFAULTED}, SYNCHRONIZED),
     .decompose = batch_norm, .grad = batch_norm_gradient},
    {"batch_norm_train", "batch_norm by the batch's own mean and variance, and those",
     .operands = 3, .extra_results = 2, .attrs = ATTR_DEFS(NORM_ATTRS, SYNCHRONIZED),
     .decompose = batch_norm_train, .grad = batch_norm_train_gradient},
    {"batch_norm_grad", "the gradients of a batch norm's x, scale and bias", .operands = 5,
     .extra_results = 2,
     .attrs = ATTR_DEFS(NORM_ATTRS, {"frozen", ATTR_BOOL, ATTR_DEFAULTED}, SYNCHRONIZED),
     .decompose = batch_norm_grad},
    {"unbiased_variance", "the variance of x's channels, times n / (n - 1)", .operands = 2,
     .attrs = ATTR_DEFS({"axis", ATTR_INT}, SYNCHRONIZED), .decompose = unbiased_variance},
    {"layer_norm", "x standardised over the axes from `axis` on, then * scale + bias",
     .operands = 1, .optional_operands = 2, .attrs = ATTR_DEFS(NORM_ATTRS), .decompose = layer_norm,
     .grad = layer_norm_gradient},
    {"layer_norm_grad", "the gradients of a layer norm's x and scale", .operands = 2,
     .optional_operands = 1, .extra_results = 1, .attrs = ATTR_DEFS(NORM_ATTRS),
     .decompose = layer_norm_grad},
    {0},
};
