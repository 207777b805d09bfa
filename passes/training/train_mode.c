/* Has the layers of `step` behave as they do in training. `evaluate` stays as it was. */
#include "passes/training/step.h"

typedef struct Mode {
    PassContext *context;
    Builder *b;
    const Param *key;
    Value **running; /* by param index: a statistic after the layers so far, or NULL */
    int64_t streams;
} Mode;

/* running * momentum + batch * (1 - momentum). A layer that is applied twice counts twice. */
static void update_statistic(Mode *m, const Op *layer, Value *old, Value *batch) {
    Builder *b = m->b;
    Param *param = op_param(value_op(old));
    if (!param) return;
    param_set(param, PARAM_STATE, param_tensor(param)->data);
    Value **running = &m->running[param_index(param)];
    DType dtype = value_dtype(old);
    Value *momentum = ir_scalar(b, dtype, op_float(layer, "momentum"));
    Value *rest = ir_sub(b, ir_scalar(b, dtype, 1), momentum);
    Value *kept = ir_mul(b, *running ? *running : ir_param(b, param), momentum);
    *running = ir_add(b, kept, ir_mul(b, ir_cast(b, batch, dtype), rest));
}

static Value *recorded_variance(Builder *b, const Op *layer, Value *variance) {
    if (!op_bool(layer, "unbiased")) return variance;
    return ir_op(b, "unbiased_variance", VALUES(op_operand(layer, 0), variance),
                 ATTRS(*op_find_attr(layer, "axis"), *op_find_attr(layer, "synchronized")));
}

static void use_batch_statistics(Mode *m, Op *op) {
    if (block_owner(op_parent(op))) {
        ir_error(m->b, "batch_norm cannot update its statistics inside an `if` or a `while`");
        return;
    }
    Values operands = VALUES(op_operand(op, 0), op_operand(op, 1), op_operand(op, 2));
    Attrs attrs = ATTRS(*op_find_attr(op, "epsilon"), *op_find_attr(op, "axis"),
                        *op_find_attr(op, "synchronized"));
    const Op *layer = ir_create(m->b, "batch_norm_train", operands, attrs, NULL);
    if (!layer) return;
    update_statistic(m, op, op_operand(op, 3), op_result(layer, 1));
    update_statistic(m, op, op_operand(op, 4), recorded_variance(m->b, op, op_result(layer, 2)));
    pass_replace(m->context, op, (Value *[]){op_result(layer, 0)});
    pass_count(m->context, "batch norms", 1);
}

static bool is_in_loop(const Op *op) {
    while (op && !op_is(op, "while")) op = block_owner(op_parent(op));
    return op != NULL;
}

static void turn_dropout_on(Mode *m, Op *op) {
    if (is_in_loop(op)) {
        ir_error(m->b, "dropout inside a `while` would drop the same elements in every round");
        return;
    }
    Value *key = ir_param(m->b, m->key);
    const Op *layer =
        ir_clone(m->b, op, VALUES(op_operand(op, 0), key), ATTRS(attr_int("stream", m->streams++)));
    if (layer) pass_replace(m->context, op, (Value *[]){op_result(layer, 0)});
    pass_count(m->context, "dropouts", 1);
}

/* Past those of the random ops that the program has already. */
static int64_t first_free_stream(const Function *step) {
    int64_t stream = 0;
    FOR_EACH_NESTED_OP (op, step) {
        bool is_off = op_is(op, "dropout") && !op_operand(op, 1);
        if (op_find_attr(op, "stream") && !is_off && op_int(op, "stream") >= stream)
            stream = op_int(op, "stream") % INT64_MAX + 1;
    }
    return stream;
}

static const Param *seeded_key(PassContext *context, Function *step) {
    Param *key = random_state(context, step);
    int64_t start[] = {pass_option(context, "seed"), 0};
    if (!type_equal(tensor_type(param_tensor(key)), (Type){I64, DIMS(dim_of(2))}))
        ir_error(pass_builder(context), "expected '" RANDOM_STATE "' to be i64[2]");
    else
        param_set(key, PARAM_STATE,
                  arena_copy(program_arena(pass_program(context)), start, sizeof start));
    return key;
}

static void enter_train_mode(PassContext *context, Program *program) {
    Function *step = find_or_make_step(context);
    if (!step) return;
    bool all = pass_option(context, "all");
    Mode m = {context, pass_builder(context), all ? seeded_key(context, step) : NULL,
              .streams = first_free_stream(step)};
    int count = program_param_count(program);
    m.running = NEW_ARRAY(pass_scratch(context), Value *, count);
    FOR_EACH_NESTED_OP (op, step) {
        builder_insert_before(m.b, op);
        if (!all && !op_bool(op, "training")) continue;
        if (op_is(op, "batch_norm"))
            use_batch_statistics(&m, op);
        else if (op_is(op, "dropout") && !op_operand(op, 1) && op_float(op, "rate") != 0)
            turn_dropout_on(&m, op);
    }
    build_at_end(m.b, step, "batch_norm");
    for (int i = 0; i < count; i++)
        if (m.running[i]) ir_store(m.b, program_param(program, i), m.running[i]);
    program_refresh_facts(program);
    pass_changed(context);
}

const Pass pass_train_mode = {
    .name = "train_mode",
    .help =
        "In `step`, has batch norms use and record the batch's statistics, and turns dropout on",
    .options =
        (const PassOption[]){{"seed", OPTION_INT, "0", "of the random state"},
                             {"all", OPTION_BOOL, "1",
                              "or else only the batch norms that are in training mode already"},
                             {0}},
    .run_on_program = enter_train_mode,
};
