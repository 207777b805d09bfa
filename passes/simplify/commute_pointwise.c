/* A pointwise conv is one linear map applied to each pixel. So it merges with another, and changes
 * places with whatever only sums or moves pixels.
 *
 * Terminates: each rule removes a conv, or moves an op before a conv or a view. */
#include "passes/simplify/convs.h"

enum {
    MOST_MERGING_STEPS = 1 << 25, /* multiply-adds, which the interpreter may have to do */
    FULL_VECTOR = 16
};

/* A pointwise conv, and perhaps a bias of shape [1, channels, 1, 1] that is added to it. */
typedef struct Affine {
    const Op *conv;
    Value *bias;
} Affine;

static Affine match_affine(const Value *value) {
    if (is_plain_pointwise_conv(value_op(value))) return (Affine){value_op(value)};
    const Op *add = value_op_if(value, "add"), *conv = add ? value_op(op_operand(add, 0)) : NULL;
    if (!is_plain_pointwise_conv(conv) || !value_has_one_use(op_result(conv, 0)))
        return (Affine){0};
    Value *bias = op_operand(add, 1);
    Dims per_channel =
        DIMS(dim_of(1), value_dim(op_result(conv, 0), CHANNELS), dim_of(1), dim_of(1));
    bool fits = value_is_invariant(bias) && dims_equal(value_shape(bias), per_channel);
    return fits ? (Affine){conv, bias} : (Affine){0};
}

static int64_t inputs_of(const Op *conv) { return value_dim(op_operand(conv, 1), 1).constant; }
static int64_t outputs_of(const Op *conv) { return value_dim(op_operand(conv, 1), 0).constant; }

static Value *as_matrix(Builder *b, Value *filter) {
    return ir_reshape(b, filter, dims_slice(value_shape(filter), 0, 2));
}

static Value *merge_pair(PassContext *context, Builder *b, Op *op) {
    if (!is_plain_pointwise_conv(op) || !value_has_one_use(op_operand(op, 0))) return NULL;
    Affine first = match_affine(op_operand(op, 0));
    if (!first.conv) return NULL;
    double in = (double)inputs_of(first.conv), between = (double)inputs_of(op),
           out = (double)outputs_of(op);
    if (in * out >= between * (in + out) || in * between * out > (double)MOST_MERGING_STEPS)
        return NULL;
    pass_remark(context, op, "merged with the pointwise conv before it");
    Value *second = as_matrix(b, op_operand(op, 1));
    Value *both = ir_matmul(b, second, as_matrix(b, op_operand(first.conv, 1)));
    Value *y = pointwise_conv(b, op_operand(first.conv, 0), ir_align(b, both, 0, IMAGE_RANK), 1);
    if (!first.bias) return y;
    return ir_add(b, y, pointwise_conv(b, first.bias, op_operand(op, 1), 1));
}

/* In squeeze-and-excite, the gate then no longer waits for the conv, and is applied in its
 * epilogue. */
static Value *sum_first(PassContext *context, Builder *b, Op *op) {
    Affine layer = match_affine(op_operand(op, 0));
    if (!layer.conv || !ints_equal(op_ints(op, "axes"), INTS(HEIGHT, WIDTH)) ||
        inputs_of(layer.conv) >= outputs_of(layer.conv))
        return NULL;
    Value *x = op_operand(layer.conv, 0);
    Dim pixels = dim_mul(value_dim(x, HEIGHT), value_dim(x, WIDTH));
    if (dim_typical(pixels) < 4 * inputs_of(layer.conv)) return NULL; /* the filter is read twice */
    pass_remark(context, op, "taken before the pointwise conv, over fewer channels");
    Value *sum = ir_reduce(b, "reduce_sum", x, INTS(HEIGHT, WIDTH));
    sum = pointwise_conv(b, sum, op_operand(layer.conv, 1), 1);
    return layer.bias ? ir_add(b, sum, ir_mul(b, layer.bias, ir_dim(b, F32, pixels))) : sum;
}

/* ---- Channels that are spread over pixels, as at the end of a conv_transpose ---- */

/* `source` is split as [n, phases..., channels, height, width]; transposed by `perm`, it has n and
 * then the channels first. */
typedef struct Spread {
    Value *source;
    Dims split;
    Ints perm;
} Spread;

static int channel_axis(const Spread *s) { return s->split.count - 3; }

static Spread match_spread(const Value *value) {
    const Op *join = value_op_if(value, "reshape");
    const Op *turn = join ? value_op_if(op_operand(join, 0), "transpose") : NULL;
    const Op *split = turn ? value_op_if(op_operand(turn, 0), "reshape") : NULL;
    if (!split || value_rank(value) != IMAGE_RANK || value_is_invariant(value)) return (Spread){0};
    Spread s = {op_operand(split, 0), value_shape(op_result(split, 0)), op_ints(turn, "perm")};
    Dims from = value_shape(s.source);
    if (from.count != IMAGE_RANK || s.split.count <= IMAGE_RANK) return (Spread){0};
    int next = 1;
    while (next < s.perm.count - 1 && s.perm.at[next] != channel_axis(&s) &&
           dim_is(s.split.at[s.perm.at[next]], 1))
        next++;
    bool fits = s.perm.at[0] == 0 && s.perm.at[next] == channel_axis(&s) &&
                dim_equal(s.split.at[0], from.at[0]) &&
                dim_equal(value_dim(value, 0), from.at[0]) &&
                dim_equal(s.split.at[channel_axis(&s)], value_dim(value, CHANNELS)) &&
                dims_equal(dims_slice(s.split, channel_axis(&s) + 1, s.split.count),
                           dims_slice(from, HEIGHT, IMAGE_RANK)) &&
                dim_is_constant(from.at[CHANNELS]) && from.at[CHANNELS].constant >= FULL_VECTOR;
    return fits ? s : (Spread){0};
}

static Value *spread_like(Builder *b, Spread s, Value *source, const Op *op) {
    Dims shape = value_shape(op_result(op, 0));
    s.split.at[channel_axis(&s)] = shape.at[CHANNELS];
    return ir_reshape(b, ir_transpose(b, ir_reshape(b, source, s.split), s.perm), shape);
}

/* An activation then lies in the epilogue of the conv that made the channels. */
static Value *map_before_spread(PassContext *context, Builder *b, Op *op) {
    (void)context;
    if (op_class(op) != CLASS_ELEMENTWISE) return NULL;
    Value *operands[3] = {0};
    Spread common = {0};
    for (int i = 0; i < op_operand_count(op); i++) {
        operands[i] = op_operand(op, i);
        if (value_rank(operands[i]) == 0) continue;
        Spread s = match_spread(operands[i]);
        if (!common.source) common = s;
        if (!s.source || !dims_equal(s.split, common.split) || !ints_equal(s.perm, common.perm) ||
            !dims_equal(value_shape(operands[i]), value_shape(op_result(op, 0))))
            return NULL;
        operands[i] = s.source;
    }
    if (!common.source) return NULL;
    Op *mapped = ir_clone(b, op, (Values){operands, COUNT_OF(operands)}, NO_ATTRS);
    return spread_like(b, common, ir_result(b, mapped, 0), op);
}

/* Each phase is a group, with the same filter. Spreading fewer channels costs less. */
static Value *conv_before_spread(PassContext *context, Builder *b, Op *op) {
    if (!is_plain_pointwise_conv(op) || outputs_of(op) >= inputs_of(op)) return NULL;
    Spread s = match_spread(op_operand(op, 0));
    if (!s.source) return NULL;
    pass_remark(context, op, "taken before its channels are spread over pixels");
    int64_t phases = value_dim(s.source, CHANNELS).constant / inputs_of(op);
    Dims shape = value_shape(op_operand(op, 1));
    Value *filter = ir_broadcast(b, op_operand(op, 1), dims_join(DIMS(dim_of(phases)), shape));
    shape.at[0] = dim_times(shape.at[0], phases);
    return spread_like(b, s, pointwise_conv(b, s.source, ir_reshape(b, filter, shape), phases), op);
}

static void commute(PassContext *context, Function *function) {
    static const Rule rules[] = {
        {"pair", "conv", merge_pair},
        {"sum_first", "reduce_sum", sum_first},
        {"map_before_spread", NULL, map_before_spread},
        {"conv_before_spread", "conv", conv_before_spread},
        {0},
    };
    if (!pass_target(context)->gpu_arch) pass_apply_rules(context, function, rules);
}

const Pass pass_commute_pointwise = {
    .name = "commute_pointwise",
    .help = "Merges pointwise convs, and moves them past ops that only sum or move pixels",
    .run_on_function = commute,
};
