/* A large reduction with few results becomes two: over its inner axes, and then over the rest.
 *
 * The first then has tasks for every thread, and each reads one short stretch of memory instead of
 * striding through all of it. The cut depends only on shapes, so the sums' order does too. */
#include "passes/pass.h"

enum {
    LARGE = 1 << 16,    /* elements */
    LEAST_ACROSS = 24,  /* elements for each partial result, where vectors lie across results */
    LEAST_ALONG = 2048, /* and where they lie along the reduced axes */
    ENOUGH_RESULTS = 16,
};

static int64_t typical_size(const Value *x, int64_t axis) {
    return dim_typical(value_dim(x, (int)axis));
}

static Value *split(PassContext *context, Builder *b, Op *op) {
    if (op_class(op) != CLASS_REDUCE) return NULL;
    Value *x = op_operand(op, 0), *result = op_result(op, 0);
    /* A 16-bit float is rounded only once. */
    if (value_dtype(x) == F16 || value_dtype(x) == BF16 || value_is_invariant(x) ||
        dim_typical(dims_product(value_shape(x))) < LARGE)
        return NULL;
    bool along = dim_is(value_dim(result, value_rank(x) - 1), 1);
    if (along && dim_typical(dims_product(value_shape(result))) >= ENOUGH_RESULTS) return NULL;

    Ints inner = {0}, outer = {0};
    int64_t run = 1;
    for (int axis = value_rank(x) - 1; axis >= 0; axis--) {
        if (dim_equal(value_dim(x, axis), value_dim(result, axis))) continue;
        Ints *axes = run < (along ? LEAST_ALONG : LEAST_ACROSS) ? &inner : &outer;
        axes->at[axes->count++] = axis;
        if (axes == &inner) run *= typical_size(x, axis);
    }
    if (!outer.count || !pass_may_rewrite(context, op, "split")) return NULL;
    pass_remark(context, op, "split: %lld elements at a time first", (long long)run);
    return ir_reduce(b, op_name(op), ir_reduce(b, op_name(op), x, inner), outer);
}

static void split_reductions(PassContext *context, Function *function) {
    Builder *b = pass_builder(context);
    FOR_EACH_NESTED_OP (op, function) {
        builder_insert_before(b, op);
        Value *result = split(context, b, op);
        if (result) pass_replace(context, op, &result);
    }
}

const Pass pass_split_reductions = {
    .name = "split_reductions",
    .help = "Does a large reduction with few results in two steps, so that threads can share it",
    .run_on_function = split_reductions,
};
