/* Has each f32 matmul and conv round its operands, for the sake of a GPU's tensor cores.
 *
 * For bf16 the rounding is ordinary casts, put beneath the operands' views. They then join the
 * kernel that makes the value, or move to `prepare`, and the contraction reads half the bytes. */
#include <string.h>

#include "passes/pass.h"

static Precision chosen_precision(PassContext *context) {
    const char *name = pass_option_string(context, "to");
    if (!*name) return pass_target(context)->precision;
    for (Precision precision = PRECISION_FP32; precision <= PRECISION_BF16; precision++)
        if (!strcmp(name, precision_name(precision))) return precision;
    ir_error(pass_builder(context), "to: expected fp32, tf32 or bf16, found '%s'", name);
    return PRECISION_FP32;
}

static Value *as_bf16(Builder *b, Value *x, int depth) {
    const Op *op = depth < DEEPEST_KERNEL ? value_op(x) : NULL;
    const Tensor *fill = op_is(op, "pad") ? value_constant(op_operand(op, 1)) : NULL;
    bool pads = fill && fill->data;
    if (!pads && (!op || op_class(op) != CLASS_VIEW)) return ir_cast(b, x, BF16);
    Value *operands[2] = {as_bf16(b, op_operand(op, 0), depth + 1)};
    if (pads) operands[1] = ir_scalar(b, BF16, tensor_get_float(fill, 0));
    return ir_result(b, ir_clone(b, op, (Values){operands, op_operand_count(op)}, NO_ATTRS), 0);
}

/* What is computed only once gains nothing. */
static bool is_worth_lowering(const Op *op) {
    return op_takes_block_tile(op) && value_dtype(op_result(op, 0)) == F32 &&
           contraction_precision(op) == PRECISION_FP32 && !value_is_invariant(op_result(op, 0));
}

static void lower_precision(PassContext *context, Function *function) {
    Builder *b = pass_builder(context);
    Precision precision = chosen_precision(context);
    if (precision == PRECISION_FP32) return;
    FOR_EACH_NESTED_OP (op, function) {
        if (!is_worth_lowering(op) || !pass_may_rewrite(context, op, "round")) continue;
        builder_insert_before(b, op);
        if (op_is_direct(op)) {
            ir_error(b, "%s cannot round its operands; add --opt-disable=direct_convs",
                     op_name(op));
            return;
        }
        Value *operands[] = {op_operand(op, 0), op_operand(op, 1)};
        for (int i = 0; precision == PRECISION_BF16 && i < COUNT_OF(operands); i++)
            operands[i] = as_bf16(b, operands[i], 0);
        Op *lowered = ir_clone(b, op, (Values){operands, COUNT_OF(operands)},
                               ATTRS(attr_string("precision", precision_name(precision))));
        if (!lowered) return;
        pass_replace(context, op, (Value *[]){op_result(lowered, 0)});
    }
}

const Pass pass_lower_precision = {
    .name = "lower_precision",
    .help = "Rounds the operands of f32 matmuls and convs to tf32 or bf16; their sums stay f32",
    .options = (const PassOption[]){{"to", OPTION_STRING, "",
                                     "fp32, tf32 or bf16, on any target; else as --precision says"},
                                    {0}},
    .run_on_function = lower_precision,
};
