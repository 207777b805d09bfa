#include "passes/simplify/prepare.h"

PreparedList prepared_outputs(PassContext *context, const Function *prepare) {
    PreparedList outputs = {0};
    const Op *end = prepare ? block_last(function_body(prepare)) : NULL;
    for (int i = 0; end && i < op_operand_count(end); i++) {
        const char *name = function_output_name(prepare, i);
        Param *param = name ? program_find_param(pass_program(context), name) : NULL;
        if (param && param_kind(param) == PARAM_PREPARED)
            VEC_PUSH(pass_scratch(context), &outputs, (Prepared){param, op_operand(end, i)});
    }
    return outputs;
}

void set_prepared_outputs(PassContext *context, Function *prepare, PreparedList outputs) {
    Block *body = function_body(prepare);
    if (op_is(block_last(body), "return")) op_erase(block_last(body));
    Value **values = NEW_ARRAY(pass_scratch(context), Value *, outputs.count);
    for (int i = 0; i < outputs.count; i++) {
        values[i] = outputs.items[i].value;
        function_set_output_name(prepare, i, param_name(outputs.items[i].param));
    }
    Builder *b = pass_builder(context);
    builder_append_to(b, body);
    builder_set_origin(b, (Origin){0});
    ir_return(b, (Values){values, outputs.count});
    pass_changed(context);
}

void trim_prepare(PassContext *context) {
    Program *program = pass_program(context);
    Function *prepare = program_find_function(program, "prepare");
    if (!prepare) return;
    bool *read = NEW_ARRAY(pass_scratch(context), bool, program_param_count(program));
    for (int i = 0; i < program_function_count(program); i++)
        function_mark_read_params(program_function(program, i), read);

    PreparedList outputs = prepared_outputs(context, prepare), kept = {0};
    for (int i = 0; i < outputs.count; i++) {
        Prepared output = outputs.items[i];
        if (read[param_index(output.param)])
            VEC_PUSH(pass_scratch(context), &kept, output);
        else
            param_set(output.param, PARAM_CONSTANT, NULL);
    }
    if (kept.count < op_operand_count(block_last(function_body(prepare)))) {
        set_prepared_outputs(context, prepare, kept);
        erase_unused_ops(context, prepare, NULL);
    }
    if (kept.count == 0) program_remove_function(program, prepare);
}

void erase_unused_ops(PassContext *context, const Function *function, const char *rule) {
    FOR_EACH_BLOCK (block, function) {
        for (Op *op = op_previous(block_last(block)), *previous; op; op = previous) {
            previous = op_previous(op);
            if (op_is_used(op) || (rule && !pass_may_rewrite(context, op, rule))) continue;
            op_erase(op);
            pass_changed(context);
        }
    }
}

void copy_op(PassContext *context, const Op *op, Value **copies) {
    int count = op_operand_count(op);
    Value **operands = NEW_ARRAY(pass_scratch(context), Value *, count);
    for (int i = 0; i < count; i++) operands[i] = copies[value_id(op_operand(op, i))];
    Builder *b = pass_builder(context);
    builder_set_origin(b, op_origin(op));
    const Op *copy = ir_clone(b, op, (Values){operands, count}, NO_ATTRS);
    for (int i = 0; i < op_result_count(op); i++) {
        const Value *result = op_result(op, i);
        copies[value_id(result)] = ir_result(b, copy, i);
        value_set_name(copies[value_id(result)], value_name(result));
    }
}
