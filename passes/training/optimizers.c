/* The optimizers. Each takes gradients from the outputs of `step`, and stores the params' next
 * values instead. Their state has the names that Paddle gives it. */
#include <math.h>

#include "passes/training/step.h"

typedef struct Gradient {
    Param *param;
    Value *value;
} Gradient;

typedef VEC(Gradient) GradientList;

typedef struct Optimizer {
    PassContext *context;
    Builder *b;
    DType dtype; /* of the numbers that all params share */
    Value *rate;
    double decay;
    Value *powers[2]; /* of Adam's betas */
} Optimizer;

/* Returns the param's next value. */
typedef Value *Update(Optimizer *o, const Param *param, Value *value, Value *gradient);

static DType working_dtype(const Param *param) {
    return param_tensor(param)->dtype == F64 ? F64 : F32;
}

/* An option in [0, limit). */
static double setting(PassContext *context, const char *name, double limit) {
    double value = pass_option_float(context, name);
    if (!(value >= 0 && value < limit))
        diag_error(builder_diag(pass_builder(context)), "%s: expected %s, found %g", name,
                   limit == 1 ? "a number from 0 to below 1" : "a finite number from 0 on", value);
    return value;
}

/* ---- Updates ---- */

static Param *accumulator(const Optimizer *o, const Param *param, const char *role, Ints shape,
                          double start) {
    const char *name = arena_printf(pass_scratch(o->context), "%s_%s_0", param_name(param), role);
    return add_state(o->b, name, working_dtype(param), shape, start);
}

static Value *with_l2_decay(const Optimizer *o, Value *value, Value *gradient) {
    if (o->decay == 0) return gradient;
    return ir_add(o->b, gradient, ir_binary_number(o->b, "mul", value, o->decay));
}

static Value *sgd(Optimizer *o, const Param *param, Value *value, Value *gradient) {
    (void)param;
    return ir_op(o->b, "sgd", VALUES(value, with_l2_decay(o, value, gradient), o->rate), NO_ATTRS);
}

static Value *momentum(Optimizer *o, const Param *param, Value *value, Value *gradient) {
    Builder *b = o->b;
    const Param *velocity = accumulator(o, param, "velocity", param_tensor(param)->shape, 0);
    Attrs attrs = ATTRS(attr_float("mu", setting(o->context, "momentum", 1)),
                        attr_bool("nesterov", pass_option(o->context, "nesterov")),
                        attr_float("l2", o->decay));
    const Op *op = ir_create(b, "momentum", VALUES(value, gradient, o->rate, ir_param(b, velocity)),
                             attrs, NULL);
    ir_store(b, velocity, ir_result(b, op, 1));
    return ir_result(b, op, 0);
}

static Value *adam_with_decay(Optimizer *o, const Param *param, Value *value, Value *gradient,
                              double decay) {
    Builder *b = o->b;
    double beta1 = setting(o->context, "beta1", 1), beta2 = setting(o->context, "beta2", 1);
    const Param *state[4];
    state[0] = accumulator(o, param, "moment1", param_tensor(param)->shape, 0);
    state[1] = accumulator(o, param, "moment2", param_tensor(param)->shape, 0);
    state[2] = accumulator(o, param, "beta1_pow_acc", INTS(1), beta1);
    state[3] = accumulator(o, param, "beta2_pow_acc", INTS(1), beta2);

    /* Every param has powers, as in Paddle, but all are equal. Reading only one pair of them lets
     * `cse` work out the corrected rate once. */
    for (int i = 0; i < 2; i++)
        if (!o->powers[i] || value_dtype(o->powers[i]) != working_dtype(param))
            o->powers[i] = ir_param(b, state[2 + i]);
    Value *moment1 = ir_param(b, state[0]), *moment2 = ir_param(b, state[1]);
    Attrs attrs = ATTRS(attr_float("beta1", beta1), attr_float("beta2", beta2),
                        attr_float("epsilon", setting(o->context, "epsilon", INFINITY)),
                        attr_float("decay", decay));
    const Op *op = ir_create(
        b, "adam", VALUES(value, gradient, o->rate, moment1, moment2, o->powers[0], o->powers[1]),
        attrs, NULL);
    for (int i = 0; i < COUNT_OF(state); i++) ir_store(b, state[i], ir_result(b, op, 1 + i));
    return ir_result(b, op, 0);
}

static Value *adam(Optimizer *o, const Param *param, Value *value, Value *gradient) {
    return adam_with_decay(o, param, value, with_l2_decay(o, value, gradient), 0);
}

static Value *adamw(Optimizer *o, const Param *param, Value *value, Value *gradient) {
    return adam_with_decay(o, param, value, gradient, o->decay);
}

/* ---- What they share ---- */

/* Takes those that the option `glob` chooses out of the step's outputs. */
static GradientList take_gradients(PassContext *context, Function *step) {
    Arena *scratch = pass_scratch(context);
    Outputs outputs = function_outputs(scratch, step), kept = {0};
    const char **names = NEW_ARRAY(scratch, const char *, outputs.count);
    for (int i = 0; i < outputs.count; i++) {
        const Param *param = param_of_gradient(context, outputs.items[i]);
        if (param) names[i] = param_name(param);
    }
    GradientList taken = {0};
    bool *is_chosen = NEW_ARRAY(scratch, bool, outputs.count);
    if (!match_globs(context, "params that have a gradient and no optimizer", names, outputs.count,
                     is_chosen))
        return taken;
    for (int i = 0; i < outputs.count; i++) {
        Output output = outputs.items[i];
        if (is_chosen[i])
            VEC_PUSH(scratch, &taken, (Gradient){param_of_gradient(context, output), output.value});
        else
            VEC_PUSH(scratch, &kept, output);
    }
    if (!taken.count) ir_error(pass_builder(context), "glob: expected a glob, found none");
    replace_outputs(context, step, kept);
    return taken;
}

/* The first optimizer's rate is the state. Later ones keep in proportion to it. */
static Value *learning_rate(const Optimizer *o) {
    Builder *b = o->b;
    double rate = setting(o->context, "lr", INFINITY);
    const Param *state = program_find_param(builder_program(b), LEARNING_RATE);
    if (!state) return ir_param(b, add_state(b, LEARNING_RATE, o->dtype, INTS(1), rate));
    const Tensor *first = param_tensor(state);
    if (param_kind(state) != PARAM_STATE || tensor_count(first) != 1 ||
        !(tensor_get_float(first, 0) > 0))
        return ir_error(b, "expected '" LEARNING_RATE
                           "', which exists already, to be a positive rate");
    Value *shared = ir_cast(b, ir_param(b, state), o->dtype);
    Value *change = ir_binary_number(b, "div", shared, tensor_get_float(first, 0));
    return ir_binary_number(b, "mul", change, rate);
}

/* Scales them all by limit / max(limit, the norm of all their elements). */
static void clip_by_global_norm(const Optimizer *o, GradientList gradients, double limit) {
    Builder *b = o->b;
    Value *total = NULL;
    for (int i = 0; i < gradients.count; i++) {
        Value *x = ir_cast(b, gradients.items[i].value, o->dtype);
        Value *sum = ir_reduce(b, "reduce_sum", ir_mul(b, x, x), ints_range(0, value_rank(x)));
        sum = ir_reshape(b, sum, (Dims){0});
        total = total ? ir_add(b, total, sum) : sum;
    }
    Value *norm = ir_binary_number(b, "max", ir_unary(b, "sqrt", total), limit);
    Value *scale = ir_div(b, ir_scalar(b, o->dtype, limit), norm);
    for (int i = 0; i < gradients.count; i++) {
        Value **x = &gradients.items[i].value;
        *x = ir_mul(b, *x, ir_cast(b, scale, value_dtype(*x)));
    }
}

static void optimize(PassContext *context, const char *name, Update *update) {
    Function *step = find_or_make_step(context);
    GradientList gradients = step ? take_gradients(context, step) : (GradientList){0};
    if (!gradients.count) return;
    Builder *b = pass_builder(context);
    Optimizer o = {context, b, F32, .decay = setting(context, "weight_decay", INFINITY)};
    for (int i = 0; i < gradients.count; i++)
        if (working_dtype(gradients.items[i].param) == F64) o.dtype = F64;

    random_state(context, step);
    build_at_end(b, step, name);
    o.rate = learning_rate(&o);
    double limit = setting(context, "clip_norm", INFINITY);
    if (limit > 0) clip_by_global_norm(&o, gradients, limit);
    for (int i = 0; i < gradients.count && diag_ok(builder_diag(b)); i++) {
        const Param *param = gradients.items[i].param;
        builder_set_origin(b, (Origin){name, param_name(param)});
        ir_store(b, param, update(&o, param, ir_param(b, param), gradients.items[i].value));
    }
    pass_count(context, "params", gradients.count);
}

/* ---- The passes ---- */

/* clang-format off */
#define OPTIMIZER(name_, help_, decay, ...)                                                 \
    static void run_##name_(PassContext *context, Program *program) {                       \
        (void)program;                                                                      \
        optimize(context, #name_, name_);                                                   \
    }                                                                                       \
    const Pass pass_##name_ = {#name_, help_, (const PassOption[]){                         \
        {"lr", OPTION_FLOAT, "0.001", "the learning rate at the start"},                    \
        {"weight_decay", OPTION_FLOAT, decay, "pulls each param toward 0"},                 \
        {"clip_norm", OPTION_FLOAT, "0", "the largest norm of all gradients; 0 for any"},   \
        {"glob", OPTION_STRING, "*", "globs of the params to update, apart by commas"},     \
        __VA_ARGS__}, .run_on_program = run_##name_}

#define ADAM_OPTIONS                                                            \
    {"beta1", OPTION_FLOAT, "0.9", "how much of the mean gradient is kept"},    \
    {"beta2", OPTION_FLOAT, "0.999", "how much of the mean square is kept"},    \
    {"epsilon", OPTION_FLOAT, "1e-8", "added to the root of the mean square"}
/* clang-format on */

OPTIMIZER(sgd, "Updates params by gradient descent", "0", {0});
OPTIMIZER(momentum, "Updates params by gradient descent with momentum", "0",
          {"momentum", OPTION_FLOAT, "0.9", "how much of the velocity is kept"},
          {"nesterov", OPTION_BOOL, "false", "look a step ahead"}, {0});
OPTIMIZER(adam, "Updates params by Adam", "0", ADAM_OPTIONS, {0});
OPTIMIZER(adamw, "Updates params by Adam, with the decay apart from the gradient", "0.01",
          ADAM_OPTIONS, {0});
