#include "passes/pass.h"

static bool is_foldable(const Op *op, int64_t limit) {
    const Value *result = op_result(op, 0);
    if (op_class(op) == CLASS_COMPOSITE || op_is(op, "constant") || op_is(op, "param"))
        return false;
    /* A check is never invariant, so that it stays in the run if it fails. */
    if (!value_is_invariant(result) && !op_is(op, "check")) return false;
    for (int i = 0; i < op_operand_count(op); i++) {
        const Tensor *operand = value_constant(op_operand(op, i));
        if (!operand || !operand->data) return false;
    }
    return dims_product(value_shape(result)).constant <= limit;
}

static Value *fold(PassContext *context, Builder *b, Op *op) {
    if (!is_foldable(op, pass_option(context, "limit"))) return NULL;
    Tensor *operands = NEW_ARRAY(pass_scratch(context), Tensor, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++) operands[i] = *value_constant(op_operand(op, i));

    Diag left_for_run_time = {0};
    Tensor result;
    if (!interpret_op(builder_arena(b), op, operands, &result, &left_for_run_time)) return NULL;
    return ir_constant(b, result);
}

const Pass pass_constant_folding = {
    .name = "constant_folding",
    .help = "Computes the small results of primitives on constants",
    .options =
        (const PassOption[]){
            {"limit", OPTION_INT, "4096", "the most elements that a folded result may have"},
            {0},
        },
    .rules = (const Rule[]){{"fold", NULL, fold}, {0}},
};
