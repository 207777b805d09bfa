/* How the kernels that are not contractions use a GPU. */
#ifndef PGC_PASSES_SCHEDULE_GPU_H
#define PGC_PASSES_SCHEDULE_GPU_H

#include "passes/schedule/tiles.h"

Schedule choose_gpu_schedule(const Target *target, const Op *kernel);

/* Whether one kernel for the reduction would leave most of the GPU idle for longer than it takes
 * to launch another. */
bool reduction_starves_gpu(const Target *target, const Op *reduction);

#endif
