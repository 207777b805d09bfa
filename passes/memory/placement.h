/* Giving each buffer an offset in the workspace. */
#ifndef PGC_PASSES_MEMORY_PLACEMENT_H
#define PGC_PASSES_MEMORY_PLACEMENT_H

#include "passes/pass.h"

void sort_largest_first(Buffers buffers);
/* Sets the offsets so that only those never alive together share memory, and returns the end. */
int64_t place_buffers(Buffers buffers);
/* Annotates every op that takes `offsets`. */
void record_offsets(const Function *function, Buffers buffers);

#endif
