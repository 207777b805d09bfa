/* Which ops can end a run with an error. After the last of them, a call is sure to succeed. */
#include "ir/core/in_place.h"
#include "ir/core/requirements.h"

/* A region grows as the run needs, so memory may run out. */
static bool needs_region(const Op *op) {
    for (int i = 0; i < op_result_count(op); i++)
        if (value_has_found_size(op_result(op, i))) return true;
    return op_is_control(op) && !op_is_planned(op);
}

static bool holds_failure(Builder *b, const Op *op) {
    for (const Block *block = op_body(op); block; block = block_next(block))
        FOR_EACH_OP (inner, block)
            if (op_is_control(op) ? op_can_fail(b, inner) : op_is(inner, "check")) return true;
    return false;
}

/* An output of a found size may turn out not to fit the caller's buffer. */
static bool delivers_found_size(const Op *end) {
    for (int i = 0; !block_owner(op_parent(end)) && i < op_operand_count(end); i++)
        if (value_has_found_size(op_operand(end, i))) return true;
    return false;
}

bool op_can_fail(Builder *b, const Op *op) {
    if (op_is(op, "return")) return delivers_found_size(op);
    if (op_is(op, "param") || op_is(op, "store")) return false;
    if (op_is(op, "check") || op_is(op, "expect") || op_is(op, "bind_size")) return true;
    if (op_class(op) == CLASS_COMPOSITE || op_class(op) == CLASS_COLLECTIVE) return true;
    if (op_class(op) == CLASS_C_KERNEL && !op_def(op)->never_fails) return true;
    return needs_region(op) || holds_failure(b, op) || op_late_requirements(b, op).count;
}
