/* Who last read and wrote each piece of shared memory, to find races whatever the schedule.
 * Only `bar.sync` and `bar.warp.sync` order accesses: a shuffle does not. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_SHADOW_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_SHADOW_H

#include "tests/cuda/stand_in/machine/warp.h"

typedef enum Use { READ, READ_BY_WARP, WRITE, WRITE_LATER, UPDATE } Use;

Shadow *make_shadow(Block *block);

/* A new block starts. */
void forget_shared(Block *block);

/* Checks and records that each lane of `mask` uses `bytes` at its offset in shared memory. */
void note_shared(Warp *warp, const Instruction *in, Mask mask, const uint32_t *offsets,
                 uint32_t bytes, Use use);

/* The data of a WRITE_LATER has arrived. */
void note_arrival(const Warp *warp, uint32_t offset, uint32_t bytes);

/* What the block, or these lanes, did so far comes before what they do next. */
void order_block(Block *block);
void order_lanes(Warp *warp, Mask lanes);

#endif
