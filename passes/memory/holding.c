#include "passes/memory/holding.h"

static void hold_operands(PassContext *context, Op *kernel) {
    int count = op_operand_count(kernel);
    int64_t *offsets = NEW_ARRAY(program_arena(pass_program(context)), int64_t, count);
    for (int i = 0; i < count; i++) {
        const char *obstacle = holding_obstacle(kernel, i, &offsets[i]);
        if (obstacle && !value_constant(op_operand(kernel, i)))
            pass_missed(context, kernel, "operand %d is copied into the concat: %s", i, obstacle);
        if (obstacle || !pass_may_rewrite(context, kernel, "hold")) offsets[i] = NOT_HELD;
    }
    op_annotate(kernel, attr_tensor("holds", (Tensor){I64, INTS(count), offsets}));
}

void hold_parts(PassContext *context, const Function *function) {
    FOR_EACH_NESTED_OP (op, function) {
        const Op *anchor = kernel_anchor(op);
        if (anchor && op_bool(anchor, "coalesce")) hold_operands(context, op);
    }
}
