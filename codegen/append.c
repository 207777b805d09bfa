#include "codegen/append.h"

#include "ir/core/kernel.h"

/* The kernel's operand that has the same bytes as `inside`, or NULL. */
static const Value *operand_behind(const Op *fused, const Value *inside) {
    while (value_op_if(inside, "reshape")) inside = op_operand(value_op(inside), 0);
    return value_op(inside) ? NULL : op_operand(fused, value_index(inside));
}

static bool replaces(const Value *next, const Value *carried) {
    if (value_op(carried) || !value_has_one_use(carried) || !value_has_one_use(next)) return false;
    const Use *use = value_first_use(next);
    return op_is(use_op(use), "return") && use_index(use) == value_index(carried) &&
           value_has_found_size(carried);
}

Append op_as_append(const Op *op) {
    if (!op_is(op, "fused") || op_result_count(op) != 1 ||
        !op_is(block_owner(op_parent(op)), "while"))
        return (Append){0};
    const Op *concat = value_op_if(op_operand(block_last(op_body(op)), 0), "concat");
    if (!concat || op_operand_count(concat) != 2 || op_int(concat, "axis") != 0) return (Append){0};
    Append append = {operand_behind(op, op_operand(concat, 0)),
                     operand_behind(op, op_operand(concat, 1))};
    bool fits = append.carried && append.entry && append.carried != append.entry &&
                replaces(op_result(op, 0), append.carried);
    return fits ? append : (Append){0};
}
