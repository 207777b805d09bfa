/* How the kernels that are not contractions use a GPU. */
#ifndef PGC_PASSES_SCHEDULE_GPU_H
#define PGC_PASSES_SCHEDULE_GPU_H

#include "passes/schedule/tiles.h"

Schedule choose_gpu_schedule(const Target *target, const Op *kernel);

#endif
