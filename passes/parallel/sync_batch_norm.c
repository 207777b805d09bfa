/* Has batch norms take their statistics over the batches of all ranks, forward and backward. */
#include <string.h>

#include "passes/pass.h"

static bool uses_batch_statistics(const Op *op) {
    if (op_is(op, "batch_norm")) return op_bool(op, "training");
    if (op_is(op, "batch_norm_grad")) return !op_bool(op, "frozen");
    return op_is(op, "batch_norm_train") || op_is(op, "unbiased_variance");
}

/* A gradient that was taken without the custom VJP has summed x again, out of this pass's reach. */
static bool has_decomposed_gradient(const Op *layer) {
    const char *name = op_origin(layer).variable;
    FOR_EACH_USE (use, op_operand(layer, 0)) {
        const char *other = op_origin(use_op(use)).variable;
        if (op_is(use_op(use), "reduce_sum") && !strcmp(name ? name : "", other ? other : ""))
            return true;
    }
    return false;
}

/* It is one rewrite: a gradient must agree with its layer. */
static void synchronize(PassContext *context, Function *function) {
    Builder *b = pass_builder(context);
    FOR_EACH_NESTED_OP (op, function) {
        if (!uses_batch_statistics(op) || op_bool(op, "synchronized")) continue;
        builder_insert_before(b, op);
        if (has_decomposed_gradient(op)) {
            ir_error(b, "its gradient is decomposed already; run sync_batch_norm before autodiff");
            return;
        }
        int count = op_operand_count(op);
        Value **values = NEW_ARRAY(pass_scratch(context), Value *, count + op_result_count(op));
        for (int i = 0; i < count; i++) values[i] = op_operand(op, i);
        const Op *synchronized =
            ir_clone(b, op, (Values){values, count}, ATTRS(attr_bool("synchronized", true)));
        if (!synchronized) return;
        for (int i = 0; i < op_result_count(op); i++) values[i] = op_result(synchronized, i);
        pass_replace(context, op, values);
        pass_count(context, "ops", 1);
    }
}

const Pass pass_sync_batch_norm = {
    .name = "sync_batch_norm",
    .help = "Has batch norms take their statistics over the batches of all ranks",
    .run_on_function = synchronize,
};
