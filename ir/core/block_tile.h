/* How a GPU's blocks share out a matmul or conv. These annotations of `fused` go together:
 *
 *   block_tile = [rows, columns, depth]   A task computes rows by columns, `depth` at a step.
 *   warp_tile = [rows, columns]           The part of them that one warp has in its registers.
 *   stages = count                        How many steps' operands shared memory holds at once. */
#ifndef PGC_IR_CORE_BLOCK_TILE_H
#define PGC_IR_CORE_BLOCK_TILE_H

#include "ir/core/opdef.h"
#include "ir/core/target.h"

typedef struct BlockTile {
    int rows, columns, depth;
    int warp_rows, warp_columns;
    int stages;
} BlockTile;

/* Zeros if it has none. */
BlockTile kernel_block_tile(const Op *fused);
void kernel_set_block_tile(Op *fused, BlockTile tile);
/* Reports with `ir_error`. */
void check_block_tile(Builder *b, const Op *fused);
int block_tile_threads(BlockTile tile);

/* Whether it is a matmul or a conv, other than a depthwise one, that sums in f32. */
bool op_takes_block_tile(const Op *op);
/* What the target's tensor cores take its operands as; PRECISION_FP32 if they cannot be used. */
Precision multiplier_for(const Op *contraction, const Target *target);
static inline int staged_bytes(Precision multiplier) {
    return multiplier == PRECISION_BF16 ? 2 : 4;
}

/* Lines in shared memory are padded, so that those read together lie in different banks: by
 * GPU_VECTOR_BYTES if they run along the depth, and else by this many elements. */
enum { LINE_PADDING = 8 };
/* The room for one step of an operand with `extent` rows or columns, whichever way its lines run.
 */
int64_t block_tile_slot_bytes(BlockTile tile, int extent, Precision multiplier);
/* The room for all the stages. In the end, the totals take their place. */
int64_t block_tile_shared_bytes(BlockTile tile, Precision multiplier);

#endif
