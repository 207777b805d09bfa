/* The ops that update weights, and those that only they need. The merged forms hold lists. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"

enum { MOST_RESULTS = 5 };

/* The update of one param: what it changes, before and after. */
typedef struct Update {
    int index;
    Value *grad, *rate, *old[MOST_RESULTS], *next[MOST_RESULTS];
} Update;

/* A list has an item for each param, or one for all. */
static Value *item(Node *n, const char *name, int index) {
    Values list = arg_values(n, name);
    if (list.count == 1 || list.count == arg_values(n, "param").count)
        return list.at[list.count == 1 ? 0 : index];
    return node_error(n, "expected a %s for each param, found %d", name, list.count);
}

static void take_results(Builder *b, Update *u, const Op *op, int count) {
    for (int i = 0; i < count; i++) u->next[i] = ir_result(b, op, i);
}

/* The results are each of `changed` in turn, for all the params. */
static Value *update_each(Node *n, void (*rule)(Node *, Update *), const char *const *changed,
                          int count) {
    Builder *b = n->b;
    int params = arg_values(n, "param").count;
    Value **results = NEW_ARRAY(n->arena, Value *, params * count);
    Value *skips = arg_given(n, "skip_update") ? arg_scalar(n, "skip_update", BOOL, 0) : NULL;
    for (int i = 0; i < params; i++) {
        Update u = {i};
        for (int k = 0; k < count; k++) u.old[k] = item(n, changed[k], i);
        u.grad = item(n, "grad", i);
        u.rate = ir_cast(b, item(n, "learning_rate", i), value_dtype(u.old[0]));
        rule(n, &u);
        for (int k = 0; k < count; k++)
            results[(k * params) + i] =
                skips ? ir_select(b, skips, u.old[k], u.next[k]) : u.next[k];
    }
    /* A shared power of beta is no result. */
    int kept = arg_bool(n, "use_global_beta_pow", false) && count > 3 ? 3 : count;
    return node_results(n, (Values){results, params * kept});
}

static void sgd_rule(Node *n, Update *u) {
    u->next[0] = ir_op(n->b, "sgd", VALUES(u->old[0], u->grad, u->rate), NO_ATTRS);
}

static double l2_coefficient(Node *n, int index) {
    Tensor all = arg_numbers(n, "regularization_coeff");
    /* The merged form has a list of methods, and a coefficient of 0 wherever there is none. */
    if (!n->op) return index < tensor_count(&all) ? tensor_get_float(&all, index) : 0;
    bool decays = arg_choice(n, "regularization_method", "|l2_decay") == 1;
    return decays ? arg_float(n, "regularization_coeff", 0) : 0;
}

static void momentum_rule(Node *n, Update *u) {
    Attr mu = attr_float("mu", arg_float(n, "mu", 0.9));
    Attr nesterov = attr_bool("nesterov", arg_bool(n, "use_nesterov", false));
    Attr l2 = attr_float("l2", l2_coefficient(n, u->index));
    Attr rescale = attr_float("rescale", arg_float(n, "rescale_grad", 1));
    Values operands = VALUES(u->old[0], u->grad, u->rate, u->old[1]);
    Attrs attrs = ATTRS(mu, nesterov, l2, rescale);
    take_results(n->b, u, ir_create(n->b, "momentum", operands, attrs, NULL), 2);
}

static Value *one_minus(Builder *b, Value *x) {
    return ir_sub(b, ir_scalar(b, value_dtype(x), 1), x);
}

static Value *blend(Builder *b, Value *kept, Value *old, Value *new) {
    Value *rest = one_minus(b, kept);
    old = ir_mul(b, kept, old);
    return ir_add(b, old, ir_mul(b, rest, new));
}

/* The composite has its betas and epsilon as attributes; a program may also compute them. */
static void adam_with_tensors(Node *n, Update *u, double decay) {
    Builder *b = n->b;
    DType dtype = value_dtype(u->old[0]);
    Value *beta1 = arg_scalar(n, "beta1", dtype, 0.9),
          *beta2 = arg_scalar(n, "beta2", dtype, 0.999);
    Value *rate = ir_reshape(b, u->rate, (Dims){0});
    u->next[1] = blend(b, beta1, u->old[1], u->grad);
    u->next[2] = blend(b, beta2, u->old[2], ir_mul(b, u->grad, u->grad));
    u->next[3] = ir_mul(b, u->old[3], beta1);
    u->next[4] = ir_mul(b, u->old[4], beta2);
    Value *mean = ir_div(b, u->next[1], one_minus(b, ir_reshape(b, u->old[3], (Dims){0})));
    Value *square = ir_div(b, u->next[2], one_minus(b, ir_reshape(b, u->old[4], (Dims){0})));
    Value *size = ir_unary(b, "sqrt", square);
    size = ir_add(b, size, arg_scalar(n, "epsilon", dtype, 1e-8));
    Value *param = ir_mul(b, u->old[0], one_minus(b, ir_binary_number(b, "mul", rate, decay)));
    u->next[0] = ir_op(b, "sgd", VALUES(param, ir_div(b, mean, size), rate), NO_ATTRS);
}

static void adam_rule(Node *n, Update *u) {
    double coefficient = arg_float(n, "coeff", 0.01), ratio = arg_float(n, "lr_ratio", 1);
    double decay = arg_bool(n, "with_decay", false) ? coefficient : 0;
    if (ratio != 1) u->rate = ir_binary_number(n->b, "mul", u->rate, ratio);
    if (!arg_is_known(n, "beta1") || !arg_is_known(n, "beta2") || !arg_is_known(n, "epsilon")) {
        adam_with_tensors(n, u, decay);
        return;
    }
    Attr beta1 = attr_float("beta1", arg_float(n, "beta1", 0.9));
    Attr beta2 = attr_float("beta2", arg_float(n, "beta2", 0.999));
    Attr epsilon = attr_float("epsilon", arg_float(n, "epsilon", 1e-8));
    Values operands =
        VALUES(u->old[0], u->grad, u->rate, u->old[1], u->old[2], u->old[3], u->old[4]);
    Attrs attrs = ATTRS(beta1, beta2, epsilon, attr_float("decay", decay));
    take_results(n->b, u, ir_create(n->b, "adam", operands, attrs, NULL), MOST_RESULTS);
}

static Value *sgd(Node *n) { return update_each(n, sgd_rule, (const char *[]){"param"}, 1); }

static Value *momentum(Node *n) {
    return update_each(n, momentum_rule, (const char *[]){"param", "velocity"}, 2);
}

static Value *adam(Node *n) {
    static const char *const changed[] = {"param", "moment1", "moment2", "beta1_pow", "beta2_pow"};
    /* It would leave alone the rows that a sparse gradient lacks, but pgc's gradients are dense. */
    if (arg_bool(n, "lazy_mode", false)) node_refuse(n, "unsupported attribute lazy_mode = 1");
    if (arg_bool(n, "amsgrad", false)) node_refuse(n, "unsupported attribute amsgrad = 1");
    return update_each(n, adam_rule, changed, COUNT_OF(changed));
}

/* A start-up program lays an rnn's weights side by side, which changes none of them. */
static Value *coalesce(Node *n) {
    if (!arg_bool(n, "copy_data", false) || arg_bool(n, "set_constant", false))
        node_refuse(n, "unsupported unless it copies its inputs");
    return node_results(n, arg_values(n, "x"));
}

/* ---- Clipping ---- */

static Value *sum_of_squares(Builder *b, Value *x) {
    Value *total = ir_reduce(b, "reduce_sum", ir_mul(b, x, x), ints_range(0, value_rank(x)));
    return ir_reshape(b, total, (Dims){0});
}

static Value *squared_l2_norm(Node *n) { return sum_of_squares(n->b, arg_value(n, "x")); }

static Value *clip_by_norm(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *limit = arg_scalar(n, "max_norm", value_dtype(x), 1);
    Value *norm = ir_unary(b, "sqrt", sum_of_squares(b, x));
    return ir_mul(b, x, ir_div(b, limit, ir_binary(b, "max", norm, limit)));
}

/* `multi_precision` matters only with a master copy, which is refused as an unread input. */
#define UPDATE "param: Param, grad: Grad, learning_rate: LearningRate, _: multi_precision"
#define MOMENTUM UPDATE ", velocity: Velocity"
#define VELOCITY_RESULTS " -> ParamOut, VelocityOut"

const Importer optimizer_importers[] = {
    {sgd, NULL, "sgd(" UPDATE ") -> ParamOut",
     "sgd_(param, learning_rate, grad, master_param, _: multi_precision)"},
    {momentum, "momentum", "momentum(" MOMENTUM ")" VELOCITY_RESULTS,
     "momentum_(param, grad, velocity, learning_rate, master_param, _: multi_precision)"},
    {momentum, NULL, "merged_momentum(" MOMENTUM ", _: regularization_method)" VELOCITY_RESULTS},
    {adam, NULL,
     "adam|adamw|merged_adam(" UPDATE ", moment1: Moment1, moment2: Moment2, beta1_pow: Beta1Pow, "
     "beta2_pow: Beta2Pow, beta1: Beta1Tensor|beta1, beta2: Beta2Tensor|beta2, "
     "epsilon: EpsilonTensor|epsilon, skip_update: SkipUpdate, _: min_row_size_to_use_multithread)"
     " -> ParamOut, Moment1Out, Moment2Out, Beta1PowOut, Beta2PowOut",
     "adam_|adamw_(param, grad, learning_rate, moment1, moment2, moment2_max, beta1_pow, "
     "beta2_pow, master_param, skip_update, beta1, beta2, epsilon, "
     "_: multi_precision|min_row_size_to_use_multithread)"},
    {clip_by_norm, NULL, "clip_by_norm", "clip_by_norm"},
    {coalesce, NULL,
     "coalesce_tensor(x: Input, _: dtype|use_align|align_size|user_defined_size_of_dtype|constant|"
     "check_name|persist_output|concated_shapes|concated_ranks) -> Output"},
    {squared_l2_norm, NULL, "squared_l2_norm", "squared_l2_norm"},
    {0},
};
