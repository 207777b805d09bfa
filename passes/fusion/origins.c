#include "passes/fusion/origins.h"

#include <string.h>

#define GRADIENT "_grad"

static bool same_text(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

static bool names_gradient(const char *name, const char *forward) {
    return name && forward && !strncmp(name, forward, strlen(forward)) &&
           !strcmp(name + strlen(forward), GRADIENT);
}

bool same_origin(const Op *a, const Op *b) {
    return same_text(op_origin(a).op, op_origin(b).op) &&
           same_text(op_origin(a).variable, op_origin(b).variable);
}

bool same_origin_or_gradient(const Op *a, const Op *b) {
    const char *first = op_origin(a).op, *second = op_origin(b).op;
    return same_text(op_origin(a).variable, op_origin(b).variable) &&
           (same_text(first, second) || names_gradient(first, second) ||
            names_gradient(second, first));
}

bool is_from_gradient(const Op *op) {
    const char *suffix = op_origin(op).op ? strrchr(op_origin(op).op, '_') : NULL;
    return same_text(suffix, GRADIENT);
}

Origin origin_of_gradient(Arena *arena, Origin forward) {
    if (forward.op) forward.op = arena_printf(arena, "%s" GRADIENT, forward.op);
    return forward;
}

static bool differentiates(const Op *op, const Op *forward) {
    return forward && op_origin(forward).op &&
           (names_gradient(op_name(op), op_name(forward)) ||
            (op_is(op, "batch_norm_grad") && op_is(forward, "batch_norm_train")) ||
            (op_is(op, "conv_filter_grad") && op_is(forward, "conv")));
}

/* A gradient op's first operand is the forward op's result, or its first operand. */
static const Op *forward_op(const Op *op) {
    const Value *saved = op_operand(op, 0);
    if (!saved || !strstr(op_name(op), GRADIENT)) return NULL;
    if (differentiates(op, value_op(saved))) return value_op(saved);
    FOR_EACH_USE (use, saved)
        if (use_index(use) == 0 && differentiates(op, use_op(use))) return use_op(use);
    return NULL;
}

static Origin own_origin(Arena *arena, const Op *op) {
    const Op *forward = forward_op(op);
    if (forward) return origin_of_gradient(arena, op_origin(forward));
    const char *name = value_name(op_result(op, 0));
    return (Origin){op_name(op), name ? name : arena_printf(arena, "#%d", op_id(op))};
}

void name_origins(PassContext *context, Function *function) {
    FOR_EACH_NESTED_OP (op, function) {
        if (op_origin(op).op || op_origin(op).variable || op_class(op) == CLASS_STRUCTURE ||
            op_class(op) == CLASS_SOURCE || !op_result_count(op))
            continue;
        op_set_origin(op, own_origin(program_arena(pass_program(context)), op));
    }
}

const Pass pass_name_origins = {
    .name = "name_origins",
    .help = "Makes each op that has no origin a source op of its own",
    .run_on_function = name_origins,
};
