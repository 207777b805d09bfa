/* Folds per-channel scales and shifts into the conv before them. The rules only build ops on
 * invariant values and never read data, so they hold for weights that are bound at load too.
 *
 * Terminates: each rewrite leaves one op fewer on the conv's result, apart from the first, which
 * turns a batch_norm into a scale and a shift for the others. */
#include "passes/pass.h"

/* `conv`, then a bias if there is one. Nothing else reads the values between. */
typedef struct Layer {
    const Op *conv;
    Value *bias; /* invariant, of one element or one a channel */
} Layer;

static bool is_transposed(const Op *conv) { return op_is(conv, "conv_transpose"); }

static int channel_axis(const Op *conv) {
    return op_bool(conv, "channels_last") ? value_rank(op_result(conv, 0)) - 1 : 1;
}

static Dim channel_count(const Op *conv) {
    return value_dim(op_result(conv, 0), channel_axis(conv));
}

static bool is_conv(const Op *op) { return op_is(op, "conv") || is_transposed(op); }

static bool has_invariant_weights(const Op *op) {
    for (int i = 1; i < op_operand_count(op); i++)
        if (!value_is_invariant(op_operand(op, i))) return false;
    return true;
}

/* Why nothing can be folded into `conv`, or NULL. */
static const char *obstacle(const Op *conv) {
    const Value *result = op_result(conv, 0);
    if (!value_has_one_use(result)) return "the conv's result has another reader";
    if (!dtype_is_float(value_dtype(result))) return "the conv is on integers";
    return has_invariant_weights(conv) ? NULL : "the conv's weights may differ from run to run";
}

static const Op *foldable_conv(const Value *value) {
    const Op *op = value_op(value);
    return is_conv(op) && !obstacle(op) ? op : NULL;
}

/* True if, broadcast against the conv's result, `value` varies at most with the channel. */
static bool is_per_channel(const Op *conv, const Value *value) {
    int first = value_rank(op_result(conv, 0)) - value_rank(value);
    if (!value_is_invariant(value) || first < 0) return false;
    for (int axis = 0; axis < value_rank(value); axis++) {
        Dim size = value_dim(value, axis);
        bool channels = first + axis == channel_axis(conv) && dim_equal(size, channel_count(conv));
        if (!channels && !dim_is(size, 1)) return false;
    }
    return true;
}

static Layer match_layer(const Value *value) {
    const Op *conv = foldable_conv(value);
    if (conv) return (Layer){conv, op_operand(conv, 2)};
    const Op *add = value_has_one_use(value) ? value_op_if(value, "add") : NULL;
    for (int side = 0; add && side < 2; side++) {
        conv = foldable_conv(op_operand(add, side));
        Value *bias = op_operand(add, 1 - side);
        if (op_is(conv, "conv") && is_per_channel(conv, bias)) return (Layer){conv, bias};
    }
    return (Layer){0};
}

/* Matches a binary op on a layer and a per-channel value, in either order, and returns the value.
 */
static Value *match_operands(const Op *op, Layer *layer) {
    for (int side = 0; side < 2; side++) {
        *layer = match_layer(op_operand(op, side));
        Value *other = op_operand(op, 1 - side);
        if (layer->conv && is_per_channel(layer->conv, other)) return other;
    }
    return NULL;
}

/* Why `value` is no layer, though it comes from a conv; NULL if it does not. */
static const char *why_no_layer(const Value *value) {
    const Op *op = value_op(value);
    if (is_conv(op)) return obstacle(op);
    for (int side = 0; op_is(op, "add") && side < 2; side++) {
        const Op *conv = value_op_if(op_operand(op, side), "conv");
        if (!conv || !is_per_channel(conv, op_operand(op, 1 - side))) continue;
        return obstacle(conv) ? obstacle(conv) : "the conv's biased result has another reader";
    }
    return NULL;
}

/* For a binary op that did not match. One on two computed values was never a candidate. */
static Value *decline_binary(PassContext *context, const Op *op) {
    for (int side = 0; side < 2 && pass_wants_remarks(context); side++) {
        if (!value_is_invariant(op_operand(op, 1 - side))) continue;
        const Value *value = op_operand(op, side);
        const char *reason = match_layer(value).conv
                                 ? "its other operand varies with more than the channel"
                                 : why_no_layer(value);
        if (reason) pass_missed(context, op, "not folded: %s", reason);
    }
    return NULL;
}

/* A per-channel value as [channels]. */
static Value *as_vector(Builder *b, const Op *conv, Value *value) {
    Value *flat = ir_reshape(b, value, DIMS(dims_product(value_shape(value))));
    return ir_broadcast(b, flat, DIMS(channel_count(conv)));
}

static Value *scaled_filter(Builder *b, const Op *conv, Value *scale) {
    Value *filter = op_operand(conv, 1);
    Dims shape = value_shape(filter);
    if (!is_transposed(conv)) return ir_mul(b, filter, ir_align(b, scale, 0, shape.count));

    /* This filter is [groups * in, out, spatial...], for the channel group * out + o. */
    Dim groups = dim_of(op_int(conv, "groups")), one = dim_of(1);
    Dim cells = dims_product(dims_slice(shape, 2, shape.count));
    filter = ir_reshape(b, filter, DIMS(groups, dim_div(shape.at[0], groups), shape.at[1], cells));
    scale = ir_reshape(b, scale, DIMS(groups, one, shape.at[1], one));
    return ir_reshape(b, ir_mul(b, filter, scale), shape);
}

/* `bias` is a vector, or NULL. */
static Value *build_layer(Builder *b, const Op *conv, Value *filter, Value *bias) {
    builder_set_origin(b, op_origin(conv));
    Value *x = op_operand(conv, 0);
    if (is_transposed(conv))
        return ir_result(b, ir_clone(b, conv, VALUES(x, filter, bias), NO_ATTRS), 0);
    Value *y = ir_result(b, ir_clone(b, conv, VALUES(x, filter), NO_ATTRS), 0);
    return bias ? ir_add(b, y, ir_align(b, bias, channel_axis(conv), value_rank(y))) : y;
}

static void remark_folded(PassContext *context, const Op *op, Layer layer) {
    if (!pass_wants_remarks(context)) return;
    const char *origin = origin_string(pass_scratch(context), op_origin(layer.conv));
    pass_remark(context, op, "folded into %s", *origin ? origin : op_name(layer.conv));
}

static Value *fold_scale(PassContext *context, Builder *b, Op *op) {
    Layer layer;
    Value *scale = match_operands(op, &layer);
    if (!scale) return decline_binary(context, op);
    remark_folded(context, op, layer);
    scale = as_vector(b, layer.conv, scale);
    Value *filter = scaled_filter(b, layer.conv, scale);
    Value *bias = layer.bias ? ir_mul(b, as_vector(b, layer.conv, layer.bias), scale) : NULL;
    return build_layer(b, layer.conv, filter, bias);
}

static Value *fold_shift(PassContext *context, Builder *b, Op *op) {
    Layer layer;
    Value *shift = match_operands(op, &layer);
    if (!shift) return decline_binary(context, op);
    if (!layer.bias && !is_transposed(layer.conv)) return NULL; /* this is the bias */
    remark_folded(context, op, layer);
    shift = as_vector(b, layer.conv, shift);
    if (layer.bias) shift = ir_add(b, as_vector(b, layer.conv, layer.bias), shift);
    return build_layer(b, layer.conv, op_operand(layer.conv, 1), shift);
}

static const char *batch_norm_obstacle(const Op *op) {
    if (op_bool(op, "training")) return "it uses the statistics of the batch";
    Layer layer = match_layer(op_operand(op, 0));
    if (!layer.conv) {
        const char *reason = why_no_layer(op_operand(op, 0));
        return reason ? reason : "its input does not come from a conv";
    }
    if (op_int(op, "axis") != channel_axis(layer.conv))
        return "its axis is not the conv's channels";
    return has_invariant_weights(op) ? NULL : "its statistics may differ from run to run";
}

static Value *expand_batch_norm(PassContext *context, Builder *b, Op *op) {
    const char *reason = batch_norm_obstacle(op);
    if (reason) {
        pass_missed(context, op, "not folded: %s", reason);
        return NULL;
    }
    Value *result = NULL;
    op_def(op)->decompose(b, op, &result);
    return result;
}

const Pass pass_conv_bn_fuse = {
    .name = "conv_bn_fuse",
    .help = "Folds batch_norm, and per-channel scales and shifts, into the conv before them",
    .rules =
        (const Rule[]){
            {"batch_norm", "batch_norm", expand_batch_norm},
            {"scale", "mul", fold_scale},
            {"shift", "add", fold_shift},
            {0},
        },
};
