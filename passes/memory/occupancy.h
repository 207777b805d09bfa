/* The buffers that have been given a place so far, searchable by lifetime. */
#ifndef PGC_PASSES_MEMORY_OCCUPANCY_H
#define PGC_PASSES_MEMORY_OCCUPANCY_H

#include "passes/pass.h"

typedef struct Occupancy Occupancy;

/* Empty, with room for these buffers. */
Occupancy *occupancy_create(Arena *arena, Buffers buffers);
void occupancy_add(Occupancy *occupancy, Buffer *buffer);

/* Lists those that are alive with `buffer`, stopping at `most`, and returns how many it listed. */
int occupancy_list(const Occupancy *occupancy, const Buffer *buffer, Buffer **list, int most);
/* Where the highest of those that are alive with `buffer` ends. */
int64_t occupancy_top(const Occupancy *occupancy, const Buffer *buffer);

#endif
