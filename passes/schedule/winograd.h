/* The schedule of a conv that the pass `winograd` has marked. */
#ifndef PGC_PASSES_SCHEDULE_WINOGRAD_H
#define PGC_PASSES_SCHEDULE_WINOGRAD_H

#include "passes/schedule/tiles.h"

Schedule schedule_winograd(const Target *target, const Op *conv);

#endif
