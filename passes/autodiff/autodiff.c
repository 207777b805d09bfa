/* Appends gradients to the outputs of the entry function. */
#include "passes/autodiff/signature.h"
#include "passes/autodiff/variables.h"

typedef struct Seeded {
    ValueList outputs, seeds;
} Seeded;

static void seed_output(PassContext *context, const Function *function, int index, Seeded *all) {
    Arena *scratch = pass_scratch(context);
    Value *output = op_operand(block_last(function_body(function)), index);
    VEC_PUSH(scratch, &all->outputs, output);
    if (!pass_option(context, "seeds")) {
        Builder *b = pass_builder(context);
        Value *ones = pass_option(context, "marks") ? ir_full(b, value_type(output), 1) : NULL;
        const char *label = output_label(scratch, function, index);
        VEC_PUSH(scratch, &all->seeds, ones ? ir_gradient_of(b, ones, label) : NULL);
        return;
    }
    const char *name = gradient_name(scratch, output_label(scratch, function, index));
    while (input_position(scratch, function, name) >= 0) name = gradient_name(scratch, name);
    VEC_PUSH(scratch, &all->seeds, append_input(pass_builder(context), value_type(output), name));
}

static Seeded choose_outputs(PassContext *context, const Function *function) {
    Seeded chosen = {0};
    const char *const *name = pass_option_list(context, "outputs");
    if (!*name) seed_output(context, function, 0, &chosen);
    for (; *name; name++) {
        int index = output_position(pass_scratch(context), function, *name);
        if (index >= 0)
            seed_output(context, function, index, &chosen);
        else
            ir_error(pass_builder(context), "option 'outputs': no output is called '%s'", *name);
    }
    return chosen;
}

/* A name that is taken, as by a first derivative, gets the suffix again. */
static Outputs name_gradients(PassContext *context, const Function *function, ValueList inputs,
                              Values gradients) {
    Arena *scratch = pass_scratch(context);
    Outputs named = {0};
    for (int i = 0; i < inputs.count; i++) {
        const char *name = variable_name(scratch, inputs.items[i]);
        if (!gradients.at[i]) {
            pass_missed(context, NULL, "'%s' gets no gradient: no output depends on it", name);
            continue;
        }
        Value *gradient = gradients.at[i];
        if (pass_option(context, "marks") && op_param(value_op(inputs.items[i])))
            gradient = ir_gradient_of(pass_builder(context), gradient, name);
        do name = gradient_name(scratch, name);
        while (output_position(scratch, function, name) >= 0);
        VEC_PUSH(scratch, &named, (Output){name, gradient});
    }
    return named;
}

static void differentiate(PassContext *context, Program *program) {
    Builder *b = pass_builder(context);
    Function *function = program_entry(program);
    if (!function || op_operand_count(block_last(function_body(function))) == 0) {
        ir_error(b, "the program has no output to differentiate");
        return;
    }
    bool by_default = !*pass_option_list(context, "inputs");
    ValueList inputs = by_default ? trainable_variables(context, function)
                                  : named_variables(context, function, "inputs");
    ValueList stopped = named_variables(context, function, "no_grad");
    if (by_default && inputs.count == 0)
        ir_error(b, "no param is trainable, and the option 'inputs' names nothing");

    builder_insert_before(b, block_last(function_body(function)));
    builder_set_origin(b, (Origin){0});
    Seeded seeded = choose_outputs(context, function);
    if (!diag_ok(builder_diag(b))) return;
    GradOptions options = {as_values(seeded.seeds), as_values(stopped),
                           .allow_unused = by_default || pass_option(context, "allow_unused"),
                           .ignore_custom_rules = !pass_option(context, "custom_vjp")};
    Values gradients = ir_grad(b, as_values(seeded.outputs), as_values(inputs), &options);
    if (!diag_ok(builder_diag(b))) return;
    append_outputs(context, function, name_gradients(context, function, inputs, gradients));
}

const Pass pass_autodiff = {
    .name = "autodiff",
    .help = "Appends gradients to the outputs, each named NAME@GRAD",
    .options =
        (const PassOption[]){
            {"outputs", OPTION_STRING, "", "the outputs to differentiate; by default the first"},
            {"inputs", OPTION_STRING, "", "what gets a gradient; by default the trainable params"},
            {"no_grad", OPTION_STRING, "", "the values through which no gradient flows"},
            {"allow_unused", OPTION_BOOL, "false", "leaves out an input that no output depends on"},
            {"seeds", OPTION_BOOL, "false", "takes the outputs' gradients as inputs, not as ones"},
            {"custom_vjp", OPTION_BOOL, "true", "false differentiates composites as decomposed"},
            {"marks", OPTION_BOOL, "false", "marks the seed and the gradients for data_parallel"},
            {0}},
    .run_on_program = differentiate,
};
