/* Runs at compile time the part of `prepare` that does not wait for weights bound at load. */
#include "passes/simplify/prepare.h"

/* Composites and kernels are left for a later run of this pass, or for the back end. */
static bool is_computable(const Op *op, Value *const *copies) {
    if (op_class(op) == CLASS_COMPOSITE || op_class(op) == CLASS_STRUCTURE) return false;
    if (op_is(op, "param")) return param_is_constant(op_param(op));
    for (int i = 0; i < op_operand_count(op); i++)
        if (!copies[value_id(op_operand(op, i))]) return false;
    return true;
}

/* Fills `part` with the outputs of `prepare` that can be computed now, and returns them. */
static PreparedList extract(PassContext *context, const Function *prepare, Function *part) {
    Arena *scratch = pass_scratch(context);
    Value **copies = NEW_ARRAY(scratch, Value *, program_value_limit(pass_program(context)));
    builder_append_to(pass_builder(context), function_body(part));
    FOR_EACH_OP (op, function_body(prepare))
        if (is_computable(op, copies)) copy_op(context, op, copies);

    PreparedList all = prepared_outputs(context, prepare), ready = {0};
    for (int i = 0; i < all.count; i++) {
        Value *copy = copies[value_id(all.items[i].value)];
        const Op *op = value_op(all.items[i].value);
        if (!copy)
            pass_missed(context, op,
                        "left for load time: it needs a bound param, a composite op or a kernel");
        else if (pass_may_rewrite(context, op, "evaluate"))
            VEC_PUSH(scratch, &ready, (Prepared){all.items[i].param, copy});
    }
    return ready;
}

static void compute(PassContext *context, Function *part, PreparedList outputs) {
    set_prepared_outputs(context, part, outputs);
    erase_unused_ops(context, part, NULL);
    Tensor *results = NEW_ARRAY(pass_scratch(context), Tensor, outputs.count);
    const Builder *b = pass_builder(context);
    if (!interpret_function(builder_arena(b), part, NULL, results, builder_diag(b))) return;
    for (int i = 0; i < outputs.count; i++)
        param_set(outputs.items[i].param, PARAM_CONSTANT, results[i].data);
}

static void evaluate(PassContext *context, Program *program) {
    const Function *prepare = program_find_function(program, "prepare");
    if (!prepare) {
        pass_missed(context, NULL, "there is no function prepare; hoist_invariants makes it");
        return;
    }
    Function *part = program_add_function(program, "prepare.now");
    PreparedList ready = extract(context, prepare, part);
    if (ready.count) compute(context, part, ready);
    program_remove_function(program, part);
    trim_prepare(context);
    program_remove_unused_params(program);
}

const Pass pass_evaluate_prepare = {
    .name = "evaluate_prepare",
    .help = "Turns the outputs of prepare that depend only on constants into constants",
    .run_on_program = evaluate,
};
