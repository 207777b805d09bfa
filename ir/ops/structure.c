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

static void infer_store(Builder *b, const Op *op, Type *results) {
    (void)results;
    const char *name = op_string(op, "name");
    const Param *param = program_find_param(builder_program(b), name);
    if (!param || !param_is_mutable(param))
        ir_error(b, "store: no trainable param or state is called '%s'", name);
    else if (!type_equal(tensor_type(param_tensor(param)), value_type(op_operand(op, 0))))
        ir_error(b, "store: '%s': expected %s, found %s", name,
                 type_string(builder_arena(b), tensor_type(param_tensor(param))),
                 ir_type_name(b, op_operand(op, 0)));
}

const OpDef structure_ops[] = {
    {"return", "ends a block with its results", CLASS_STRUCTURE, .operands = ANY_NUMBER,
     .extra_results = NO_RESULTS, .infer = infer_return},
    {"fused", "a block of primitives that is one kernel", CLASS_STRUCTURE, .operands = ANY_NUMBER,
     .extra_results = ANY_NUMBER,
     .attrs = ATTR_DEFS(
         {"tile", ATTR_INTS, ATTR_ANNOTATION}, {"block", ATTR_INT, ATTR_ANNOTATION},
         {"panels", ATTR_INT, ATTR_ANNOTATION}, {"depth", ATTR_INT, ATTR_ANNOTATION},
         {"run", ATTR_INT, ATTR_ANNOTATION}, {"copy_left", ATTR_BOOL, ATTR_ANNOTATION},
         {"by_line", ATTR_BOOL, ATTR_ANNOTATION}, {"prefetch", ATTR_BOOL, ATTR_ANNOTATION},
         {"tied", ATTR_INTS, ATTR_ANNOTATION}, {"holds", ATTR_TENSOR, ATTR_ANNOTATION},
         {"offsets", ATTR_INTS, ATTR_ANNOTATION}, {"threads", ATTR_INT, ATTR_ANNOTATION},
         {"team", ATTR_INT, ATTR_ANNOTATION}, {"block_tile", ATTR_INTS, ATTR_ANNOTATION},
         {"warp_tile", ATTR_INTS, ATTR_ANNOTATION}, {"stages", ATTR_INT, ATTR_ANNOTATION},
         {"prefetch_rows", ATTR_BOOL, ATTR_ANNOTATION}),
     .infer = infer_fused},
    {"store", "gives state its value for later calls", CLASS_STRUCTURE, .operands = 1,
     .extra_results = NO_RESULTS,
     .attrs = ATTR_DEFS({"name", ATTR_STRING}, {"in_place", ATTR_BOOL, ATTR_ANNOTATION}),
     .infer = infer_store},
    {0},
};

Op *ir_return(Builder *b, Values results) {
    return ir_create(b, "return", results, NO_ATTRS, NULL);
}

Op *ir_fused(Builder *b, Values operands, Block *body) {
    return ir_create(b, "fused", operands, NO_ATTRS, body);
}

Op *ir_store(Builder *b, const Param *param, Value *value) {
    return ir_create(b, "store", VALUES(value), ATTRS(attr_string("name", param_name(param))),
                     NULL);
}
