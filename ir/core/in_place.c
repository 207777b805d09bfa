/* The annotations `tied` and `in_place`, and their proof against liveness. */
#include "ir/core/in_place.h"

#include <limits.h>

#include "ir/core/coalesced.h"
#include "ir/core/internal.h"

/* ---- Reading them ---- */

bool op_can_be_tied(const Op *op) {
    return op_is(op, "fused") || (op && op_class(op) == CLASS_COLLECTIVE && op->operand_count);
}

int value_tie(const Value *result) {
    const Attr *tied = op_can_be_tied(result->op) ? op_find_attr(result->op, "tied") : NULL;
    return tied ? (int)tied->ints.at[result->index] : NOT_TIED;
}

void value_set_tie(Value *result, int operand) {
    Op *op = result->op;
    Ints none = ints_repeat(op->result_count, NOT_TIED);
    Ints tied = op_find_attr(op, "tied") ? op_ints(op, "tied") : none;
    tied.at[result->index] = operand;
    if (ints_equal(tied, none))
        op_remove_annotation(op, "tied");
    else
        op_annotate(op, attr_ints("tied", tied));
}

bool kernel_is_alias(const Op *op) {
    return op && op->result_count == 1 && value_tie(op_result(op, 0)) == 0 &&
           kernel_only_reshapes(op);
}

static bool is_launched(const Value *value) { return value->op && op_is_launched(value->op); }

Value *value_under_alias(Value *value) {
    Value *under = kernel_is_alias(value->op) ? op_operand(value->op, 0) : NULL;
    return under && is_launched(under) && value_has_one_use(under) ? under : value;
}

static bool stores_in_place(const Op *op) { return op_is(op, "store") && op_bool(op, "in_place"); }

const Param *value_state(const Value *value) {
    if (!is_launched(value)) return NULL;
    if (value_has_one_use(value) && kernel_is_alias(value->uses->op)) {
        FOR_EACH_USE (use, op_result(value->uses->op, 0))
            if (stores_in_place(use->op)) return use->op->param;
    }
    FOR_EACH_USE (use, value)
        if (stores_in_place(use->op)) return use->op->param;
    return NULL;
}

/* ---- Liveness ---- */

/* Times count from 1, in the order of FOR_EACH_NESTED_OP. */
struct Liveness {
    int *time;      /* by op id */
    int *last_use;  /* by value id */
    int *last_read; /* by param index */
    int last_failure;
};

static const Param *param_of(const Value *value) { return value->op ? value->op->param : NULL; }

static void extend(int *last, int time) {
    if (time > *last) *last = time;
}

static void read_param(Liveness *l, const Param *param, int time) {
    extend(&l->last_read[param->index], time);
    if (param->whole) extend(&l->last_read[param->whole->index], time);
    for (int i = 0; i < param->parts.count; i++)
        extend(&l->last_read[param->parts.items[i]->index], time);
}

const Liveness *function_liveness(Arena *arena, Builder *b, const Function *function) {
    const Program *program = function->program;
    Liveness *l = NEW(arena, Liveness);
    *l = (Liveness){NEW_ARRAY(arena, int, program->op_limit),
                    NEW_ARRAY(arena, int, program->value_limit),
                    NEW_ARRAY(arena, int, program->params.count)};
    int time = 0;
    bool stores = false;
    FOR_EACH_NESTED_OP (op, function) {
        l->time[op->id] = ++time;
        stores |= op_is(op, "store");
        int until = op_is(op, "store") ? INT_MAX : time; /* a store is made after the run */
        for (int i = 0; i < op->operand_count; i++) {
            const Value *operand = op_operand(op, i);
            extend(&l->last_use[operand->id], until);
            if (param_of(operand)) read_param(l, param_of(operand), until);
        }
    }
    for (const Op *op = function->body->last; stores && op && !l->last_failure; op = op->previous)
        if (op_can_fail(b, op)) l->last_failure = l->time[op->id];
    return l;
}

/* ---- Obstacles ---- */

static const char *obstacle_in_workspace(const Liveness *l, const Value *result, const Value *old) {
    if (!old->op)
        return old->block->owner ? "it belongs to the code around the block" : "it is an input";
    if (param_of(old)) return "it is a param";
    if (l->last_use[old->id] > l->time[result->op->id]) return "it is needed later";
    if (value_has_found_size(old)) return "its size depends on the data";
    if (!value_is_in_workspace(old)) return "it is not in the workspace";
    return value_is_in_workspace(result) ? NULL : "the result is an output";
}

static const char *obstacle_in_state(const Value *result, const Value *old) {
    const Param *state = value_state(result);
    if (param_of(old) == state) return NULL;
    bool is_alias = kernel_only_reshapes(result->op) && value_has_one_use(old);
    return is_alias && value_state(old) == state ? NULL : "the result is written into the state";
}

static const char *obstacle_among_operands(const Value *result, int operand) {
    const Op *op = result->op;
    const Value *old = op_operand(op, operand);
    for (int i = 0; i < op->result_count; i++)
        if (i != result->index && value_tie(op_result(op, i)) == operand)
            return "another result overwrites it";
    for (int i = 0; i < op->operand_count; i++) {
        const Value *other = op_operand(op, i);
        if (i != operand && (other == old || (param_of(old) && param_of(other) == param_of(old))))
            return "it is also another operand";
    }
    return NULL;
}

const char *tie_obstacle(const Liveness *liveness, const Value *result, int operand) {
    const Value *old = op_operand(result->op, operand);
    const char *obstacle = value_state(result) ? obstacle_in_state(result, old)
                                               : obstacle_in_workspace(liveness, result, old);
    if (!obstacle && op_is(result->op, "fused"))
        obstacle = kernel_overwrite_obstacle(result->op, result->index, operand);
    return obstacle ? obstacle : obstacle_among_operands(result, operand);
}

static const char *obstacle_in_writer(const Liveness *l, const Value *written, const Param *state) {
    const Op *writer = written->op;
    if (l->last_failure >= l->time[writer->id]) return "the call can still fail";
    if (l->last_read[state->index] > l->time[writer->id]) return "its old value is needed later";
    int tie = value_tie(written);
    const char *obstacle = tie == NOT_TIED ? NULL : tie_obstacle(l, written, tie);
    for (int i = 0; !obstacle && i < writer->operand_count; i++)
        if (i != tie && params_overlap(param_of(op_operand(writer, i)), state))
            obstacle = "the kernel reads its old value, and is not tied to that";
    return obstacle;
}

const char *in_place_obstacle(const Liveness *liveness, const Op *store) {
    Value *value = op_operand(store, 0);
    if (!is_launched(value)) return "no kernel computes its new value";
    FOR_EACH_USE (use, value) {
        if (op_is(use->op, "return")) return "its new value is an output";
        if (use->op != store && stores_in_place(use->op)) return "its new value is other state too";
    }
    return obstacle_in_writer(liveness, value_under_alias(value), store->param);
}

/* ---- Verifying ---- */

static void verify_op(Builder *b, const Liveness *liveness, Op *op) {
    builder_insert_before(b, op);
    const char *obstacle = stores_in_place(op) ? in_place_obstacle(liveness, op) : NULL;
    if (obstacle)
        ir_error(b, "memory plan: '%s' cannot be updated in place: %s", op->param->name, obstacle);
    for (int i = 0; i < op->result_count; i++) {
        int tie = value_tie(op_result(op, i));
        obstacle = tie == NOT_TIED ? NULL : tie_obstacle(liveness, op_result(op, i), tie);
        if (obstacle)
            ir_error(b, "memory plan: result %d cannot overwrite operand %d: %s", i, tie, obstacle);
    }
}

void verify_in_place(Builder *b, const Function *function) {
    Arena *arena = arena_create();
    const Liveness *liveness = NULL;
    FOR_EACH_NESTED_OP (op, function) {
        if (!stores_in_place(op) && !(op_can_be_tied(op) && op_find_attr(op, "tied"))) continue;
        if (!liveness) liveness = function_liveness(arena, b, function);
        verify_op(b, liveness, op);
    }
    arena_destroy(arena);
}
