/* How fast this machine can multiply and add, to set a kernel's speed against. */
#ifndef PGC_TOOLS_PGC_PEAK_H
#define PGC_TOOLS_PGC_PEAK_H

#include "ir/support/arena.h"

/* In f32 FLOPs a second, with the widest vectors, on that many threads at once. */
double measure_peak_flops(Arena *arena, int threads);

#endif
