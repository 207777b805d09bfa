/* Quantisation, computed in floats. The arithmetic keeps Paddle's order, since another rounding
 * would move elements to the next level. */
#include "ir/ops/gradients.h"

static void quantize(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0), *scale = op_operand(op, 1);
    double top = op_float(op, "top");
    if (!expect_float(b, op, x)) return;
    Value *is_tiny = ir_binary_number(b, "le", scale, 1e-30);
    Value *divisor = ir_select(b, is_tiny, ir_binary_number(b, "add", scale, 1e-6), scale);
    Value *factor = ir_div(b, ir_scalar(b, value_dtype(x), 1), divisor);
    factor = ir_binary_number(b, "mul", factor, top);
    if (op_bool(op, "ties_to_even")) {
        Value *level = ir_unary(b, "round", ir_mul(b, x, factor));
        results[0] = ir_binary_number(b, "max", ir_binary_number(b, "min", level, top), -top - 1);
        return;
    }
    x = ir_op(b, "clip", VALUES(x, ir_unary(b, "neg", scale), scale), NO_ATTRS);
    results[0] = ir_op(b, "round_away", VALUES(ir_mul(b, x, factor)), NO_ATTRS);
}

static void dequantize(Builder *b, const Op *op, Value **results) {
    if (!expect_float(b, op, op_operand(op, 0))) return;
    Value *product = ir_mul(b, op_operand(op, 0), op_operand(op, 1));
    results[0] = ir_binary_number(b, "div", product, op_float(op, "top"));
}

static void round_away(Builder *b, const Op *op, Value **results) {
    Value *x = op_operand(op, 0), *even = ir_unary(b, "round", x);
    Value *step = ir_sub(b, x, even);
    Value *is_half = ir_binary_number(b, "eq", ir_unary(b, "abs", step), 0.5);
    Value *sign = ir_op(b, "sign", VALUES(x), NO_ATTRS);
    results[0] = ir_select(b, is_half, ir_add(b, x, ir_binary_number(b, "mul", sign, 0.5)), even);
}

const OpDef quantize_ops[] = {
    {"quantize", "the level nearest to x * top / scale", .operands = 2,
     .attrs = ATTR_DEFS({"top", ATTR_FLOAT}, {"ties_to_even", ATTR_BOOL, ATTR_DEFAULTED}),
     .decompose = quantize},
    {"dequantize", "x * scale / top", .operands = 2, .attrs = ATTR_DEFS({"top", ATTR_FLOAT}),
     .decompose = dequantize},
    {"round_away", "x rounded, with halves going away from zero", .operands = 1,
     .decompose = round_away, .grad = zero_gradient},
    {0},
};
