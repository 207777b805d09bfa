/* Normalisation, and other layers with weights or a training mode. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/layers.h"

static int channel_axis(Node *n, const Value *x) {
    return arg_channels_last(n) && value_rank(x) > 0 ? value_rank(x) - 1 : 1;
}

static Value *per_channel(Builder *b, Value *vector, const Value *x, int axis) {
    if (!vector || axis >= value_rank(x)) return vector;
    return ir_align(b, ir_reshape(b, vector, DIMS(value_dim(x, axis))), axis, value_rank(x));
}

/* A scale or a bias in x's element type. */
static Value *weight_or(Node *n, const char *name, const Value *x, Dims shape, double fallback) {
    Value *weight = arg_optional(n, name);
    if (!weight) return ir_broadcast(n->b, ir_scalar(n->b, value_dtype(x), fallback), shape);
    return ir_reshape(n->b, ir_cast(n->b, weight, value_dtype(x)), shape);
}

/* Half-precision tensors are normalised in f32, in which their weights are stored. */
static Value *widened(Builder *b, Value *x) {
    return value_dtype(x) == F16 || value_dtype(x) == BF16 ? ir_cast(b, x, F32) : x;
}

static Attr epsilon(Node *n) { return attr_float("epsilon", arg_float(n, "epsilon", 1e-5)); }

/* A running statistic after one more batch. */
static Value *moved_toward(Node *n, Value *running, Value *current) {
    Builder *b = n->b;
    DType dtype = value_dtype(running);
    Value *kept = arg_scalar(n, "momentum", dtype, 0.9), *old = ir_mul(b, running, kept);
    Value *rest = ir_sub(b, ir_scalar(b, dtype, 1), kept);
    return ir_add(b, old, ir_mul(b, ir_cast(b, current, dtype), rest));
}

static Value *batch_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x"), *x = widened(b, input), *y;
    bool is_test = arg_bool(n, "is_test", false);
    bool trains = arg_bool(n, "trainable_statistics", false) || !is_test;
    trains &= !arg_bool(n, "use_global_stats", false);
    if (trains && !node_may_train(n))
        node_refuse(n, "unsupported training mode (is_test is false, or trainable_statistics "
                       "true) in a program without gradient ops");
    if (value_rank(x) == 1) x = insert_axis(b, x, 1);

    Attr axis = attr_int("axis", channel_axis(n, x));
    Dims channels = DIMS(value_shape(x).at[axis.integer]);
    Value *scale = weight_or(n, "scale", x, channels, 1);
    Value *bias = weight_or(n, "bias", x, channels, 0);
    Value *mean = arg_value(n, "mean"), *variance = arg_value(n, "variance");
    if (trains) {
        Attrs attrs = ATTRS(epsilon(n), axis, attr_bool("synchronized", n->op != NULL));
        const Op *op = ir_create(b, "batch_norm_train", VALUES(x, scale, bias), attrs, NULL);
        y = ir_result(b, op, 0);
        mean = moved_toward(n, mean, ir_result(b, op, 1));
        variance = moved_toward(n, variance, ir_result(b, op, 2));
    } else {
        double momentum = arg_is_known(n, "momentum") ? arg_float(n, "momentum", 0.9) : 0.9;
        Value *center = ir_cast(b, mean, value_dtype(x));
        y = ir_op(b, "batch_norm",
                  VALUES(x, scale, bias, center, ir_cast(b, variance, value_dtype(x))),
                  ATTRS(epsilon(n), axis, attr_float("momentum", momentum)));
    }
    y = ir_cast(b, ir_reshape(b, y, value_shape(input)), value_dtype(input));
    if (paddle_node(n)->outputs.count < 3) return y;
    return node_results(n, VALUES(y, mean, variance));
}

static Value *layer_norm(Node *n) {
    Value *input = arg_value(n, "x"), *x = widened(n->b, input);
    int axis = arg_axis(n, "begin_norm_axis", 1, value_rank(x));
    Dims normalised = dims_slice(value_shape(x), axis, value_rank(x));
    Value *scale = weight_or(n, "scale", x, normalised, 1);
    Value *bias = weight_or(n, "bias", x, normalised, 0);
    Value *y = ir_op(n->b, "layer_norm", VALUES(x, scale, bias),
                     ATTRS(epsilon(n), attr_int("axis", axis)));
    return ir_cast(n->b, y, value_dtype(input));
}

static Value *scale_channels(Node *n, Value *x, int axis) {
    Builder *b = n->b;
    Value *scale = per_channel(b, arg_optional(n, "scale"), x, axis);
    Value *bias = per_channel(b, arg_optional(n, "bias"), x, axis);
    if (scale) x = ir_mul(b, x, ir_cast(b, scale, value_dtype(x)));
    return bias ? ir_add(b, x, ir_cast(b, bias, value_dtype(x))) : x;
}

static Value *affine_channel(Node *n) {
    Value *x = arg_value(n, "x");
    return scale_channels(n, x, channel_axis(n, x));
}

/* Without `groups` it is instance_norm: each channel is a group. */
static Value *group_norm(Node *n) {
    Builder *b = n->b;
    Value *input = arg_value(n, "x");
    bool channels_last = arg_channels_last(n);
    if (!node_check_rank(n, input, 2, MAX_RANK)) input = ir_poison(b);
    Value *x = to_channels_first(b, widened(b, input), channels_last);
    Dim channels = value_shape(x).at[1];
    Dim groups = arg_given(n, "groups") ? dim_of(arg_int(n, "groups", 1)) : channels;
    Value *y = scale_channels(n, ir_standardized_groups(b, x, groups, epsilon(n).real), 1);
    return ir_cast(b, from_channels_first(b, y, channels_last), value_dtype(input));
}

static Value *prelu(Node *n) {
    enum { ALL, CHANNEL, ELEMENT };
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *slope = arg_value(n, "alpha");
    int mode = arg_choice(n, "mode", "all|channel|element"), axis = channel_axis(n, x);
    if (mode == ALL)
        slope = ir_reshape(b, slope, (Dims){0});
    else if (!node_check_rank(n, x, 2, MAX_RANK))
        return ir_poison(b);
    else if (mode == CHANNEL)
        slope = per_channel(b, slope, x, axis);
    else
        slope = ir_reshape(b, slope, spliced_shape(x, 0, 1, (Dims){0}));
    return ir_op(b, "prelu", VALUES(x, slope), NO_ATTRS);
}

static Value *dropout(Node *n) {
    Value *x = arg_value(n, "x");
    bool upscales = arg_choice(n, "mode", "downgrade_in_infer|upscale_in_train") == 1;
    bool is_test = arg_bool(n, "is_test", false);
    if (is_test && upscales && !arg_is_known(n, "p")) return x;
    double rate = arg_float(n, "p", 0.5);
    if (rate == 0) return x;
    if (!is_test && !node_may_train(n))
        return node_refuse(
            n, "unsupported training mode (is_test is false) in a program without gradient ops");
    return ir_op(n->b, "dropout", VALUES(x, is_test ? NULL : node_random_key(n)),
                 ATTRS(attr_float("rate", rate), attr_bool("upscale", upscales), node_stream(n)));
}

static Value *look_up(Node *n, Value *ids) {
    Attr padding = attr_int("padding_index", arg_int(n, "padding_idx", -1));
    return ir_op(n->b, "embedding", VALUES(arg_value(n, "weight"), ids), ATTRS(padding));
}

static Value *embedding(Node *n) { return look_up(n, arg_value(n, "x")); }

/* Its ids end in an axis of size 1. */
static Value *embedding_v1(Node *n) {
    Value *ids = arg_value(n, "x");
    return look_up(n, drop_axes(n->b, ids, INTS(value_rank(ids) - 1)));
}

#define AFFINE "scale: Scale, bias: Bias, data_format: data_layout"
#define STATISTICS                                                                    \
    "(" AFFINE ", mean: Mean, variance: Variance, momentum: MomentumTensor|momentum)" \
    " -> Y, MeanOut, VarianceOut"
/* What is ignored concerns gradients and parameter servers. */
#define LOOKUP                                                                                 \
    "(x: Ids, weight: W, _: is_sparse|is_distributed|remote_prefetch|grad_inplace|trainer_id|" \
    "epmap|height_sections|table_names|table_class|entry|entry_config|slot)"

/* The sum of squares runs over n channels, and is not divided by n. */
static Value *local_response_norm(Node *n) {
    Builder *b = n->b;
    bool channels_last = arg_channels_last(n);
    Value *x = to_channels_first(b, arg_value(n, "x"), channels_last);
    int64_t size = arg_int(n, "n", 5);
    double k = arg_float(n, "k", 2), alpha = arg_float(n, "alpha", 1e-4);
    double beta = arg_float(n, "beta", 0.75);
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(b);
    if (size % 2 != 1) return node_error(n, "expected an odd n, found %lld", (long long)size);
    x = ir_local_response_norm(b, x, size, k, alpha, beta);
    return from_channels_first(b, x, channels_last);
}

static Value *maxout(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", 1, value_rank(x));
    Dim group = dim_of(arg_int(n, "groups", 1));
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(b);
    Dims grouped = DIMS(dim_div(value_dim(x, axis), group), group);
    x = ir_reshape(b, x, spliced_shape(x, axis, axis + 1, grouped));
    return drop_axes(b, ir_extreme(b, "reduce_max", x, INTS(axis + 1), TIES_FIRST), INTS(axis + 1));
}

const Importer layer_importers[] = {
    {local_response_norm, NULL, "lrn"},
    {maxout, NULL, "maxout", "maxout"},
    {affine_channel, NULL, "affine_channel(" AFFINE ")",
     "affine_channel(x, scale, bias, data_format: data_layout)"},
    {batch_norm, NULL, "batch_norm" STATISTICS,
     "batch_norm|batch_norm_(x, mean, variance, scale, bias)"},
    {batch_norm, "synchronized", "sync_batch_norm" STATISTICS,
     "sync_batch_norm_(x, mean, variance, scale, bias)"},
    {dropout, NULL, "dropout(p: dropout_prob, mode: dropout_implementation, _: Seed|seed|fix_seed)",
     "dropout(x, seed_tensor, p, _: seed_tensor|seed|fix_seed)"},
    {embedding, NULL, "lookup_table_v2" LOOKUP, "embedding(x, weight, _: sparse)"},
    {embedding_v1, NULL, "lookup_table" LOOKUP},
    {group_norm, NULL, "group_norm|instance_norm(" AFFINE ") -> Y",
     "group_norm|instance_norm(x, scale, bias)"},
    {layer_norm, NULL, "layer_norm(scale: Scale, bias: Bias) -> Y", "layer_norm(x, scale, bias)"},
    {prelu, NULL, "prelu(alpha: Alpha)", "prelu(x, alpha)"},
    {0},
};
