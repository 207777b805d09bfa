/* Moves the work that is the same in every run into `prepare`. */
#include "passes/simplify/prepare.h"

typedef struct Facts {
    bool stored;         /* a constant or a param, perhaps reshaped: reading it costs nothing */
    bool exported;       /* computed in `prepare` and read by the run */
    bool needed;         /* computed in `prepare` */
    const Param *source; /* the largest param that it is made from */
} Facts;

static bool is_invariant(const Op *op) {
    return op_result_count(op) > 0 && value_is_invariant(op_result(op, 0));
}

static const Param *larger(const Param *a, const Param *b) {
    if (!a || !b) return a ? a : b;
    return tensor_count(param_tensor(b)) > tensor_count(param_tensor(a)) ? b : a;
}

static void trace_sources(const Block *body, Facts *facts) {
    FOR_EACH_OP (op, body) {
        if (!is_invariant(op)) continue;
        Facts found = {.stored = op_is(op, "constant") || op_is(op, "param"),
                       .source = op_is(op, "param") ? op_param(op) : NULL};
        if (op_is(op, "reshape")) found.stored = facts[value_id(op_operand(op, 0))].stored;
        for (int i = 0; i < op_operand_count(op); i++)
            found.source = larger(found.source, facts[value_id(op_operand(op, i))].source);
        for (int i = 0; i < op_result_count(op); i++) facts[value_id(op_result(op, i))] = found;
    }
}

static bool is_needed(const Op *op, const Facts *facts) {
    for (int i = 0; i < op_result_count(op); i++)
        if (facts[value_id(op_result(op, i))].needed) return true;
    return false;
}

/* Returns false if there is nothing to move. */
static bool choose_values(PassContext *context, const Block *body, Facts *facts) {
    bool any = false;
    for (const Op *op = block_last(body); op; op = op_previous(op)) {
        for (int i = 0; i < op_operand_count(op); i++) {
            const Value *operand = op_operand(op, i);
            Facts *of = &facts[value_id(operand)];
            if (!of->exported && !is_invariant(op) && value_is_invariant(operand) && !of->stored)
                of->exported = pass_may_rewrite(context, value_op(operand), "hoist");
            of->needed |= of->exported || (is_invariant(op) && is_needed(op, facts));
            any |= of->exported;
        }
    }
    return any;
}

static Param *add_prepared_param(PassContext *context, const Value *value, const Param *source) {
    const char *name = source ? param_name(source) : op_origin(value_op(value)).variable;
    Tensor tensor = {value_dtype(value), {.count = value_rank(value)}, NULL};
    for (int axis = 0; axis < value_rank(value); axis++)
        tensor.shape.at[axis] = value_dim(value, axis).constant;
    name = name ? arena_printf(pass_scratch(context), "%s.prepared", name) : "prepared";
    return program_add_param(pass_program(context), name, PARAM_PREPARED, tensor);
}

/* Returns the copies by value id. A param that `prepare` already makes is taken from there. */
static Value **copy_needed_ops(PassContext *context, const Function *entry, const Facts *facts,
                               Function *prepare, PreparedList outputs) {
    Program *program = pass_program(context);
    Value **copies = NEW_ARRAY(pass_scratch(context), Value *, program_value_limit(program));
    Value **made = NEW_ARRAY(pass_scratch(context), Value *, program_param_count(program));
    for (int i = 0; i < outputs.count; i++)
        made[param_index(outputs.items[i].param)] = outputs.items[i].value;

    Op *end = block_last(function_body(prepare));
    if (end)
        builder_insert_before(pass_builder(context), end);
    else
        builder_append_to(pass_builder(context), function_body(prepare));
    FOR_EACH_NESTED_OP (op, entry) {
        if (!is_needed(op, facts)) continue;
        Value *existing = op_is(op, "param") ? made[param_index(op_param(op))] : NULL;
        if (existing)
            copies[value_id(op_result(op, 0))] = existing;
        else
            copy_op(context, op, copies);
    }
    return copies;
}

static void hoist_from(PassContext *context, const Function *entry) {
    Program *program = pass_program(context);
    Facts *facts = NEW_ARRAY(pass_scratch(context), Facts, program_value_limit(program));
    bool any = false;
    FOR_EACH_BLOCK (block, entry) {
        trace_sources(block, facts);
        any |= choose_values(context, block, facts);
    }
    if (!any) return;

    Function *prepare = program_find_function(program, "prepare");
    PreparedList outputs = prepared_outputs(context, prepare);
    if (!prepare) prepare = program_add_function(program, "prepare");
    Value **copies = copy_needed_ops(context, entry, facts, prepare, outputs);

    Builder *b = pass_builder(context);
    FOR_EACH_NESTED_OP (op, entry) {
        for (int i = 0; i < op_result_count(op); i++) {
            Value *value = op_result(op, i);
            if (!facts[value_id(value)].exported) continue;
            Param *param = add_prepared_param(context, value, facts[value_id(value)].source);
            VEC_PUSH(pass_scratch(context), &outputs, (Prepared){param, copies[value_id(value)]});
            builder_insert_before(b, op);
            value_replace(value, ir_param(b, param));
        }
    }
    set_prepared_outputs(context, prepare, outputs);
    erase_unused_ops(context, entry, NULL);
    trim_prepare(context);
    program_remove_unused_params(program);
}

static void hoist(PassContext *context, Program *program) {
    VEC(const Function *) entries = {0}; /* `prepare` may come and go among them */
    for (int i = 0; i < program_function_count(program); i++)
        if (function_is_entry_point(program_function(program, i)))
            VEC_PUSH(pass_scratch(context), &entries, program_function(program, i));
    for (int i = 0; i < entries.count; i++) hoist_from(context, entries.items[i]);
}

const Pass pass_hoist_invariants = {
    .name = "hoist_invariants",
    .help = "Moves the work that is the same in every run into the function prepare",
    .run_on_program = hoist,
};
