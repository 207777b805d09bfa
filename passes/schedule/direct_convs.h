#ifndef PGC_PASSES_SCHEDULE_DIRECT_CONVS_H
#define PGC_PASSES_SCHEDULE_DIRECT_CONVS_H

#include "passes/schedule/tiles.h"

/* For an op of ir/ops/direct.h. */
Schedule schedule_direct(const Target *target, const Op *op, int64_t lanes);

#endif
