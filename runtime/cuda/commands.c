/* Writing down the host function's launches and copies. */
#include <string.h>

#include "runtime/cuda/copy_kernel.h"
#include "runtime/cuda/stream.h"
#include "runtime/launch_cache.h"

/* A kernel strides over the tasks that are beyond the grid. */
static unsigned blocks_for(int64_t tasks) {
    return tasks < INT32_MAX ? (unsigned)tasks : INT32_MAX;
}

/* Returns the room for the parameters after the failure record; NULL if the launcher has failed. */
static uint64_t *add_command(Launcher *launcher, const Command *command) {
    Queue *queue = launcher->queue;
    if (pgc_has_failed(launcher)) return NULL;
    Command *added = pgc_list_add(launcher, &queue->commands,
                                  sizeof(Command) + command->parameter_count * sizeof(uint64_t));
    if (!added) return NULL;
    *added = *command;
    added->parameters[0] = pgc_address(queue->failure.data);
    return added->parameters + 1;
}

void pgc_launch_on_gpu(void *context, const int64_t *sizes, int64_t number, void *const *buffers,
                       int64_t site, int64_t tasks, int64_t flops, int64_t bytes) {
    if (tasks <= 0) return;
    Launcher *launcher = context;
    const GpuEntry *kernel = &launcher->description->gpu->kernels[number];
    size_t size_count = launcher->description->size_count;
    uint64_t *parameters =
        add_command(launcher, &(Command){launcher->device->kernels[number], blocks_for(tasks),
                                         kernel->threads, kernel->shared_bytes, (int32_t)site,
                                         1 + size_count + kernel->buffer_count});
    if (!parameters) return;
    memcpy(parameters, sizes, size_count * sizeof *sizes);
    memcpy(parameters + size_count, (const void *)buffers, kernel->buffer_count * sizeof *buffers);
    if (launcher->profile) pgc_count_launch(launcher, site, 0, flops, bytes);
}

void pgc_launch_cached(void *context, LaunchCache *cache, const LaunchSeries *series) {
    const Launcher *launcher = context;
    const CachedLaunch *launch = pgc_first_launch(launcher, cache, series);
    for (int32_t site = series->first_site; site < series->end_site; site++) {
        if (launch->check)
            pgc_launch(context, launch->check, launch->kernel, launch->buffers, site, launch->tasks,
                       launch->flops, launch->bytes, launch->overlap);
        else
            pgc_launch_on_gpu(context, launcher->arguments->sizes, launch->number, launch->buffers,
                              site, launch->tasks, launch->flops, launch->bytes);
        launch = pgc_next_launch(launch);
    }
}

void pgc_copy(void *context, void *to, const void *from, int64_t bytes) {
    if (bytes <= 0) return;
    Launcher *launcher = context;
    unsigned blocks = blocks_for((bytes - 1) / ((int64_t)COPY_THREADS * COPY_VECTOR_BYTES) + 1);
    uint64_t *parameters = add_command(
        launcher, &(Command){launcher->device->copy, blocks, COPY_THREADS, 0, NO_SITE, 4});
    if (!parameters) return;
    parameters[0] = pgc_address(to);
    parameters[1] = pgc_address(from);
    parameters[2] = (uint64_t)bytes;
}
