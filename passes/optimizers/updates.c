#include "passes/optimizers/updates.h"

#include <stdlib.h>
#include <string.h>

/* ---- One update ---- */

static bool reads(const Value *value, const Param *param) {
    return value_op_if(value, "param") && op_param(value_op(value)) == param;
}

static Op *only_user(const Value *value) {
    return value_has_one_use(value) ? use_op(value_first_use(value)) : NULL;
}

/* The store that is all that becomes of `result`, or NULL. */
static Op *find_store(const Value *result, Guard *guard) {
    Op *user = only_user(result);
    *guard = (Guard){0};
    if (!op_is(user, "select")) return op_is(user, "store") ? user : NULL;
    *guard = (Guard){op_operand(user, 0), op_operand(user, 2) == result};
    Op *store = only_user(op_result(user, 0));
    bool is_guard = op_is(store, "store") &&
                    reads(op_operand(user, guard->skips ? 1 : 2), op_param(store)) &&
                    dim_is(dims_product(value_shape(guard->condition)), 1);
    return is_guard ? store : NULL;
}

static const char *add_store(Update *update, int result) {
    Guard guard;
    Op *store = find_store(op_result(update->op, result), &guard);
    if (!store) return "a result is not just stored";
    if (result &&
        (guard.condition != update->guard.condition || guard.skips != update->guard.skips))
        return "its results are stored under different conditions";
    if (result < FIRST_POWER &&
        !reads(op_operand(update->op, operand_for(result)), op_param(store)))
        return "a result is not stored where its operand was read";
    update->guard = guard;
    update->stores[update->store_count++] = store;
    return coalescing_obstacle(op_param(store), op_param(store));
}

static int used_results(const Op *op) {
    for (int i = FIRST_POWER; i < op_result_count(op); i++)
        if (value_first_use(op_result(op, i))) return op_result_count(op);
    return op_result_count(op) < FIRST_POWER ? op_result_count(op) : FIRST_POWER;
}

/* Fills in `update`, or says why it cannot be fused. */
static const char *examine(Update *update, int64_t largest) {
    if (op_operand_count(update->op) > op_def(update->op)->operands) return "it is fused already";
    for (int i = 0; i < used_results(update->op); i++) {
        const char *obstacle = add_store(update, i);
        if (obstacle) return obstacle;
    }
    if (!update_elements(update)) return "its param is empty";
    return largest > 0 && update_elements(update) > largest ? "its param is over 'largest'" : NULL;
}

/* ---- Groups ---- */

/* It looks through a scaling, as for clipping, which a fused update does itself. */
static Place place_of_gradient(const Update *update) {
    Value *gradient = op_operand(update->op, UPDATE_GRAD);
    const Op *scaling = value_op_if(gradient, "mul");
    return place_in_bucket(scaling ? op_operand(scaling, 0) : gradient);
}

static int by_place(const void *left, const void *right) {
    int64_t a = place_of_gradient(left).start, b = place_of_gradient(right).start;
    return (a > b) - (a < b);
}

/* Bytes that are the same for updates that can be one. */
static void describe(Text *key, const Update *update) {
    const Op *op = update->op;
    Guard guard = update->guard;
    const Value *bucket = place_of_gradient(update).bucket;
    text_printf(key, "%d %d %d %d", update->store_count, bucket ? value_id(bucket) : -1,
                guard.condition ? value_id(guard.condition) : -1, guard.skips);
    for (int i = 0; i < op_operand_count(op); i++)
        if (i != UPDATE_RATE) text_printf(key, " %d", (int)value_dtype(op_operand(op, i)));
    const char *decay = update_decay_name(op);
    for (int i = 0; i < op_attr_count(op); i++)
        if (strcmp(op_attr_at(op, i)->name, decay) != 0) attr_append_key(key, op_attr_at(op, i));
}

static Groups sort_updates(PassContext *context, const Function *function, const char *kind) {
    Arena *arena = pass_scratch(context);
    Map *by_key = map_create(arena);
    Groups groups = {0};
    FOR_EACH_OP (op, function_body(function)) {
        if (!op_is(op, kind)) continue;
        Update update = {op};
        const char *obstacle = examine(&update, pass_option(context, "largest"));
        if (obstacle) {
            pass_missed(context, op, "left alone: %s", obstacle);
            continue;
        }
        Text key = text_create(arena);
        describe(&key, &update);
        void **slot = map_slot(by_key, key.data, key.length);
        if (!*slot) {
            *slot = NEW(arena, Group);
            VEC_PUSH(arena, &groups, *slot);
        }
        Group *group = *slot;
        VEC_PUSH(arena, group, update);
    }
    return groups;
}

Groups find_groups(PassContext *context, const Function *function, const char *kind) {
    Groups all = sort_updates(context, function, kind), kept = {0};
    for (int i = 0; i < all.count; i++) {
        Group *group = all.items[i];
        if (place_of_gradient(group->items).bucket)
            qsort(group->items, (size_t)group->count, sizeof(Update), by_place);
        if (group->count > 1)
            VEC_PUSH(pass_scratch(context), &kept, group);
        else
            pass_missed(context, group->items[0].op,
                        "left alone: no other %s has its settings, element types and condition",
                        kind);
    }
    return kept;
}
