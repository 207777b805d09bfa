#include "passes/parallel/locality.h"

static bool reads_open_sizes(const Op *op) {
    for (int i = 0; i < op_attr_count(op); i++) {
        const Attr *attr = op_attr_at(op, i);
        if (attr->kind == ATTR_DIMS && !dims_are_constant(attr->dims)) return true;
    }
    return false;
}

static bool is_local_result(const bool *is_local, const Op *op, int result) {
    if (op_class(op) == CLASS_COLLECTIVE) return op_is(op, "rank");
    if (op_bool(op, "synchronized")) {
        if (op_is(op, "batch_norm_train") && result > 0) return false;
        if (op_is(op, "unbiased_variance")) return is_local[value_id(op_operand(op, 1))];
    }
    for (int i = 0; i < op_operand_count(op); i++)
        if (is_local[value_id(op_operand(op, i))]) return true;
    return reads_open_sizes(op);
}

const bool *find_local_values(Arena *arena, const Function *function) {
    const Block *body = function_body(function);
    bool *is_local = NEW_ARRAY(arena, bool, program_value_limit(function_program(function)));
    for (int i = 0; i < block_argument_count(body); i++)
        is_local[value_id(block_argument(body, i))] = value_rank(block_argument(body, i)) > 0;
    FOR_EACH_OP (op, body)
        for (int i = 0; i < op_result_count(op); i++)
            is_local[value_id(op_result(op, i))] = is_local_result(is_local, op, i);
    return is_local;
}
