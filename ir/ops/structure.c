/* Ops that give a program its structure. */
#include "ir/core/kernel.h"
#include "ir/ops/families.h"

static void infer_return(Builder *b, const Op *op, Type *results) {
    (void)b, (void)op, (void)results;
}

static void check_arguments(Builder *b, const Op *op) {
    const Block *body = op_body(op);
    if (!expect_length(b, op, "arguments", block_argument_count(body), op_operand_count(op)))
        return;
    for (int i = 0; i < op_operand_count(op); i++) {
        const Value *operand = op_operand(op, i), *argument = block_argument(body, i);
        if (!type_equal(value_type(operand), value_type(argument)))
            ir_error(b, "fused: operand %d: expected %s, found %s", i, ir_type_name(b, argument),
                     ir_type_name(b, operand));
    }
}

static void infer_fused(Builder *b, const Op *op, Type *results) {
    check_arguments(b, op);
    check_kernel(b, op);
    if (block_next(op_body(op))) ir_error(b, "fused: expected one block, found more");
    const Op *end = block_last(op_body(op));
    for (int i = 0; i < op_operand_count(end); i++) results[i] = value_type(op_operand(end, i));
}

const OpDef structure_ops[] = {
    {"return", "ends a block with its results", CLASS_STRUCTURE, .operands = ANY_NUMBER,
     .extra_results = NO_RESULTS, .infer = infer_return},
    {"fused", "a block of primitives that is one kernel", CLASS_STRUCTURE, .operands = ANY_NUMBER,
     .extra_results = ANY_NUMBER,
     .attrs = ATTR_DEFS({"tile", ATTR_INTS, ATTR_ANNOTATION}, {"block", ATTR_INT, ATTR_ANNOTATION},
                        {"by_line", ATTR_BOOL, ATTR_ANNOTATION},
                        {"prefetch", ATTR_BOOL, ATTR_ANNOTATION},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_fused},
    {0},
};

Op *ir_return(Builder *b, Values results) {
    return ir_create(b, "return", results, NO_ATTRS, NULL);
}

Op *ir_fused(Builder *b, Values operands, Block *body) {
    return ir_create(b, "fused", operands, NO_ATTRS, body);
}
