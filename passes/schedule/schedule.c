/* Annotates each kernel with how its loops are to be tiled for the target. */
#include "passes/schedule/block_tiles.h"
#include "passes/schedule/gpu.h"

static void schedule_kernel(const Target *target, Op *kernel) {
    const Op *anchor = kernel_anchor(kernel);
    Schedule schedule =
        target->gpu_arch
            ? choose_gpu_schedule(target, kernel)
            : choose_schedule(target, anchor, value_dtype(op_result(anchor ? anchor : kernel, 0)));
    op_annotate(kernel, attr_ints("tile", INTS(schedule.rows, schedule.columns)));
    if (schedule.block) op_annotate(kernel, attr_int("block", schedule.block));
    if (schedule.panels) op_annotate(kernel, attr_int("panels", schedule.panels));
    if (schedule.depth) op_annotate(kernel, attr_int("depth", schedule.depth));
    if (schedule.run > 1) op_annotate(kernel, attr_int("run", schedule.run));
    if (schedule.copy_left) op_annotate(kernel, attr_bool("copy_left", true));
    if (schedule.by_line) op_annotate(kernel, attr_bool("by_line", true));
    if (schedule.prefetch) op_annotate(kernel, attr_bool("prefetch", true));
    if (schedule.prefetch_rows) op_annotate(kernel, attr_bool("prefetch_rows", true));
    if (schedule.threads) op_annotate(kernel, attr_int("threads", schedule.threads));
    if (schedule.team) op_annotate(kernel, attr_int("team", schedule.team));
    BlockTile tile = target->gpu_arch ? choose_block_tile(target, anchor) : (BlockTile){0};
    if (tile.rows) kernel_set_block_tile(kernel, tile);
}

/* A schedule that is already there stays, so that one can be tried by editing the IR. */
static void schedule_kernels(PassContext *context, Function *function) {
    FOR_EACH_NESTED_OP (op, function) {
        if (op_can_anchor(op))
            pass_missed(context, op, "not scheduled: it is in no kernel; run fusion_group first");
        if (op_is(op, "fused") && pass_target(context)->gpu_arch &&
            op_is_direct(kernel_anchor(op))) {
            ir_error(pass_builder(context), "%s runs only on a CPU", op_name(kernel_anchor(op)));
            return;
        }
        if (op_is(op, "fused") && !op_find_attr(op, "tile") && !kernel_is_cascade(op) &&
            pass_may_rewrite(context, op, "tile"))
            schedule_kernel(pass_target(context), op);
    }
}

const Pass pass_schedule = {
    .name = "schedule",
    .help = "Chooses each kernel's register tile and cache blocking",
    .run_on_function = schedule_kernels,
};
