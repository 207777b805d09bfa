/* Has a step whose loss is infinite or NaN store what was there before. */
#include <math.h>

#include "passes/training/step.h"

static Value *is_finite(Builder *b, Value *loss) {
    Value *size = ir_unary(b, "abs", ir_reshape(b, loss, (Dims){0}));
    return ir_binary_number(b, "lt", size, INFINITY);
}

static void guard_stores(PassContext *context, Program *program) {
    (void)program;
    Builder *b = pass_builder(context);
    const Function *step = find_or_make_step(context);
    if (!step) return;
    Op *end = block_last(function_body(step));
    Value *loss = op_operand(end, 0);
    if (!loss || !dtype_is_float(value_dtype(loss)) ||
        !dim_is(dims_product(value_shape(loss)), 1)) {
        ir_error(b, "expected one float as the loss, found %s",
                 loss ? ir_type_name(b, loss) : "no output");
        return;
    }

    VEC(Op *) stores = {0};
    FOR_EACH_OP (op, function_body(step))
        if (op_is(op, "store")) VEC_PUSH(pass_scratch(context), &stores, op);
    build_at_end(b, step, "skip_nonfinite");
    Value *is_kept = is_finite(b, loss);
    for (int i = 0; i < stores.count; i++) {
        const Param *param = op_param(stores.items[i]);
        builder_set_origin(b, op_origin(stores.items[i]));
        Value *next = op_operand(stores.items[i], 0);
        ir_store(b, param, ir_select(b, is_kept, next, ir_param(b, param)));
        op_erase(stores.items[i]);
    }
    pass_changed(context);
}

const Pass pass_skip_nonfinite = {
    .name = "skip_nonfinite",
    .help = "Has a step whose loss is not finite change no state",
    .run_on_program = guard_stores,
};
