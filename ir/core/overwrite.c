/* When a kernel may write a result over an operand: each element of the operand is read only at
 * the index of the result's element that replaces it, and no later than that is stored. */
#include "ir/core/in_place.h"
#include "ir/support/map.h"

typedef struct Trace {
    const Value *result; /* in the body */
    const KernelRounds *rounds;
    Map *seen;
} Trace;

static bool same_count(const Value *a, const Value *b) {
    return dim_equal(dims_product(value_shape(a)), dims_product(value_shape(b)));
}

static bool keeps_positions(const Op *op, const Value *operand) {
    return (op_class(op) == CLASS_ELEMENTWISE || op_is(op, "reshape") || op_is(op, "broadcast")) &&
           same_count(operand, op_result(op, 0));
}

/* The loops ask for what is stored or reduced, and pull all else from there. */
static bool is_asked_for(const Op *user) {
    return op_is(user, "return") || op_class(user) == CLASS_REDUCE;
}

/* Each element of `value` depends on the operand's element at the same position, and no other. */
static const char *follow(const Trace *t, const Value *value) {
    void **seen = map_slot(t->seen, &(int){value_id(value)}, sizeof(int));
    if (*seen) return NULL;
    *seen = t->seen;
    FOR_EACH_USE (use, value) {
        const Op *user = use_op(use);
        const char *obstacle = NULL;
        if (!is_asked_for(user) && keeps_positions(user, value))
            obstacle = follow(t, op_result(user, 0));
        else if (!is_asked_for(user) || !dims_equal(value_shape(value), value_shape(t->result)))
            obstacle = "it is read at other indices than the result's own";
        else if (round_of(t->rounds, value) > round_of(t->rounds, t->result))
            obstacle = "it is read again in a later pass over the row";
        if (obstacle) return obstacle;
    }
    return NULL;
}

static bool may_repeat_epilogue(const Op *anchor) {
    return anchor && op_class(anchor) == CLASS_CONTRACTION && !op_is_depthwise_conv(anchor) &&
           !dim_is_constant(contraction_sizes(anchor).columns);
}

const char *kernel_overwrite_obstacle(const Op *fused, int result, int operand) {
    const Block *body = op_body(fused);
    const Value *old = block_argument(body, operand), *new = op_operand(block_last(body), result);
    if (dtype_size(value_dtype(old)) != dtype_size(value_dtype(new)))
        return "its elements are not as wide as the result's";
    if (!same_count(old, new)) return "it is not as large as the result";
    if (may_repeat_epilogue(kernel_anchor(fused)))
        return "with an open number of columns, some elements are computed twice";
    Arena *arena = arena_create();
    const char *obstacle =
        follow(&(Trace){new, kernel_rounds(arena, body), map_create(arena)}, old);
    arena_destroy(arena);
    return obstacle;
}

bool kernel_only_reshapes(const Op *op) {
    if (!op_is(op, "fused") || op_operand_count(op) != 1 || op_result_count(op) != 1) return false;
    const Value *value = op_operand(block_last(op_body(op)), 0);
    while (value_op_if(value, "reshape")) value = op_operand(value_op(value), 0);
    return !value_op(value);
}
