/* A plugin from before pgc had an op `stop_gradient` and a pass `autodiff`. */
#include <pgc.h>

static void triple(Builder *b, const Op *op, Value **results) {
    results[0] = ir_binary_number(b, "mul", op_operand(op, 0), 3);
}

static Value *replace_neg(PassContext *context, Builder *b, Op *op) {
    (void)context;
    return ir_unary(b, "stop_gradient", op_operand(op, 0));
}

static Value *report(PassContext *context, Builder *b, Op *op) {
    (void)b;
    pass_remark(context, NULL, "found %s %d", op_name(op), op_is(op, "stop_gradient"));
    return NULL;
}

static const Pass own_pass = {
    "autodiff",
    .rules = (const Rule[]){{"neg", "neg", replace_neg}, {"report", "stop_gradient", report}, {0}},
};

PGC_PLUGIN(registry) {
    op_set_add(registry_ops(registry),
               &(OpDef){"stop_gradient", .operands = 1, .decompose = triple});
    registry_add_pass(registry, &own_pass);
}
