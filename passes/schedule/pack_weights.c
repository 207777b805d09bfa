/* Lays weights out in the order in which their kernel reads them: in panels as wide as its tile.
 *
 * The weight w becomes unpack(pack(w)). Packing is ordinary invariant ops, which later move to
 * `prepare`; unpacking is a view, which fuses into the kernel and leaves contiguous loads.
 * A filter that changes is packed by a kernel in each run; a matmul then packs as it goes. */
#include "passes/schedule/block_tiles.h"
#include "passes/schedule/tiles.h"

/* [batch, columns, rest...] as a view of [panels, batch, rest..., width]. */
static Value *through_panels(Builder *b, Value *w, int64_t width) {
    Dims shape = value_shape(w), rest = dims_slice(shape, 2, shape.count);
    Dim panels = dim_ceil_div(shape.at[1], dim_of(width));
    Dims low = dims_repeat(shape.count, dim_of(0)), high = low;
    high.at[1] = dim_sub(dim_times(panels, width), shape.at[1]);
    w = ir_pad(b, w, ir_scalar(b, value_dtype(w), 0), low, high);
    w = ir_reshape(b, w, dims_join(DIMS(shape.at[0], panels, dim_of(width)), rest));
    Ints perm = ints_range(1, shape.count + 2);
    perm.at[1] = 0;
    perm.at[shape.count] = 2;
    return ir_unpack(b, ir_transpose(b, w, perm), 1, shape.at[1]);
}

static Value *swap_last_axes(Builder *b, Value *w) {
    Ints perm = ints_range(0, value_rank(w));
    perm.at[perm.count - 1] = perm.count - 2;
    perm.at[perm.count - 2] = perm.count - 1;
    return ir_transpose(b, w, perm);
}

/* The kernel goes tap by tap, and through the input channels of each. Winograd's takes all the taps
 * of a channel together. */
static Value *pack_filter(Builder *b, const Op *conv, int64_t width) {
    Value *filter = op_operand(conv, 1);
    Dims shape = value_shape(filter);
    Dim groups = dim_of(op_is_depthwise_conv(conv) ? 1 : op_int(conv, "groups"));
    Dim taps = dims_product(dims_slice(shape, 2, shape.count));
    Value *w = ir_reshape(b, filter, DIMS(groups, dim_div(shape.at[0], groups), shape.at[1], taps));
    if (winograd_patch(conv)) return ir_reshape(b, through_panels(b, w, width), shape);
    w = through_panels(b, swap_last_axes(b, w), width);
    return value_is_poison(w) ? w : ir_reshape(b, swap_last_axes(b, w), shape);
}

static Value *pack_matrix(Builder *b, Value *matrix, int64_t width) {
    Dims shape = value_shape(matrix);
    int rows = shape.count - 2;
    Dim batch = dims_product(dims_slice(shape, 0, rows));
    Value *w = ir_reshape(b, matrix, DIMS(batch, shape.at[rows], shape.at[rows + 1]));
    w = through_panels(b, swap_last_axes(b, w), width);
    return value_is_poison(w) ? w : ir_reshape(b, swap_last_axes(b, w), shape);
}

/* A product of one row waits for memory, which delivers several streams faster than one. */
static int64_t cpu_panel_width(const Target *target, const Op *op) {
    enum { STREAMS = 4, CACHE_LINE_FLOATS = 16 };
    Schedule tile = choose_schedule(target, op, value_dtype(op_operand(op, 1)));
    if (op_is_depthwise_conv(op) || !dim_is(contraction_sizes(op).rows, 1)) return tile.columns;
    if (tile.columns % (STREAMS * CACHE_LINE_FLOATS) == 0) return tile.columns / STREAMS;
    return tile.columns % CACHE_LINE_FLOATS ? tile.columns : CACHE_LINE_FLOATS;
}

static Value *pack(PassContext *context, Builder *b, Op *op) {
    Value *weights = op_operand(op, 1);
    if (is_packed(weights)) return NULL;
    if (op_is(op, "matmul") && !value_is_invariant(weights)) {
        pass_missed(context, op, "not packed: its second operand may differ from run to run");
        return NULL;
    }
    if (value_is_invariant(op_result(op, 0))) return NULL;
    const Target *target = pass_target(context);
    int64_t width = target->gpu_arch ? gpu_panel_width(op) : cpu_panel_width(target, op);
    pass_remark(context, op, "weights packed in panels of %lld columns", (long long)width);
    weights = op_is(op, "conv") ? pack_filter(b, op, width) : pack_matrix(b, weights, width);
    return ir_result(b, ir_clone(b, op, VALUES(op_operand(op, 0), weights), NO_ATTRS), 0);
}

const Pass pass_pack_weights = {
    .name = "pack_weights",
    .help = "Stores the weights of convs and matmuls in the order in which their kernels read them",
    .rules = (const Rule[]){{"filter", "conv", pack}, {"matrix", "matmul", pack}, {0}},
};
