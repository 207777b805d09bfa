#include "passes/autodiff/variables.h"

#include <string.h>

#include "passes/autodiff/signature.h"

bool is_among(ValueList list, const Value *value) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i] == value) return true;
    return false;
}

const char *variable_name(Arena *arena, const Value *value) {
    const Op *op = value_op(value);
    if (!op) return input_label(arena, block_function(value_block(value)), value_index(value));
    return op_param(op) ? param_name(op_param(op)) : value_name(value);
}

/* ---- Params ---- */

/* What stands in `block` for a value of the function's body. */
static Value *seen_from(const Block *block, Value *value) {
    Op *owner = block_owner(block);
    if (!owner) return value;
    Value *outside = seen_from(op_parent(owner), value);
    int index = op_is(owner, "while") ? op_result_count(owner) : 0;
    while (index < op_operand_count(owner) && op_operand(owner, index) != outside) index++;
    if (index == op_operand_count(owner)) op_capture(owner, outside);
    return block_argument(block, index);
}

void replace_reads(const Function *function, const Param *param, Value *value) {
    FOR_EACH_NESTED_OP (op, function) {
        if (op_param(op) != param || !op_is(op, "param") || op == value_op(value)) continue;
        value_replace(op_result(op, 0), seen_from(op_parent(op), value));
        op_erase(op);
    }
}

/* An earlier call's read is kept, since its caller holds it. */
static Value *read_once(PassContext *context, const Function *function, const Param *param) {
    Op *op = block_first(function_body(function));
    while (op_is(op, "param") && op_param(op) != param) op = op_next(op);
    Builder *b = pass_builder(context);
    builder_insert_before(b, op);
    builder_set_origin(b, (Origin){0});
    Value *read = op_is(op, "param") ? op_result(op, 0) : ir_param(b, param);
    replace_reads(function, param, read);
    pass_changed(context);
    return read;
}

ValueList trainable_variables(PassContext *context, Function *function) {
    const Program *program = pass_program(context);
    ValueList found = {0};
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (param_kind(param) == PARAM_TRAINABLE)
            VEC_PUSH(pass_scratch(context), &found, read_once(context, function, param));
    }
    return found;
}

/* ---- Names ---- */

static bool is_called(const char *name, const char *wanted) {
    return name && !strcmp(name, wanted);
}

/* Of several with one name, the last is the variable as it ends up. */
static Value *find_result(const Function *function, const char *name) {
    for (const Op *op = block_last(function_body(function)); op; op = op_previous(op))
        for (int i = 0; i < op_result_count(op); i++)
            if (is_called(value_name(op_result(op, i)), name)) return op_result(op, i);
    return NULL;
}

static Value *find_variable(PassContext *context, const Function *function, const char *name) {
    int input = input_position(pass_scratch(context), function, name);
    if (input >= 0) return block_argument(function_body(function), input);
    const Param *param = program_find_param(pass_program(context), name);
    if (param) return read_once(context, function, param);
    Value *result = find_result(function, name);
    if (!result || !op_param(value_op(result))) return result;
    return read_once(context, function, op_param(value_op(result)));
}

ValueList named_variables(PassContext *context, Function *function, const char *option) {
    ValueList found = {0};
    for (const char *const *name = pass_option_list(context, option); *name; name++) {
        Value *value = find_variable(context, function, *name);
        if (!value)
            diag_error(builder_diag(pass_builder(context)),
                       "option '%s': no input, param or value outside nested blocks is called '%s'",
                       option, *name);
        else if (!is_among(found, value))
            VEC_PUSH(pass_scratch(context), &found, value);
    }
    return found;
}
