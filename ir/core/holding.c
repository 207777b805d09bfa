/* The annotation `holds`, and its proof. */
#include "ir/core/coalesced.h"
#include "ir/core/internal.h"

int64_t held_offset(const Op *kernel, int operand) {
    const Attr *holds = op_is(kernel, "fused") ? op_find_attr(kernel, "holds") : NULL;
    return holds ? tensor_get_int(&holds->tensor, operand) : NOT_HELD;
}

bool kernel_holds_part(const Op *kernel, const Value *part) {
    while (value_op_if(part, "reshape")) part = op_operand(part->op, 0);
    return !part->op && held_offset(kernel, part->index) != NOT_HELD;
}

/* The only use of `value`, beyond any reshapes; NULL if there are more. */
static const Use *only_use(const Value *value) {
    while (value_has_one_use(value) && op_is(value->uses->op, "reshape"))
        value = op_result(value->uses->op, 0);
    return value_has_one_use(value) ? value->uses : NULL;
}

static const char *obstacle_in_body(const Op *kernel, int operand, int64_t *offset) {
    const Op *concat = kernel_anchor(kernel);
    const Use *use = only_use(block_argument(op_body(kernel), operand));
    if (!op_is(concat, "concat") || !use || use->op != concat)
        return "it is not just one part of a concat";
    Dims outer = dims_slice(value_shape(op_result(concat, 0)), 0, (int)op_int(concat, "axis"));
    if (!dim_is(dims_product(outer), 1)) return "its elements are not next to each other there";
    Dim bytes = dim_of(0);
    for (int i = 0; i < use_index(use); i++)
        bytes = dim_add(bytes, type_bytes(value_type(op_operand(concat, i))));
    *offset = bytes.constant;
    return dim_is_constant(bytes) ? NULL : "its place depends on an open size";
}

/* The result may be overwritten as soon as it is made, so the kernel must be the last reader. */
static bool is_read_again(const Op *kernel, int operand) {
    const Value *value = op_operand(kernel, operand);
    if (value_has_one_use(value)) return false;
    for (const Op *op = kernel; op; op = op->next)
        for (int i = 0; i < op->operand_count; i++)
            if (op_operand(op, i) == value && (op != kernel || i != operand)) return true;
    FOR_EACH_USE (use, value)
        if (op_is(use->op, "store")) return true;
    return false;
}

const char *holding_obstacle(const Op *kernel, int operand, int64_t *offset) {
    const char *obstacle = obstacle_in_body(kernel, operand, offset);
    if (obstacle) return obstacle;
    if (!value_is_in_workspace(op_result(kernel, 0))) return "the result is not in the workspace";
    if (!value_is_in_workspace(op_operand(kernel, operand))) return "it is not in the workspace";
    return is_read_again(kernel, operand) ? "it is needed again" : NULL;
}

void verify_holding(Builder *b, const Function *function) {
    FOR_EACH_NESTED_OP (op, function) {
        for (int i = 0; i < op->operand_count; i++) {
            if (held_offset(op, i) == NOT_HELD) continue;
            int64_t offset = 0;
            const char *obstacle = holding_obstacle(op, i, &offset);
            if (!obstacle && offset != held_offset(op, i))
                obstacle = "the concat puts it elsewhere";
            builder_insert_before(b, op);
            if (obstacle) ir_error(b, "memory plan: operand %d cannot be held: %s", i, obstacle);
        }
    }
}
