/* Chooses the weights to train. The others are frozen, so that a checkpoint holds them all. */
#include <string.h>

#include "passes/training/step.h"

typedef enum Role {
    ROLE_WEIGHT,
    ROLE_STATISTIC, /* measured, not learned */
    ROLE_LITERAL,   /* part of the program, and a param only because it is large */
} Role;

/* `ir_constant` names a literal after the variable that it stands for. No op writes a weight. */
static bool reads_literal(const Op *op) {
    const char *name = param_name(op_param(op)), *variable = op_origin(op).variable;
    if (!variable || strncmp(name, variable, strlen(variable)) != 0) return false;
    const char *suffix = name + strlen(variable);
    return !*suffix || (*suffix == '.' && !suffix[1 + strspn(suffix + 1, "0123456789")]);
}

static bool is_statistic(const Op *op, int operand) {
    if (op_is(op, "batch_norm")) return operand >= 3;
    return (op_is(op, "quantize") || op_is(op, "dequantize")) && operand == 1;
}

/* The param of which `value` is only another view or element type; else NULL. */
static const Param *underlying_param(const Value *value) {
    const Op *op = value_op(value);
    while (op && (op_class(op) == CLASS_VIEW || op_is(op, "cast")))
        op = value_op(op_operand(op, 0));
    return op_param(op);
}

static bool is_stored(const Program *program, const Param *param) {
    for (int i = 0; i < program_function_count(program); i++)
        if (find_store(program_function(program, i), param)) return true;
    return false;
}

static void find_roles(const Function *function, Role *roles) {
    FOR_EACH_NESTED_OP (op, function) {
        if (op_is(op, "param") && reads_literal(op))
            roles[param_index(op_param(op))] = ROLE_LITERAL;
        for (int i = 0; i < op_operand_count(op); i++) {
            const Param *param = is_statistic(op, i) ? underlying_param(op_operand(op, i)) : NULL;
            if (param && roles[param_index(param)] == ROLE_WEIGHT)
                roles[param_index(param)] = ROLE_STATISTIC;
        }
    }
}

static bool holds_weights(const Param *param) {
    return param_tensor(param)->data && param_kind(param) != PARAM_STATE;
}

/* A program that says what is trainable, or frozen, is taken at its word. */
static void choose_by_default(const Program *program, const char *const *names, bool *is_chosen) {
    bool says = false;
    for (int i = 0; i < program_param_count(program); i++)
        says |= param_kind(program_param(program, i)) == PARAM_TRAINABLE;
    for (int i = 0; i < program_param_count(program); i++) {
        ParamKind kind = param_kind(program_param(program, i));
        is_chosen[i] = says ? kind == PARAM_TRAINABLE : names[i] && kind != PARAM_FROZEN;
    }
}

static void choose_trainable(PassContext *context, Program *program) {
    Arena *scratch = pass_scratch(context);
    int count = program_param_count(program);
    Role *roles = NEW_ARRAY(scratch, Role, count);
    for (int i = 0; i < program_function_count(program); i++)
        find_roles(program_function(program, i), roles);

    const char **names = NEW_ARRAY(scratch, const char *, count);
    for (int i = 0; i < count; i++) {
        const Param *param = program_param(program, i);
        if (roles[i] == ROLE_WEIGHT && holds_weights(param) &&
            dtype_is_float(param_tensor(param)->dtype))
            names[i] = param_name(param);
    }
    bool *is_chosen = NEW_ARRAY(scratch, bool, count);
    if (!*pass_option_list(context, "glob")) {
        choose_by_default(program, names, is_chosen);
    } else if (!match_globs(context, "weights that can be trained", names, count, is_chosen)) {
        return;
    }

    for (int i = 0; i < count; i++) {
        Param *param = program_param(program, i);
        if (roles[i] == ROLE_LITERAL || !holds_weights(param)) continue;
        if (!is_chosen[i] && param_is_mutable(param) && is_stored(program, param)) {
            ir_error(pass_builder(context), "'%s' cannot be frozen: the program itself updates it",
                     param_name(param));
            return;
        }
        param_set(param, is_chosen[i] ? PARAM_TRAINABLE : PARAM_FROZEN, param_tensor(param)->data);
        pass_count(context, is_chosen[i] ? "params trainable" : "params frozen", 1);
    }
    program_refresh_facts(program);
    pass_changed(context);
}

const Pass pass_trainable = {
    .name = "trainable",
    .help = "Makes weights trainable, and freezes the rest",
    .options =
        (const PassOption[]){
            {"glob", OPTION_STRING, "", "globs of their names, apart by commas; empty for all"},
            {0},
        },
    .run_on_program = choose_trainable,
};
