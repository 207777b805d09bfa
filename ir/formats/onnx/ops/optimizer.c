/* The updates of ai.onnx.preview.training. Their formulas are not those of ir/ops/optimizers.c. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/expressions.h"

enum { MOST_STATES = 2 };

/* One param's step. A rule replaces `param` and `states` with their next values. */
typedef struct Update {
    Value *rate, *steps, *grad;
    Value *param, *states[MOST_STATES];
} Update;

/* The operands are all the params, then all the gradients, then each kind of state. */
static Value *update_all(Node *n, int states, void (*rule)(Node *n, Update *u)) {
    Builder *b = n->b;
    Values all = arg_values(n, "tensors");
    int count = all.count / (2 + states);
    if (all.count % (2 + states)) {
        node_error(n, "expected %d tensors for each param, found %d", 2 + states, all.count);
        return node_skip(n);
    }
    Value **results = NEW_ARRAY(n->arena, Value *, count * (1 + states));
    for (int i = 0; i < count; i++) {
        Update u = {.param = all.at[i]};
        u.rate = arg_scalar(n, "rate", value_dtype(u.param), 0);
        u.steps = arg_scalar(n, "steps", value_dtype(u.param), 0);
        u.grad =
            ir_add(b, times(b, u.param, arg_float(n, "norm_coefficient", 0)), all.at[count + i]);
        for (int k = 0; k < states; k++) u.states[k] = all.at[((2 + k) * count) + i];
        rule(n, &u);
        results[i] = u.param;
        for (int k = 0; k < states; k++) results[((1 + k) * count) + i] = u.states[k];
    }
    return node_results(n, (Values){results, count * (1 + states)});
}

static Value *over_root(Node *n, Value *x, Value *square) {
    Value *root = ir_unary(n->b, "sqrt", square);
    return ir_div(n->b, x, plus(n->b, root, arg_float(n, "epsilon", 1e-6F)));
}

static void momentum_rule(Node *n, Update *u) {
    Builder *b = n->b;
    double alpha = arg_float(n, "alpha", 0);
    Value *beta = arg_scalar(n, "beta", value_dtype(u->param), 1);
    beta = replaced(b, beta, is_zero(b, u->steps), 1);
    Value *kept = times(b, u->states[0], alpha);
    Value *way = u->states[0] = ir_add(b, kept, ir_mul(b, beta, u->grad));
    if (arg_choice(n, "mode", "standard|nesterov")) way = ir_add(b, u->grad, times(b, way, alpha));
    u->param = ir_sub(b, u->param, ir_mul(b, u->rate, way));
}

static void adagrad_rule(Node *n, Update *u) {
    Builder *b = n->b;
    Value *rate = ir_div(b, u->rate, ir_stretch(b, u->steps, arg_float(n, "decay_factor", 0), 1));
    u->states[0] = ir_add(b, u->states[0], ir_mul(b, u->grad, u->grad));
    u->param = ir_sub(b, u->param, over_root(n, ir_mul(b, rate, u->grad), u->states[0]));
}

static Value *moving_mean(Builder *b, Value *mean, Value *x, double kept) {
    mean = times(b, mean, kept);
    return ir_add(b, mean, times(b, x, 1 - kept));
}

/* The share of a moving mean that is not its starting zeros; 1 before the first step. */
static Value *filled_share(Builder *b, Value *steps, double kept) {
    Value *share = one_minus(b, ir_binary(b, "pow", number_like(b, steps, kept), steps));
    return replaced(b, share, is_zero(b, steps), 1);
}

static void adam_rule(Node *n, Update *u) {
    Builder *b = n->b;
    double alpha = arg_float(n, "alpha", 0.9F), beta = arg_float(n, "beta", 0.999F);
    u->states[0] = moving_mean(b, u->states[0], u->grad, alpha);
    u->states[1] = moving_mean(b, u->states[1], ir_mul(b, u->grad, u->grad), beta);
    Value *rate = ir_mul(b, u->rate, ir_unary(b, "sqrt", filled_share(b, u->steps, beta)));
    rate = ir_div(b, rate, filled_share(b, u->steps, alpha));
    u->param = ir_sub(b, u->param, ir_mul(b, rate, over_root(n, u->states[0], u->states[1])));
    u->param = times(b, u->param, 1 - arg_float(n, "norm_coefficient_post", 0));
}

static Value *momentum(Node *n) { return update_all(n, 1, momentum_rule); }
static Value *adagrad(Node *n) { return update_all(n, 1, adagrad_rule); }
static Value *adam(Node *n) { return update_all(n, 2, adam_rule); }

const OnnxImporter onnx_optimizer_importers[] = {
    {"ai.onnx.preview.training:Adagrad(rate, steps, tensors...)", 1, adagrad},
    {"ai.onnx.preview.training:Adam(rate, steps, tensors...)", 1, adam},
    {"ai.onnx.preview.training:Momentum(rate, steps, tensors...)", 1, momentum},
    {0},
};
