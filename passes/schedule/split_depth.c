/* A contraction with too few tiles to fill a GPU becomes several over parts of its depth, side by
 * side in one op, and then their sum. The cut depends only on shapes, so the sums' order does too.
 */
#include "passes/schedule/block_tiles.h"

enum {
    MOST_PARTS = 256,
    WHOLE_STEPS = 32,   /* a matmul's part is a multiple of this */
    WHOLE_CHANNELS = 8, /* and a conv's of this many channels, which are copied together */
};

/* `shape` with two axes in the place of `axis`. */
static Dims with_axis_cut(Dims shape, int axis, Dim parts, Dim each) {
    return dims_join(dims_join(dims_slice(shape, 0, axis), DIMS(parts, each)),
                     dims_slice(shape, axis + 1, shape.count));
}

/* Pads `axis` with zeros and cuts it up. The new axis, which counts the parts, lies at `place`:
 * at `axis`, or just before. */
static Value *cut(Builder *b, Value *x, int axis, int place, Dim parts, Dim each) {
    Dims shape = value_shape(x), low = dims_repeat(shape.count, dim_of(0)), high = low;
    high.at[axis] = dim_sub(dim_mul(parts, each), shape.at[axis]);
    x = ir_pad(b, x, ir_scalar(b, value_dtype(x), 0), low, high);
    Ints perm = ints_range(0, shape.count + 1);
    perm.at[place] = axis;
    perm.at[axis] = place;
    return ir_transpose(b, ir_reshape(b, x, with_axis_cut(shape, axis, parts, each)), perm);
}

/* `partial` holds the elements of the op's result for each part, with the parts before `axis`. */
static Value *sum_of_parts(Builder *b, const Op *op, const Op *partial, int axis, Dim parts) {
    Dims shape = value_shape(op_result(op, 0));
    Value *sums =
        ir_reshape(b, ir_result(b, partial, 0), with_axis_cut(shape, axis, parts, shape.at[axis]));
    return ir_reshape(b, ir_reduce(b, "reduce_sum", sums, INTS(axis)), shape);
}

/* The parts are one more batch axis. */
static Value *split_matmul(Builder *b, const Op *op, int64_t count) {
    Product2D sizes = contraction_sizes(op);
    Value *left = op_operand(op, 0), *right = op_operand(op, 1);
    bool is_single = dim_is(sizes.batch, 1);
    if (is_single) {
        left = ir_reshape(b, left, DIMS(sizes.rows, value_dim(left, value_rank(left) - 1)));
        right = ir_reshape(b, right, DIMS(sizes.depth, sizes.columns));
    }
    Dim each = dim_times(dim_ceil_div(sizes.depth, dim_of(count * WHOLE_STEPS)), WHOLE_STEPS);
    Dim parts = dim_is_constant(each) ? dim_ceil_div(sizes.depth, each) : dim_of(count);
    left = cut(b, left, value_rank(left) - 1, value_rank(left) - 2, parts, each);
    right = cut(b, right, value_rank(right) - 2, value_rank(right) - 2, parts, each);
    return sum_of_parts(b, op, ir_clone(b, op, VALUES(left, right), NO_ATTRS),
                        is_single ? 0 : value_rank(op_result(op, 0)) - 2, parts);
}

/* The parts are groups of the input's channels, and each group has every output channel. */
static Value *split_conv(Builder *b, const Op *op, int64_t count) {
    Dims shape = value_shape(op_operand(op, 1));
    Dim parts = dim_of(count);
    shape.at[0] = dim_mul(shape.at[0], parts);
    shape.at[1] = dim_div(shape.at[1], parts);
    Value *filter = ir_reshape(b, cut(b, op_operand(op, 1), 1, 0, parts, shape.at[1]), shape);
    Op *partial =
        ir_clone(b, op, VALUES(op_operand(op, 0), filter), ATTRS(attr_int("groups", count)));
    return sum_of_parts(b, op, partial, op_bool(op, "channels_last") ? shape.count - 1 : 1, parts);
}

/* A result of open size may be large, and a 16-bit one is rounded only once. */
static int64_t most_parts(const Op *op) {
    if (!op_takes_block_tile(op)) return 1;
    const Value *result = op_result(op, 0), *left = op_operand(op, 0), *right = op_operand(op, 1);
    if (value_dtype(result) != F32 || !dims_are_constant(value_shape(result)) ||
        value_is_invariant(result) || value_rank(result) == MAX_RANK)
        return 1;
    if (op_is(op, "matmul"))
        return dim_equal(value_dim(left, value_rank(left) - 1), contraction_sizes(op).depth)
                   ? MOST_PARTS
                   : 1;
    int64_t channels = value_dim(right, 1).constant;
    return op_int(op, "groups") == 1 ? (channels & -channels) / WHOLE_CHANNELS : 1;
}

static void split_depth(PassContext *context, Function *function) {
    Builder *b = pass_builder(context);
    const Target *target = pass_target(context);
    if (!target->gpu_arch) return;
    FOR_EACH_NESTED_OP (op, function) {
        int64_t most = most_parts(op), parts = most > 1 ? choose_depth_parts(target, op, most) : 1;
        if (parts == 1 || !pass_may_rewrite(context, op, "split")) continue;
        pass_remark(context, op, "depth split: up to %lld parts", (long long)parts);
        builder_insert_before(b, op);
        Value *sum = op_is(op, "conv") ? split_conv(b, op, parts) : split_matmul(b, op, parts);
        if (value_is_poison(sum)) return;
        pass_replace(context, op, &sum);
    }
}

const Pass pass_split_depth = {
    .name = "split_depth",
    .help =
        "Cuts the depth of a matmul or conv with too few tiles to fill a GPU, and adds the parts",
    .run_on_function = split_depth,
};
