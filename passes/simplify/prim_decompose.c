#include "passes/pass.h"

static const OpDef *op_called(const PassContext *context, const char *name) {
    const OpSet *ops = program_ops(pass_program(context));
    return op_set_find(ops, op_set_inner_name(ops, name));
}

static bool is_listed(const PassContext *context, const char *const *names, const Op *op) {
    while (*names && op_called(context, *names) != op_def(op)) names++;
    return *names != NULL;
}

/* Terminates: a composite decomposes only into ops simpler than itself. */
static bool decompose(PassContext *context, Builder *b, Op *op, Value **results) {
    if (!op_def(op)->decompose || is_listed(context, pass_option_list(context, "blacklist"), op))
        return false;
    const char *const *whitelist = pass_option_list(context, "whitelist");
    if (*whitelist && !is_listed(context, whitelist, op)) return false;
    op_def(op)->decompose(b, op, results);
    return true;
}

static bool names_ops(PassContext *context, const char *option) {
    for (const char *const *name = pass_option_list(context, option); *name; name++)
        if (!op_called(context, *name))
            return diag_error(builder_diag(pass_builder(context)), "option '%s': unknown op '%s'",
                              option, *name);
    return true;
}

static void decompose_program(PassContext *context, Program *program) {
    static const Rule rules[] = {{"decompose", .rewrite_all = decompose}, {0}};
    if (!names_ops(context, "whitelist") || !names_ops(context, "blacklist")) return;
    for (int i = 0; i < program_function_count(program); i++)
        pass_apply_rules(context, program_function(program, i), rules);
}

const Pass pass_prim_decompose = {
    .name = "prim_decompose",
    .help = "Replaces composite ops by primitives",
    .options =
        (const PassOption[]){
            {"whitelist", OPTION_STRING, "", "the only ops to decompose; by default all"},
            {"blacklist", OPTION_STRING, "", "ops that stay whole, even if in the whitelist"},
            {0}},
    .run_on_program = decompose_program,
};
