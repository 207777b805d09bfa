/* Common subexpression elimination. */
#include "passes/pass.h"

/* Bytes that are the same exactly when two ops compute the same. */
static void describe(Text *key, const Op *op) {
    const Op *end =
        block_last(op_parent(op)); /* stands for the block, outside which nothing is seen */
    text_printf(key, "%d %s(", op_id(end), op_name(op));
    for (int i = 0; i < op_operand_count(op); i++)
        text_printf(key, "%d,", value_id(op_operand(op, i)));
    for (int i = 0; i < op_attr_count(op); i++) {
        text_printf(key, ";%s=", op_attr_at(op, i)->name);
        size_t start = key->length;
        attr_append_key(key, op_attr_at(op, i));
        text_printf(key, "#%zu", key->length - start);
    }
}

static void merge_equal_ops(PassContext *context, Function *function) {
    Arena *scratch = pass_scratch(context);
    Map *seen = map_create(scratch);
    Text key = text_create(scratch);
    FOR_EACH_NESTED_OP (op, function) {
        if (op_class(op) == CLASS_STRUCTURE) continue;
        key.length = 0;
        describe(&key, op);
        void **first = map_slot(seen, key.data, key.length);
        if (!*first) {
            *first = op;
            continue;
        }
        if (!pass_may_rewrite(context, op, "merge")) continue;
        for (int i = 0; i < op_result_count(op); i++)
            value_replace(op_result(op, i), op_result(*first, i));
        op_erase(op);
        pass_changed(context);
    }
}

const Pass pass_cse = {
    .name = "cse",
    .help = "Merges ops that have the same operands and attributes",
    .run_on_function = merge_equal_ops,
};
