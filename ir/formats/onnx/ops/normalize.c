/* The normalisations. Half-precision tensors are normalised in f32. */
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"
#include "ir/ops/layers.h"

static double arg_epsilon(Node *n) { return arg_float(n, "epsilon", 1e-5F); }

/* x in the type in which its statistics are taken: `stash_type`, unless that is the narrower. */
static Value *stashed(Node *n, Value *x) {
    return arg_dtype(n, "stash_type", F32) == F64 ? ir_cast(n->b, x, F64) : at_least_f32(n->b, x);
}

static Value *weight(Node *n, const char *name, const Value *like) {
    return ir_cast(n->b, arg_value(n, name), value_dtype(like));
}

/* ---- Batch norm ---- */

static Value *moved_toward(Builder *b, Value *running, Value *current, double momentum) {
    Value *kept = times(b, ir_cast(b, running, value_dtype(current)), momentum);
    return ir_cast(b, ir_add(b, kept, times(b, current, 1 - momentum)), value_dtype(running));
}

/* Before opset 14, a node trains if it has more outputs than y. */
static bool is_training(Node *n) {
    if (onnx_opset(n) >= 14) return arg_bool(n, "training_mode", false);
    for (int i = 1; i < onnx_output_count(n); i++)
        if (onnx_wants(n, i)) return true;
    return false;
}

static Value *batch_norm(Node *n) {
    enum { X, SCALE, BIAS, MEAN, VARIANCE, COUNT };
    static const char *const names[] = {"x", "scale", "bias", "mean", "variance"};
    Builder *b = n->b;
    Value *given[COUNT], *operands[COUNT];
    for (int i = 0; i < COUNT; i++) given[i] = arg_value(n, names[i]);
    if (!node_check_rank(n, given[X], 1, MAX_RANK)) return node_skip(n);

    /* Without `spatial`, each element of a sample is a channel. */
    bool is_flat = !arg_bool(n, "spatial", true) || value_rank(given[X]) == 1;
    Value *x = given[X];
    operands[X] = is_flat ? merge_axes(b, x, 1, value_rank(x)) : x;
    for (int i = SCALE; i < COUNT; i++) operands[i] = is_flat ? flattened(b, given[i]) : given[i];
    double momentum = arg_float(n, "momentum", 0.9F);
    bool trains = is_training(n);
    Attr epsilon = attr_float("epsilon", arg_epsilon(n)), axis = attr_int("axis", 1);
    Value *y = ir_op(b, "batch_norm", (Values){operands, COUNT},
                     ATTRS(epsilon, axis, attr_float("momentum", momentum),
                           attr_bool("unbiased", true), attr_bool("training", trains)));
    y = ir_reshape(b, y, value_shape(x));
    if (!trains) return y;

    const Op *batch =
        ir_create(b, "batch_norm_train", (Values){operands, MEAN}, ATTRS(epsilon, axis), NULL);
    Value *results[5] = {y};
    for (int i = 0; i < 2; i++) {
        Value *running = given[MEAN + i];
        Value *current = ir_reshape(b, ir_result(b, batch, 1 + i), value_shape(running));
        results[1 + i] = moved_toward(b, running, current, momentum);
        results[3 + i] = ir_cast(b, current, value_dtype(running));
    }
    return node_results(n, (Values){results, onnx_opset(n) >= 14 ? 3 : 5});
}

/* ---- Over a sample's last axes ---- */

static Value *inverse_root(Builder *b, Value *variance, double epsilon) {
    return inverse(b, ir_unary(b, "sqrt", plus(b, variance, epsilon)));
}

/* y combined with a weight, which must not make it larger. */
static Value *with_weight(Builder *b, const char *op, Value *y, Value *w) {
    return w ? ir_broadcast(b, ir_binary(b, op, y, w), value_shape(y)) : y;
}

static Value *layer_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x"), *x = stashed(n, input);
    Value *scale = weight(n, "scale", x),
          *bias = arg_given(n, "bias") ? weight(n, "bias", x) : NULL;
    int rank = value_rank(x), axis = arg_axis(n, "axis", -1, rank);
    double epsilon = arg_epsilon(n);
    Attrs attrs = ATTRS(attr_float("epsilon", epsilon), attr_int("axis", axis));
    Value *y;
    if (value_rank(scale) <= rank - axis && (!bias || value_rank(bias) <= rank - axis)) {
        y = ir_op(b, "layer_norm", VALUES(x, scale, bias), attrs);
    } else { /* the weights differ from sample to sample */
        y = with_weight(b, "mul", ir_op(b, "layer_norm", VALUES(x), attrs), scale);
        y = with_weight(b, "add", y, bias);
    }
    y = ir_cast(b, y, value_dtype(input));
    if (value_is_poison(y) || (!onnx_wants(n, 1) && !onnx_wants(n, 2))) return y;

    Ints axes = ints_range(axis, rank);
    DType dtype = arg_dtype(n, "stash_type", F32);
    Value *mean = mean_over(b, x, axes), *centred = ir_sub(b, x, mean);
    Value *factor = inverse_root(b, mean_over(b, ir_mul(b, centred, centred), axes), epsilon);
    mean = ir_cast(b, mean, dtype);
    return node_results(n, VALUES(y, mean, ir_cast(b, factor, dtype)));
}

static Value *rms_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x"), *x = stashed(n, input), *scale = arg_value(n, "scale");
    Ints axes = ints_range(arg_axis(n, "axis", -1, value_rank(x)), value_rank(x));
    Value *factor = inverse_root(b, mean_over(b, ir_mul(b, x, x), axes), arg_epsilon(n));
    return with_weight(b, "mul", ir_cast(b, ir_mul(b, x, factor), value_dtype(scale)), scale);
}

/* ---- Over groups of channels ---- */

/* Each of the weight's `count` elements serves a run of y's channels. */
static Value *spread_over_channels(Node *n, const char *name, const Value *y, Dim count) {
    Builder *b = n->b;
    Value *w = ir_reshape(b, weight(n, name, y), DIMS(count));
    Dim channels = value_dim(y, 1);
    if (!dim_equal(count, channels))
        w = flattened(b,
                      ir_broadcast(b, insert_axis(b, w, 1), DIMS(count, dim_div(channels, count))));
    return ir_align(b, w, 1, value_rank(y));
}

/* Without `num_groups` it is InstanceNormalization: each channel is a group. Before opset 21, a
 * group's channels share their weights. */
static Value *group_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x"), *x = stashed(n, input);
    if (!node_check_rank(n, x, 2, MAX_RANK - 1)) return node_skip(n);
    Dim channels = value_dim(x, 1);
    Dim groups = arg_given(n, "num_groups") ? dim_of(arg_int(n, "num_groups", 1)) : channels;
    Value *y = ir_standardized_groups(b, x, groups, arg_epsilon(n));
    if (value_is_poison(y)) return node_skip(n);
    Dim count = onnx_opset(n) < 21 ? groups : channels;
    Value *scaled = ir_mul(b, y, spread_over_channels(n, "scale", y, count));
    y = ir_add(b, scaled, spread_over_channels(n, "bias", y, count));
    return ir_cast(b, y, value_dtype(input));
}

static Value *local_response_norm(Node *n) {
    Value *input = arg_value(n, "x");
    int64_t size = arg_int(n, "size", 0);
    double bias = arg_float(n, "bias", 1), alpha = arg_float(n, "alpha", 1e-4F);
    double beta = arg_float(n, "beta", 0.75);
    if (size < 1) return node_error(n, "expected a positive size, found %lld", (long long)size);
    if (!node_check_rank(n, input, 2, MAX_RANK - 1)) return ir_poison(n->b);
    Value *x = at_least_f32(n->b, input);
    x = ir_local_response_norm(n->b, x, size, bias, alpha / (double)size, beta);
    return ir_cast(n->b, x, value_dtype(input));
}

/* ---- Over any axes ---- */

/* Dividing by the largest element first keeps the squares from overflowing and from vanishing. */
static Value *lp_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x"), *x = at_least_f32(b, input);
    Ints axes = INTS(arg_axis(n, "axis", -1, value_rank(x)));
    int64_t p = arg_int(n, "p", 2);
    if (p != 1 && p != 2)
        return node_error(n, "expected 1 or 2 as its p, found %lld", (long long)p);
    Value *peak = ir_stop_gradient(b, ir_reduce(b, "reduce_max", ir_unary(b, "abs", x), axes));
    Value *is_blank = is_zero(b, peak);
    x = ir_div(b, x, replaced(b, peak, is_blank, 1));
    Value *sum = sum_over(b, p == 1 ? ir_unary(b, "abs", x) : ir_mul(b, x, x), axes);
    sum = replaced(b, sum, is_blank, 1);
    return ir_cast(b, ir_div(b, x, p == 1 ? sum : ir_unary(b, "sqrt", sum)), value_dtype(input));
}

static Value *mean_variance_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x"), *x = at_least_f32(b, input);
    double epsilon = arg_float(n, "epsilon", 1e-9F);
    Ints axes = INTS(0, 2, 3);
    if (arg_given(n, "axes"))
        axes = arg_axes(n, "axes", value_rank(x));
    else if (!node_check_rank(n, x, 4, MAX_RANK))
        return ir_poison(b);
    if (!axes.count) axes = ints_range(0, value_rank(x));
    Value *centred = ir_sub(b, x, mean_over(b, x, axes));
    Value *spread = ir_unary(b, "sqrt", mean_over(b, ir_mul(b, centred, centred), axes));
    return ir_cast(b, ir_div(b, centred, plus(b, spread, epsilon)), value_dtype(input));
}

const OnnxImporter onnx_normalize_importers[] = {
    {"BatchNormalization(x, scale, bias, mean, variance)", 1, batch_norm},
    {"GroupNormalization(x, scale, bias)", 18, group_norm},
    {"InstanceNormalization(x, scale, bias)", 1, group_norm},
    {"LayerNormalization(x, scale, bias)", 1, layer_norm},
    {"LpNormalization", 1, lp_norm},
    {"LRN", 1, local_response_norm},
    {"MeanVarianceNormalization", 1, mean_variance_norm},
    {"RMSNormalization(x, scale)", 23, rms_norm},
    {0},
};
