#include "ir/core/winograd.h"

#include "runtime/generated.h"

enum {
    LINE_FLOATS = BUFFER_ALIGNMENT / sizeof(float),
    SCRATCH_FLOATS = SCRATCH_BYTES / sizeof(float)
};

static bool are_ones(Ints list) { return ints_equal(list, ints_repeat(list.count, 1)); }

const char *winograd_obstacle(const Op *op) {
    const Value *filter = op_operand(op, 1);
    if (!op_is(op, "conv") || value_rank(filter) != 4 ||
        !dim_is(value_dim(filter, 2), WINOGRAD_TAPS) ||
        !dim_is(value_dim(filter, 3), WINOGRAD_TAPS))
        return "its filter is not 3x3";
    if (op_int(op, "groups") != 1) return "it has groups";
    if (!are_ones(op_ints(op, "strides")) || !are_ones(op_ints(op, "dilations")))
        return "it has a stride or a dilation";
    if (dim_is(dims_product(value_shape(filter)), 0)) return "its filter is empty";
    bool is_f32 = value_dtype(filter) == F32 && contraction_precision(op) == PRECISION_FP32;
    return is_f32 ? NULL : "it is not computed in f32";
}

int winograd_patch(const Op *op) { return op_is(op, "conv") ? (int)op_int(op, "winograd") : 0; }

Dims winograd_patches(const Op *conv, int patch) {
    Dims shape = value_shape(op_result(conv, 0));
    int down = op_bool(conv, "channels_last") ? 1 : 2;
    return DIMS(shape.at[0], dim_ceil_div(shape.at[down], dim_of(patch)),
                dim_ceil_div(shape.at[down + 1], dim_of(patch)));
}

WinogradTask kernel_winograd_task(const Op *fused) {
    Ints tile = op_ints(fused, "tile");
    return (WinogradTask){winograd_patch(kernel_anchor(fused)),
                          tile.at[0],
                          tile.at[1],
                          op_int(fused, "block"),
                          op_int(fused, "panels"),
                          op_int(fused, "depth"),
                          op_bool(fused, "by_line")};
}

/* An odd number of cache lines, so that a patch's points do not all fall in one set of the cache.
 */
static int64_t plane_of(int64_t floats) {
    return (((floats + LINE_FLOATS - 1) / LINE_FLOATS) | 1) * LINE_FLOATS;
}

WinogradScratch winograd_scratch(WinogradTask task) {
    int64_t points = task.patch + WINOGRAD_TAPS - 1, patches = task.rows * task.block;
    WinogradScratch scratch = {.input_plane = plane_of(patches * task.depth),
                               .sum_plane = plane_of(patches * task.columns)};
    scratch.inputs = plane_of(points * task.depth * task.columns);
    scratch.sums = scratch.inputs + points * points * scratch.input_plane;
    scratch.size = scratch.sums + task.panels * points * points * scratch.sum_plane;
    return scratch;
}

bool winograd_task_fits(WinogradTask task) { return winograd_scratch(task).size <= SCRATCH_FLOATS; }

void check_winograd_conv(Builder *b, const Op *conv) {
    if (!op_find_attr(conv, "winograd")) return;
    int64_t patch = op_int(conv, "winograd");
    if (patch != 2 && patch != WINOGRAD_PATCH)
        ir_error(b, "conv: expected 'winograd' to be 2 or %d", WINOGRAD_PATCH);
    else if (winograd_obstacle(conv))
        ir_error(b, "conv: cannot take 'winograd': %s", winograd_obstacle(conv));
}

void check_winograd_kernel(Builder *b, const Op *fused) {
    enum { MOST = 1 << 10 };
    WinogradTask task = kernel_winograd_task(fused);
    if (!task.patch || !op_find_attr(fused, "tile"))
        ir_error(b, "fused: only a conv with 'winograd' and a tile takes panels");
    else if (task.block < 1 || task.block > MOST || task.panels < 1 || task.panels > MOST ||
             task.depth < 1 || task.depth > MOST)
        ir_error(b, "fused: expected a block, panels and a depth, each from 1 to %d", MOST);
    else if (!winograd_task_fits(task))
        ir_error(b, "fused: a task would need %lld bytes of scratch memory, and has %d",
                 (long long)winograd_scratch(task).size * (long long)sizeof(float), SCRATCH_BYTES);
}
