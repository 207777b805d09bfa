#include "ir/core/block_tile.h"

#include "ir/core/kernel.h"

/* A thread has at most 255 registers, and a block 65,536. */
enum { LEAST_EXTENT = 16, WIDEST_WARP = 64, WIDEST_BLOCK = 256, MOST_WARPS = 8, MOST_STAGES = 4 };

BlockTile kernel_block_tile(const Op *fused) {
    Ints block = op_ints(fused, "block_tile"), warp = op_ints(fused, "warp_tile");
    return (BlockTile){(int)block.at[0], (int)block.at[1], (int)block.at[2],
                       (int)warp.at[0],  (int)warp.at[1],  (int)op_int(fused, "stages")};
}

void kernel_set_block_tile(Op *fused, BlockTile tile) {
    op_annotate(fused, attr_int("threads", block_tile_threads(tile)));
    op_annotate(fused, attr_ints("block_tile", INTS(tile.rows, tile.columns, tile.depth)));
    op_annotate(fused, attr_ints("warp_tile", INTS(tile.warp_rows, tile.warp_columns)));
    op_annotate(fused, attr_int("stages", tile.stages));
}

int block_tile_threads(BlockTile tile) {
    return WARP_SIZE * (tile.rows / tile.warp_rows) * (tile.columns / tile.warp_columns);
}

static int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

static bool are_extents(Ints list, Ints least, Ints most) {
    for (int i = 0; i < list.count && i < most.count; i++)
        if (list.at[i] < least.at[i] || list.at[i] > most.at[i] || list.at[i] & (list.at[i] - 1))
            return false;
    return list.count == most.count;
}

void check_block_tile(Builder *b, const Op *fused) {
    if (!op_find_attr(fused, "block_tile") && !op_find_attr(fused, "warp_tile") &&
        !op_find_attr(fused, "stages"))
        return;
    Ints warp = op_ints(fused, "warp_tile");
    int64_t stages = op_int(fused, "stages"), threads = op_int(fused, "threads");
    if (!op_takes_block_tile(kernel_anchor(fused)))
        ir_error(b, "fused: only a matmul or conv that sums in f32 takes a block_tile");
    else if (!are_extents(warp, ints_repeat(2, LEAST_EXTENT), ints_repeat(2, WIDEST_WARP)))
        ir_error(b, "fused: expected a warp_tile of two powers of two from %d to %d", LEAST_EXTENT,
                 WIDEST_WARP);
    else if (!are_extents(op_ints(fused, "block_tile"), INTS(warp.at[0], warp.at[1], LEAST_EXTENT),
                          INTS(WIDEST_BLOCK, WIDEST_BLOCK, WIDEST_WARP)))
        ir_error(b,
                 "fused: expected a block_tile of powers of two: rows and columns from the "
                 "warp_tile's to %d, and a depth from %d to %d",
                 WIDEST_BLOCK, LEAST_EXTENT, WIDEST_WARP);
    else if (stages < 2 || stages > MOST_STAGES)
        ir_error(b, "fused: expected 2 to %d stages", MOST_STAGES);
    else if (threads != block_tile_threads(kernel_block_tile(fused)) ||
             threads / WARP_SIZE > MOST_WARPS)
        ir_error(b, "fused: expected %d threads for each warp_tile, and at most %d of those",
                 WARP_SIZE, MOST_WARPS);
}

bool op_takes_block_tile(const Op *op) {
    if (!op || op_class(op) != CLASS_CONTRACTION || op_is_depthwise_conv(op)) return false;
    DType dtype = value_dtype(op_result(op, 0));
    return dtype_is_float(dtype) && dtype != F64;
}

Precision multiplier_for(const Op *contraction, const Target *target) {
    if (target->gpu_version < 80) return PRECISION_FP32;
    if (value_dtype(op_operand(contraction, 0)) == BF16) return PRECISION_BF16;
    return contraction_precision(contraction);
}

int64_t block_tile_slot_bytes(BlockTile tile, int extent, Precision multiplier) {
    int64_t line = (int64_t)tile.depth * staged_bytes(multiplier);
    return max(extent * (line + GPU_VECTOR_BYTES), (extent + LINE_PADDING) * line);
}

int64_t block_tile_shared_bytes(BlockTile tile, Precision multiplier) {
    int64_t stage = block_tile_slot_bytes(tile, tile.rows, multiplier) +
                    block_tile_slot_bytes(tile, tile.columns, multiplier);
    int64_t totals = (int64_t)tile.rows * (tile.columns + LINE_PADDING) * (int64_t)sizeof(float);
    return max(tile.stages * stage, totals);
}
