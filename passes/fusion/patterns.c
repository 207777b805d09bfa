/* Paddle's named fusions. A pattern is read backward from its last op: each step takes the ops that
 * made a value, and gives the value that they read, or NULL if they are not there. */
#include "passes/fusion/origins.h"
#include "passes/fusion/region.h"

static const char *const piecewise_linear[] = {"relu",         "leaky_relu", "prelu", "clip",
                                               "hard_sigmoid", "hard_swish", NULL};
static const char *const curved[] = {"elu",      "sigmoid",    "silu",  "swish",
                                     "softsign", "softplus",   "mish",  "gelu",
                                     "square",   "reciprocal", "rsqrt", NULL};

static bool is_among(const Op *op, const char *const *names) {
    while (*names && !op_is(op, *names)) names++;
    return *names != NULL;
}

/* Whether it maps its first operand, and has only single numbers besides, or prelu's slopes. */
static bool is_activation(const Op *op) {
    if (!op || (op_class(op) != CLASS_ELEMENTWISE && !is_among(op, piecewise_linear) &&
                !is_among(op, curved)))
        return false;
    for (int i = 1; i < op_operand_count(op) && !op_is(op, "prelu"); i++)
        if (!dim_is(dims_product(value_shape(op_operand(op, i))), 1)) return false;
    const Value *result = op_result(op, 0);
    return dtype_is_float(value_dtype(result)) && !value_is_invariant(result) &&
           type_equal(value_type(op_operand(op, 0)), value_type(result));
}

static Value *take(Match *m, Op *op, int operand) {
    VEC_PUSH(m->arena, &m->ops, op);
    return op_operand(op, operand);
}

/* One source op may be several, as `scale` is a product and a sum. */
static Value *take_activation(Match *m, const Value *value) {
    Op *last = value_op(value);
    if (!is_activation(last)) return NULL;
    FOR_EACH_USE (use, value)
        if (is_activation(use_op(use)) && same_origin(use_op(use), last)) return NULL;
    Value *x = take(m, last, 0);
    while (is_activation(value_op(x)) && same_origin(value_op(x), last))
        x = take(m, value_op(x), 0);
    return x;
}

static Value *take_batch_norm(Match *m, const Value *value) {
    Op *op = value_op(value);
    bool normalizes = op_is(op, "batch_norm") || op_is(op, "batch_norm_train");
    return normalizes && value_index(value) == 0 ? take(m, op, 0) : NULL;
}

static Value *take_matmul(Match *m, const Value *value) {
    Op *op = value_op_if(value, "matmul");
    return op ? take(m, op, 0) : NULL;
}

/* An add, with what `take_term` finds on either side. */
static Value *take_add(Match *m, const Value *value, Value *(*take_term)(Match *, const Value *)) {
    Op *add = value ? value_op_if(value, "add") : NULL;
    for (int side = 0, count = m->ops.count; add && side < 2; side++) {
        const Value *term = take(m, add, side);
        Value *x = take_term(m, term);
        if (x && !same_origin(value_op(term), add)) {
            if (value_is_stretched(term, value))
                m->obstacle = "the add broadcasts its operand, which would be computed many times";
            return x;
        }
        m->ops.count = count;
    }
    return NULL;
}

/* ---- The patterns ---- */

static bool match_bn_act(Match *m, Op *last) {
    const Value *x = take_activation(m, op_result(last, 0));
    return x && take_batch_norm(m, x);
}

static bool match_bn_add_act(Match *m, Op *last) {
    return take_add(m, take_activation(m, op_result(last, 0)), take_batch_norm);
}

static bool match_act_of_add(Match *m, Op *last) {
    const Value *x = take_activation(m, op_result(last, 0));
    Op *add = x ? value_op_if(x, "add") : NULL;
    return add && !same_origin(add, last) && take(m, add, 0);
}

static bool match_add_of_act(Match *m, Op *last) {
    return take_add(m, op_result(last, 0), take_activation);
}

static bool match_relu_depthwise_conv(Match *m, Op *last) {
    if (!op_is(last, "conv") || op_int(last, "groups") == 1 ||
        !take_activation(m, take(m, last, 0)))
        return false;
    if (!op_is_depthwise_conv(last))
        m->obstacle = "the conv has groups, but not one filter for each channel";
    else if (m->ops.count > 2 || !is_among(m->ops.items[1], piecewise_linear))
        m->obstacle = "the activation costs too much to be computed again for each tap";
    return true;
}

static bool match_gemm_act(Match *m, Op *last) {
    return take_add(m, take_activation(m, op_result(last, 0)), take_matmul);
}

static bool match_gemm(Match *m, Op *last) { return take_add(m, op_result(last, 0), take_matmul); }

/* ---- The passes ---- */

static void fuse_bn_act(PassContext *context, Function *function) {
    fuse_pattern(context, function, (Pattern){"fused_batch_norm_act", match_bn_act});
}

static void fuse_bn_add_act(PassContext *context, Function *function) {
    fuse_pattern(context, function, (Pattern){"fused_bn_add_activation", match_bn_add_act});
}

static void fuse_elewise_add_act(PassContext *context, Function *function) {
    fuse_pattern(context, function, (Pattern){"fused_elemwise_add_activation", match_add_of_act});
    fuse_pattern(context, function, (Pattern){"fused_elemwise_add_activation", match_act_of_add});
}

static void fuse_relu_depthwise_conv(PassContext *context, Function *function) {
    fuse_pattern(context, function, (Pattern){RELU_DEPTHWISE_CONV, match_relu_depthwise_conv});
}

static void fuse_gemm_epilogue(PassContext *context, Function *function) {
    fuse_pattern(context, function, (Pattern){"fused_gemm_epilogue", match_gemm_act});
    fuse_pattern(context, function, (Pattern){"fused_gemm_epilogue", match_gemm});
}

const Pass pass_fuse_bn_act = {
    .name = "fuse_bn_act",
    .help = "Makes one region of a batch norm and an activation, and one of their gradients",
    .run_on_function = fuse_bn_act,
};

const Pass pass_fuse_bn_add_act = {
    .name = "fuse_bn_add_act",
    .help = "The same for a batch norm, a residual add and an activation",
    .run_on_function = fuse_bn_add_act,
};

const Pass pass_fuse_elewise_add_act = {
    .name = "fuse_elewise_add_act",
    .help = "The same for an add and an activation, in either order",
    .run_on_function = fuse_elewise_add_act,
};

const Pass pass_fuse_relu_depthwise_conv = {
    .name = "fuse_relu_depthwise_conv",
    .help = "Has a depthwise conv and its gradients apply the relu before it as they load",
    .run_on_function = fuse_relu_depthwise_conv,
};

const Pass pass_fuse_gemm_epilogue = {
    .name = "fuse_gemm_epilogue",
    .help = "Makes one region of a matmul, an add and any activation after it",
    .run_on_function = fuse_gemm_epilogue,
};
