/* When a kernel may write a result over an operand: each element of the operand is read only at
 * the index of the result's element that replaces it, and no later than that is stored. */
#include "ir/core/in_place.h"
#include "ir/support/map.h"

typedef struct Trace {
    Arena *arena;
    const Value *result;        /* in the body */
    const KernelRounds *rounds; /* NULL without reductions */
    Map *seen;
} Trace;

static const char *const read_elsewhere = "it is read at other indices than the result's own";

static bool same_count(const Value *a, const Value *b) {
    return dim_equal(dims_product(value_shape(a)), dims_product(value_shape(b)));
}

/* The loops ask for what is stored or reduced, and pull all else from there. */
static bool is_asked_for(const Op *user) {
    return op_is(user, "return") || op_class(user) == CLASS_REDUCE;
}

static Ints plain_axes(const Value *value) { return ints_range(0, value_rank(value)); }

static bool is_plain(const Value *value, Ints axes) {
    int64_t last = -1;
    for (int i = 0; i < axes.count; i++) {
        if (dim_is(value_dim(value, i), 1)) continue;
        if (axes.at[i] < last) return false;
        last = axes.at[i];
    }
    return true;
}

/* Makes `axes`, which are those of `operand`, the result's. False if it has no such axes. */
static bool carry_axes(const Op *op, const Value *operand, Ints *axes) {
    const Value *result = op_result(op, 0);
    if (op_is(op, "transpose")) {
        Ints perm = op_ints(op, "perm"), before = *axes;
        for (int i = 0; i < perm.count; i++) axes->at[i] = before.at[perm.at[i]];
        if (is_plain(result, *axes)) *axes = plain_axes(result);
        return true;
    }
    if (op_class(op) != CLASS_ELEMENTWISE && !op_is(op, "reshape") && !op_is(op, "broadcast"))
        return false;
    if (!is_plain(operand, *axes)) return dims_equal(value_shape(operand), value_shape(result));
    *axes = plain_axes(result);
    return same_count(operand, result);
}

static const char *obstacle_where_asked(const Trace *t, const Value *value, Ints axes) {
    if (!is_plain(value, axes) || !dims_equal(value_shape(value), value_shape(t->result)))
        return read_elsewhere;
    bool is_late = t->rounds && round_of(t->rounds, value) > round_of(t->rounds, t->result);
    return is_late ? "it is read again in a later pass over the row" : NULL;
}

/* `value` is a tensor transposed by `axes`, and each element of that tensor depends on the
 * operand's element at the same position, and on no other. */
static const char *follow(const Trace *t, const Value *value, Ints axes) {
    void **seen = map_slot(t->seen, &(int){value_id(value)}, sizeof(int));
    if (*seen) return ints_equal(*(const Ints *)*seen, axes) ? NULL : read_elsewhere;
    *seen = arena_copy(t->arena, &axes, sizeof axes);
    FOR_EACH_USE (use, value) {
        const Op *user = use_op(use);
        const char *obstacle = read_elsewhere;
        Ints next = axes;
        if (is_asked_for(user))
            obstacle = obstacle_where_asked(t, value, axes);
        else if (carry_axes(user, value, &next))
            obstacle = follow(t, op_result(user, 0), next);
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
    const Op *anchor = kernel_anchor(fused);
    if (may_repeat_epilogue(anchor))
        return "with an open number of columns, some elements are computed twice";
    Arena *arena = arena_create();
    bool reduces = anchor && op_class(anchor) == CLASS_REDUCE;
    Trace trace = {arena, new, reduces ? kernel_rounds(arena, body) : NULL, map_create(arena)};
    const char *obstacle = follow(&trace, old, plain_axes(old));
    arena_destroy(arena);
    return obstacle;
}

bool kernel_only_reshapes(const Op *op) {
    if (!op_is(op, "fused") || op_operand_count(op) != 1 || op_result_count(op) != 1) return false;
    const Value *value = op_operand(block_last(op_body(op)), 0);
    while (value_op_if(value, "reshape")) value = op_operand(value_op(value), 0);
    return !value_op(value);
}
