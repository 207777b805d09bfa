/* Launches whose arguments last from call to call. */
#include "runtime/launcher.h"

static void *address_of(const HostArguments *arguments, BufferSource source) {
    switch (source.kind) {
    case FROM_INPUTS: return arguments->inputs[source.index];
    case FROM_OUTPUTS: return arguments->outputs[source.index];
    case FROM_PARAMS: return arguments->params[source.index];
    default: return (char *)arguments->workspace + arguments->plan[source.index];
    }
}

static void find_buffers(const Launcher *launcher, LaunchCache *cache, const LaunchSeries *series) {
    int32_t count = cache->epoch == launcher->epoch ? series->callers_count : series->source_count;
    for (int32_t i = 0; i < count; i++)
        ((void **)cache)[series->sources[i].word] =
            address_of(launcher->arguments, series->sources[i]);
    cache->epoch = launcher->epoch;
}

void pgc_launch_cached(void *context, LaunchCache *cache, const LaunchSeries *series) {
    Launcher *launcher = context;
    find_buffers(launcher, cache, series);
    bool is_direct = launcher->threads == 1 && !launcher->profile;
    const int64_t *open_sizes = launcher->arguments->sizes;
    const CachedLaunch *launch = (const CachedLaunch *)(cache + 1);
    for (int32_t site = series->first_site, end = series->end_site; site < end; site++) {
        const int64_t *sizes = launch->check ? launch->check : open_sizes;
        if (!is_direct)
            pgc_launch(context, sizes, launch->kernel, launch->buffers, site, launch->tasks,
                       launch->flops, launch->bytes);
        else if (launch->tasks > 0 && !pgc_has_failed(launcher))
            launch->kernel(context, sizes, launch->buffers, 0, launch->tasks);
        launch = (const CachedLaunch *)(launch->buffers + launch->buffer_words);
    }
}
