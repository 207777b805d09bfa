/* The cost model of a GPU's contractions, on which splitting, packing and scheduling agree. */
#ifndef PGC_PASSES_SCHEDULE_BLOCK_TILES_H
#define PGC_PASSES_SCHEDULE_BLOCK_TILES_H

#include "passes/pass.h"

/* Zeros for an op that takes none, or is too small to gain from one. */
BlockTile choose_block_tile(const Target *target, const Op *op);
/* Into how many parts, a power of two up to `most`, its depth is best cut. */
int64_t choose_depth_parts(const Target *target, const Op *op, int64_t most);
/* How many columns of its weights are to lie side by side. */
int64_t gpu_panel_width(const Op *op);

#endif
