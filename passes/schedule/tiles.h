/* The choice of register tiles, on which packing and scheduling must agree. */
#ifndef PGC_PASSES_SCHEDULE_TILES_H
#define PGC_PASSES_SCHEDULE_TILES_H

#include "passes/pass.h"

typedef struct Schedule {
    int64_t rows, columns;
    int64_t block, depth, run;
    bool copy_left, by_line, prefetch;
    int64_t threads, team;
    int64_t panels;
    bool prefetch_rows;
} Schedule;

/* For a kernel whose loops `anchor` shapes (NULL for a map) and that computes in `dtype`.
 * ir/core/kernel.h says what the fields mean. */
Schedule choose_schedule(const Target *target, const Op *anchor, DType dtype);

#endif
