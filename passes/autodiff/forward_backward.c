/* Turns the entry function into `forward` and `backward`, for a host that has its own loss. */
#include <string.h>

#include "passes/autodiff/split.h"

/* The cut cannot go through a block. */
static bool inline_body(PassContext *context, Builder *b, Op *op, Value **results) {
    (void)context;
    op_def(op)->decompose(b, op, results);
    return true;
}

static Function *make_forward(PassContext *context, Program *program) {
    static const Rule rules[] = {{"inline", "run_program", .rewrite_all = inline_body}, {0}};
    Builder *b = pass_builder(context);
    Function *entry = program_entry(program);
    if (!entry || program_find_function(program, "forward") ||
        program_find_function(program, "backward")) {
        ir_error(b, "expected an entry point, and neither 'forward' nor 'backward'");
        return NULL;
    }
    Function *forward = function_clone(b, entry, "forward");
    program_remove_function(program, entry);
    pass_changed(context);
    if (diag_ok(builder_diag(b))) pass_apply_rules(context, forward, rules);
    return diag_ok(builder_diag(b)) ? forward : NULL;
}

/* The params stay in the program, so that a state offers the host their first values. */
static void take_params_as_inputs(PassContext *context, Function *forward) {
    const Program *program = pass_program(context);
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (param_kind(param) != PARAM_TRAINABLE) continue;
        Type type = tensor_type(param_tensor(param));
        replace_reads(forward, param,
                      block_add_argument(function_body(forward), type, param_name(param)));
    }
    FOR_EACH_OP (op, function_body(forward))
        if (op_is(op, "store") && param_kind(op_param(op)) == PARAM_TRAINABLE)
            ir_error(pass_builder(context), "the program updates '%s' itself",
                     param_name(op_param(op)));
}

static void check_name(PassContext *context, const char *name, bool is_repeated) {
    if (is_repeated)
        ir_error(pass_builder(context), "two inputs or params are called '%s'", name);
    else if (!strncmp(name, SAVED_PREFIX, strlen(SAVED_PREFIX)))
        ir_error(pass_builder(context), "the name '%s' is kept for saved values", name);
}

/* Backward asks for them by name. */
static void name_inputs_and_outputs(PassContext *context, Function *forward) {
    Arena *scratch = pass_scratch(context);
    const Block *body = function_body(forward);
    for (int i = 0; i < block_argument_count(body); i++) {
        const char *name = input_label(scratch, forward, i);
        check_name(context, name, input_position(scratch, forward, name) != i);
        value_set_name(block_argument(body, i), name);
    }
    for (int i = 0; i < op_operand_count(block_last(body)); i++) {
        check_name(context, output_label(scratch, forward, i), false);
        function_set_output_name(forward, i, output_label(scratch, forward, i));
    }
}

static ValueList float_inputs(PassContext *context, const Block *body, ValueList stopped) {
    ValueList inputs = {0};
    for (int i = 0; i < block_argument_count(body); i++) {
        Value *input = block_argument(body, i);
        if (dtype_is_float(value_dtype(input)) && !is_among(stopped, input))
            VEC_PUSH(pass_scratch(context), &inputs, input);
    }
    return inputs;
}

/* Gives the outputs that are floats, and the cut a seed for each. */
static ValueList seed_outputs(Arena *scratch, Cut *cut) {
    Block *body = function_body(cut->forward);
    const Op *end = block_last(body);
    ValueList outputs = {0};
    for (int i = 0; i < op_operand_count(end); i++) {
        Value *output = op_operand(end, i);
        if (!dtype_is_float(value_dtype(output))) continue;
        const char *name = gradient_name(scratch, function_output_name(cut->forward, i));
        VEC_PUSH(scratch, &outputs, output);
        VEC_PUSH(scratch, &cut->seeds, block_add_argument(body, value_type(output), name));
    }
    return outputs;
}

static void add_backward(PassContext *context, Function *forward) {
    Arena *scratch = pass_scratch(context);
    Builder *b = pass_builder(context);
    const Block *body = function_body(forward);
    ValueList stopped = named_variables(context, forward, "no_grad");
    ValueList inputs = *pass_option_list(context, "inputs")
                           ? named_variables(context, forward, "inputs")
                           : float_inputs(context, body, stopped);
    Cut cut = {forward, op_previous(block_last(body))};
    ValueList outputs = seed_outputs(scratch, &cut);
    builder_insert_before(b, block_last(body));
    if (inputs.count == 0 || outputs.count == 0)
        ir_error(b, "expected floats among the inputs and among the outputs");
    if (!diag_ok(builder_diag(b))) return;
    GradOptions options = {as_values(cut.seeds), as_values(stopped), .allow_unused = true,
                           .ignore_custom_rules = !pass_option(context, "custom_vjp")};
    Values gradients = ir_grad(b, as_values(outputs), as_values(inputs), &options);
    if (!diag_ok(builder_diag(b))) return;
    for (int i = 0; i < inputs.count; i++) {
        const Value *input = inputs.items[i];
        Value *gradient = gradients.at[i] ? gradients.at[i] : ir_full(b, value_type(input), 0);
        VEC_PUSH(scratch, &cut.gradients,
                 (Output){gradient_name(scratch, variable_name(scratch, input)), gradient});
    }
    split_off_backward(context, &cut);
}

static void make_entry_points(PassContext *context, Program *program) {
    Function *forward = make_forward(context, program);
    if (!forward) return;
    take_params_as_inputs(context, forward);
    name_inputs_and_outputs(context, forward);
    if (diag_ok(builder_diag(pass_builder(context))) && !pass_option(context, "is_test"))
        add_backward(context, forward);
}

const Pass pass_forward_backward = {
    .name = "forward_backward",
    .help = "Makes the entry points forward and backward, with the trainable params as inputs",
    .options =
        (const PassOption[]){
            {"inputs", OPTION_STRING, "", "what gets a gradient; by default every float input"},
            {"no_grad", OPTION_STRING, "", "the values through which no gradient flows"},
            {"is_test", OPTION_BOOL, "false", "makes only forward, which saves nothing"},
            {"custom_vjp", OPTION_BOOL, "true", "false differentiates composites as decomposed"},
            {0}},
    .run_on_program = make_entry_points,
};
