#include "passes/memory/ties.h"

typedef struct Tying {
    PassContext *context;
    bool is_trial, explains;
    const Liveness *liveness;
    Map *skipped; /* by name */
} Tying;

static const char *const is_listed = "mem_opt_skip_vars keeps them apart";

static bool is_skipped_name(const Tying *t, const char *name) {
    return name && map_get(t->skipped, name);
}

/* By its own name, or by that of the source's variable. */
static bool is_skipped(const Tying *t, const Value *value) {
    const Op *op = value_op(value);
    if (op_is(op, "fused")) op = value_op(op_operand(block_last(op_body(op)), value_index(value)));
    return is_skipped_name(t, value_name(value)) ||
           (op && is_skipped_name(t, op_origin(op).variable));
}

static bool may_rewrite(const Tying *t, const Op *op, const char *rule) {
    return t->is_trial || pass_may_rewrite(t->context, op, rule);
}

/* ---- State ---- */

static void untie(Value *value) {
    if (value_tie(value) != NOT_TIED) value_set_tie(value, NOT_TIED);
}

static void withdraw(Op *store) {
    untie(value_under_alias(op_operand(store, 0)));
    untie(op_operand(store, 0));
    op_remove_annotation(store, "in_place");
}

/* Annotates it, and takes that back if there is an obstacle. */
static const char *propose(const Tying *t, Op *store) {
    op_annotate(store, attr_bool("in_place", true));
    Value *written = value_under_alias(op_operand(store, 0));
    const Op *writer = value_op(written);
    for (int i = 0; op_is(writer, "fused") && i < op_operand_count(writer); i++) {
        const Op *source = value_op_if(op_operand(writer, i), "param");
        if (source && op_param(source) == op_param(store)) value_set_tie(written, i);
    }
    const char *obstacle = in_place_obstacle(t->liveness, store);
    if (obstacle) withdraw(store);
    return obstacle;
}

/* Where a reshape comes last, the kernel before it is asked first, so that nothing is copied. */
static const char *update_in_place(const Tying *t, Op *store) {
    Value *value = op_operand(store, 0);
    if (is_skipped_name(t, param_name(op_param(store))) || is_skipped(t, value)) return is_listed;
    if (value_state(value)) return "its new value is other state too";
    if (kernel_only_reshapes(value_op(value))) {
        value_set_tie(value, 0);
        const Value *under = value_under_alias(value);
        if (under != value && !is_skipped(t, under) && !propose(t, store)) return NULL;
        untie(value);
    }
    return propose(t, store);
}

static void tie_store(const Tying *t, Op *store) {
    const char *obstacle = update_in_place(t, store);
    if (!obstacle && !may_rewrite(t, store, "update in place")) withdraw(store);
    if (obstacle && t->explains)
        pass_missed(t->context, store, "'%s' is copied after the call: %s",
                    param_name(op_param(store)), obstacle);
}

/* ---- The workspace ---- */

static const char *obstacle_to(const Tying *t, const Value *result, int operand) {
    const char *obstacle = tie_obstacle(t->liveness, result, operand);
    if (obstacle) return obstacle;
    bool skipped = is_skipped(t, result) || is_skipped(t, op_operand(value_op(result), operand));
    return skipped ? is_listed : NULL;
}

static void tie_result(const Tying *t, Value *result) {
    const Op *op = value_op(result);
    for (int i = 0; i < op_operand_count(op); i++) {
        if (obstacle_to(t, result, i)) continue;
        if (may_rewrite(t, op, "overwrite")) value_set_tie(result, i);
        return;
    }
    for (int i = 0; t->explains && i < op_operand_count(op); i++)
        if (!value_op_if(op_operand(op, i), "param"))
            pass_missed(t->context, op, "result %d does not overwrite operand %d: %s",
                        value_index(result), i, obstacle_to(t, result, i));
}

void tie_values(PassContext *context, Function *function, bool is_trial) {
    Arena *arena = arena_create();
    Tying t = {context, is_trial, !is_trial && pass_wants_remarks(context),
               function_liveness(arena, pass_builder(context), function), map_create(arena)};
    for (const char *const *name = pass_option_list(context, "mem_opt_skip_vars"); *name; name++)
        map_put(t.skipped, *name, context);
    FOR_EACH_OP (op, function_body(function))
        if (op_is(op, "store")) tie_store(&t, op);
    FOR_EACH_NESTED_OP (op, function)
        for (int i = 0; op_can_be_tied(op) && i < op_result_count(op); i++)
            if (!value_state(op_result(op, i))) tie_result(&t, op_result(op, i));
    arena_destroy(arena);
}
