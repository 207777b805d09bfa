#include "passes/training/step.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_NAMES_SHOWN = 6 };

void build_at_end(Builder *b, const Function *function, const char *what) {
    builder_insert_before(b, block_last(function_body(function)));
    builder_set_origin(b, (Origin){what});
}

/* ---- Outputs ---- */

Outputs function_outputs(Arena *arena, const Function *function) {
    const Op *end = block_last(function_body(function));
    Outputs outputs = {0};
    for (int i = 0; i < op_operand_count(end); i++)
        VEC_PUSH(arena, &outputs, (Output){function_output_name(function, i), op_operand(end, i)});
    return outputs;
}

void replace_outputs(PassContext *context, Function *function, Outputs outputs) {
    if (!diag_ok(builder_diag(pass_builder(context)))) return;
    Op *end = block_last(function_body(function));
    for (int i = 0; i < op_operand_count(end); i++) function_set_output_name(function, i, NULL);
    op_erase(end);
    append_outputs(context, function, outputs);
}

Param *param_of_gradient(PassContext *context, Output output) {
    const char *suffix = output.name ? strrchr(output.name, '@') : NULL;
    if (!suffix || strcmp(suffix, "@GRAD") != 0) return NULL;
    const char *name =
        arena_strndup(pass_scratch(context), output.name, (size_t)(suffix - output.name));
    Param *param = program_find_param(pass_program(context), name);
    return param && param_kind(param) == PARAM_TRAINABLE ? param : NULL;
}

/* ---- The two functions ---- */

static void keep_only_results(PassContext *context, Function *evaluate) {
    Outputs all = function_outputs(pass_scratch(context), evaluate), kept = {0};
    for (int i = 0; i < all.count; i++)
        if (!param_of_gradient(context, all.items[i]))
            VEC_PUSH(pass_scratch(context), &kept, all.items[i]);
    replace_outputs(context, evaluate, kept);
    FOR_EACH_OP (op, function_body(evaluate))
        if (op_is(op, "store")) op_erase(op);
}

Function *find_or_make_step(PassContext *context) {
    Program *program = pass_program(context);
    Builder *b = pass_builder(context);
    Function *step = program_find_function(program, "step"), *entry = program_entry(program);
    if (step) return step;
    if (!entry || program_find_function(program, "evaluate")) {
        ir_error(b, "expected a function @step, or one such as @run to make it of");
        return NULL;
    }
    step = function_clone(b, entry, "step");
    Function *evaluate = function_clone(b, entry, "evaluate");
    program_remove_function(program, entry);
    if (!diag_ok(builder_diag(b))) return NULL;
    keep_only_results(context, evaluate);
    return step;
}

/* ---- State ---- */

Param *add_state(Builder *b, const char *name, DType dtype, Ints shape, double value) {
    Tensor tensor = {dtype, shape};
    tensor.data = arena_alloc(builder_arena(b), tensor_bytes(&tensor));
    for (int64_t i = 0; value != 0 && i < tensor_count(&tensor); i++)
        tensor_set_float(&tensor, i, value);
    return program_add_param(builder_program(b), name, PARAM_STATE, tensor);
}

Op *find_store(const Function *function, const Param *param) {
    FOR_EACH_OP (op, function_body(function))
        if (op_is(op, "store") && op_param(op) == param) return op;
    return NULL;
}

Param *random_state(PassContext *context, Function *step) {
    Builder *b = pass_builder(context);
    Param *state = program_find_param(pass_program(context), RANDOM_STATE);
    if (!state) state = add_state(b, RANDOM_STATE, I64, INTS(2), 0);
    if (find_store(step, state)) return state;
    build_at_end(b, step, RANDOM_STATE);
    Value *key = ir_param(b, state);
    Value *one_step = ir_constant(b, (Tensor){I64, INTS(2), (int64_t[]){0, 1}});
    ir_store(b, state, ir_add(b, key, one_step));
    pass_changed(context);
    return state;
}

/* ---- Globs ---- */

static const char *some_names(Arena *arena, const char *const *names, int count) {
    Text text = text_create(arena);
    int shown = 0;
    for (int i = 0; i < count && shown <= MOST_NAMES_SHOWN; i++) {
        if (!names[i]) continue;
        if (shown++) text_puts(&text, ", ");
        text_puts(&text, shown > MOST_NAMES_SHOWN ? "..." : names[i]);
    }
    return shown ? text.data : "there are none";
}

bool match_globs(PassContext *context, const char *what, const char *const *names, int count,
                 bool *is_chosen) {
    Arena *arena = pass_scratch(context);
    Diag *diag = builder_diag(pass_builder(context));
    for (const char *const *glob = pass_option_list(context, "glob"); *glob; glob++) {
        bool matches_any = false;
        for (int i = 0; i < count; i++)
            if (names[i] && fnmatch(*glob, names[i], 0) == 0) is_chosen[i] = matches_any = true;
        if (!matches_any)
            diag_error(diag, "'%s' matches none of the %s (%s)", *glob, what,
                       some_names(arena, names, count));
    }
    return diag_ok(diag);
}
