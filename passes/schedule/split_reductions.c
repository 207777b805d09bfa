/* A large reduction with few results becomes two: over its inner axes, and then over the rest.
 *
 * The first then has tasks for every thread, and each reads one short stretch of memory instead of
 * striding through all of it. The cut depends only on shapes, so the sums' order does too. */
#include <math.h>

#include "passes/pass.h"

enum {
    LARGE = 1 << 16,    /* elements */
    LEAST_ACROSS = 24,  /* elements for each partial result, where vectors lie across results */
    LEAST_ALONG = 2048, /* and where they lie along the reduced axes */
    ENOUGH_RESULTS = 16,
};

static bool lies_along(const Op *op) {
    const Value *result = op_result(op, 0);
    return dim_is(value_dim(result, value_rank(result) - 1), 1);
}

static bool has_too_few_tasks(const Target *target, const Op *op) {
    if (dim_typical(dims_product(value_shape(op_operand(op, 0)))) < LARGE) return false;
    if (target->gpu_arch) return reduction_starves_gpu(target, op);
    return !lies_along(op) || dim_typical(row_layout(op).rows) < ENOUGH_RESULTS;
}

static double identity(const Op *op) {
    Scalar scalar = op_def(op)->scalar;
    if (scalar == SCALAR_MIN || scalar == SCALAR_MAX)
        return scalar == SCALAR_MIN ? INFINITY : -INFINITY;
    return scalar == SCALAR_MUL;
}

/* The reduced axes, innermost first. */
typedef struct Cut {
    Ints inner, outer;
    int64_t least, run; /* elements for each partial result: wanted, and in the inner axes */
} Cut;

static Cut cut_between_axes(const Op *op) {
    const Value *x = op_operand(op, 0), *result = op_result(op, 0);
    Cut cut = {.least = lies_along(op) ? LEAST_ALONG : LEAST_ACROSS, .run = 1};
    for (int axis = value_rank(x) - 1; axis >= 0; axis--) {
        if (dim_equal(value_dim(x, axis), value_dim(result, axis))) continue;
        Ints *axes = cut.run < cut.least ? &cut.inner : &cut.outer;
        axes->at[axes->count++] = axis;
        if (axes == &cut.inner) cut.run *= dim_typical(value_dim(x, axis));
    }
    return cut;
}

/* How much of the last inner axis, of that size, to take at a time: a divisor if one is near. */
static int64_t piece_length(Cut cut, Dim size) {
    double wanted = fmax((double)cut.least, sqrt((double)cut.run));
    int64_t least = (int64_t)ceil(wanted * (double)dim_typical(size) / (double)cut.run);
    for (int64_t length = least; length < 4 * least; length++)
        if (dim_is(dim_mod(size, dim_of(length)), 0)) return length;
    return (least + GPU_VECTOR_BYTES - 1) / GPU_VECTOR_BYTES * GPU_VECTOR_BYTES;
}

/* Where whole axes give no cut, the outermost is made two, and padded if need be. */
static Value *split_within_axis(PassContext *context, Builder *b, const Op *op, Cut cut) {
    Value *x = op_operand(op, 0);
    int axis = (int)cut.inner.at[cut.inner.count - 1];
    Dims shape = value_shape(x), low = dims_repeat(shape.count, dim_of(0)), high = low;
    int64_t length = piece_length(cut, shape.at[axis]);
    pass_remark(context, op, "split: axis %d in pieces of %lld", axis, (long long)length);
    Dim pieces = dim_ceil_div(shape.at[axis], dim_of(length));
    high.at[axis] = dim_sub(dim_times(pieces, length), shape.at[axis]);
    if (!dim_is(high.at[axis], 0))
        x = ir_pad(b, x, ir_scalar(b, value_dtype(x), identity(op)), low, high);
    Dims front = dims_join(dims_slice(shape, 0, axis), DIMS(pieces, dim_of(length)));
    x = ir_reshape(b, x, dims_join(front, dims_slice(shape, axis + 1, shape.count)));
    for (int i = 0; i < cut.inner.count; i++) cut.inner.at[i]++;
    x = ir_reduce(b, op_name(op), ir_reduce(b, op_name(op), x, cut.inner), INTS(axis));
    return ir_reshape(b, x, value_shape(op_result(op, 0)));
}

static Value *split(PassContext *context, Builder *b, Op *op) {
    if (op_class(op) != CLASS_REDUCE) return NULL;
    Value *x = op_operand(op, 0);
    /* A 16-bit float is rounded only once. */
    if (value_dtype(x) == F16 || value_dtype(x) == BF16 || value_is_invariant(x) ||
        !has_too_few_tasks(pass_target(context), op))
        return NULL;
    Cut cut = cut_between_axes(op);
    /* A CPU has few enough threads to do without. */
    bool may_cut_axis =
        pass_target(context)->gpu_arch && cut.run >= 4 * cut.least && value_rank(x) < MAX_RANK;
    if ((!cut.outer.count && !may_cut_axis) || !pass_may_rewrite(context, op, "split")) return NULL;
    if (!cut.outer.count) return split_within_axis(context, b, op, cut);
    pass_remark(context, op, "split: %lld elements at a time first", (long long)cut.run);
    return ir_reduce(b, op_name(op), ir_reduce(b, op_name(op), x, cut.inner), cut.outer);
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
