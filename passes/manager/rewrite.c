/* Replacing ops, and the driver that applies rules. An op is visited once, and again only after
 * its operands or their use counts change, so the work is linear in the ops and the rewrites. */
#include "ir/core/shadowing.h"
#include "passes/manager/manager.h"

/* Rules that only go downhill stay far below this many rewrites for each op they were given. */
enum { REWRITES_PER_OP = 100 };

static bool is_erased(const Op *op) { return !op_parent(op); }

/* ---- The worklist ---- */

static void visit_later(PassContext *context, Op *op) {
    if (!context->rewriting) return;
    while (context->waiting.count <= op_id(op))
        VEC_PUSH(context->scratch, &context->waiting, false);
    if (context->waiting.items[op_id(op)]) return;
    context->waiting.items[op_id(op)] = true;
    VEC_PUSH(context->scratch, &context->worklist, op);
}

static void visit_with_blocks_later(PassContext *context, Op *op) {
    visit_later(context, op);
    for (const Block *block = op_is_control(op) ? op_body(op) : NULL; block;
         block = block_next(block))
        for (Op *inner = block_last(block); inner; inner = op_previous(inner))
            visit_with_blocks_later(context, inner);
}

static void visit_users_later(PassContext *context, const Value *value) {
    FOR_EACH_USE (use, value) visit_later(context, use_op(use));
}

static Op *next_to_visit(PassContext *context) {
    while (context->worklist.count) {
        Op *op = context->worklist.items[--context->worklist.count];
        context->waiting.items[op_id(op)] = false;
        if (!is_erased(op)) return op;
    }
    return NULL;
}

/* ---- Replacing ---- */

/* Erases `root`, which is unused, and the ops that only it used. */
static void erase_tree(PassContext *context, Op *root) {
    VEC(Value *) released = {0};
    for (Op *op = root; op;) {
        for (int i = 0; i < op_operand_count(op); i++)
            VEC_PUSH(context->scratch, &released, op_operand(op, i));
        op_erase(op);
        op = NULL;
        while (!op && released.count) {
            const Value *value = released.items[--released.count];
            Op *source = value_op(value);
            if (value_has_one_use(value)) visit_users_later(context, value);
            if (source && !is_erased(source) && !op_is_used(source)) op = source;
        }
    }
}

static bool keeps_type(PassContext *context, Op *op, const Value *old, const Value *replacement) {
    if (value_is_poison(replacement)) return false;
    if (type_equal(value_type(old), value_type(replacement))) return true;
    Builder *b = context->builder;
    builder_insert_before(b, op);
    ir_error(b, "replacing %s: expected %s, found %s", op_name(op), ir_type_name(b, old),
             ir_type_name(b, replacement));
    return false;
}

static bool redirect(PassContext *context, Op *op, int index, Value *replacement) {
    Value *old = op_result(op, index);
    if (!keeps_type(context, op, old, replacement)) return false;
    if (value_op(replacement) && !value_name(replacement))
        value_set_name(replacement, value_name(old));
    visit_users_later(context, old);
    value_replace(old, replacement);
    pass_changed(context);
    return true;
}

void pass_replace(PassContext *context, Op *op, Value *const *results) {
    for (int i = 0; i < op_result_count(op); i++)
        if (!redirect(context, op, i, results[i])) return;
    erase_tree(context, op);
}

/* ---- Rules ---- */

static bool makes_any(const Op *op, Values values) {
    for (int i = 0; i < values.count; i++)
        if (value_op(values.at[i]) == op) return true;
    return false;
}

/* Of the ops built just before `op`, with ids from `first_id` on, erases those that `replacement`
 * does not need, and has the others visited next, in order. */
static void settle_new_ops(PassContext *context, const Op *op, int first_id, Values replacement) {
    for (Op *built = op_previous(op), *previous; built && op_id(built) >= first_id;
         built = previous) {
        previous = op_previous(built);
        if (op_is_used(built) || makes_any(built, replacement))
            visit_with_blocks_later(context, built);
        else
            op_erase(built);
    }
}

/* What the rule puts in place of `op`'s results; nothing if it declines. */
static Values propose(PassContext *context, const Rule *rule, Op *op, Value **results) {
    Builder *b = context->builder;
    int count = op_result_count(op);
    for (int i = 0; i < count; i++) results[i] = NULL;
    if (!rule->rewrite_all) {
        results[0] = count == 1 ? rule->rewrite(context, b, op) : NULL;
        return results[0] && results[0] != op_result(op, 0) ? (Values){results, 1} : NO_VALUES;
    }
    if (!rule->rewrite_all(context, b, op, results)) return NO_VALUES;
    for (int i = 0; i < count && diag_ok(builder_diag(b)); i++)
        if (!results[i] || value_op(results[i]) == op)
            ir_error(b, "%s: the rule '%s' gives no new value for result %d", op_name(op),
                     rule->name, i);
    return (Values){results, count};
}

/* Returns the rule that rewrote `op`, if one did. */
static const Rule *try_rules(PassContext *context, const Rule *rules, Op *op) {
    int count = op_result_count(op);
    if (count == 0) return NULL;
    Value *few[MAX_RANK];
    Value **results = count <= MAX_RANK ? few : NEW_ARRAY(context->scratch, Value *, count);
    Builder *b = context->builder;
    for (const Rule *rule = rules; rule->name; rule++) {
        if (rule->op && !(context->step.is_built_in ? op_is : outer_op_is)(op, rule->op)) continue;
        int first_id = program_op_limit(context->program);
        builder_insert_before(b, op);
        Values replacement = propose(context, rule, op, results);
        if (!diag_ok(builder_diag(b))) return NULL;
        bool refused = replacement.count && !pass_may_rewrite(context, op, rule->name);
        settle_new_ops(context, op, first_id, refused ? NO_VALUES : replacement);
        if (refused) return NULL;
        if (!replacement.count) continue;
        pass_replace(context, op, results);
        return rule;
    }
    return NULL;
}

void pass_apply_rules(PassContext *context, Function *function, const Rule *rules) {
    Diag *diag = builder_diag(context->builder);
    context->rewriting = true;
    for (Op *op = block_last(function_body(function)); op; op = op_previous(op))
        visit_with_blocks_later(context, op);

    int64_t budget = (int64_t)REWRITES_PER_OP * context->worklist.count;
    for (Op *op = next_to_visit(context); op && diag_ok(diag); op = next_to_visit(context)) {
        const Rule *rule = try_rules(context, rules, op);
        if (rule && --budget < 0)
            diag_error(diag, "the rules do not settle; the last to apply was '%s'", rule->name);
    }
    context->rewriting = false;
}
