/* Launches whose arguments last from call to call. */
#ifndef PGC_RUNTIME_LAUNCH_CACHE_H
#define PGC_RUNTIME_LAUNCH_CACHE_H

#include "runtime/launcher.h"

static inline void *pgc_source_address(const HostArguments *arguments, BufferSource source) {
    switch (source.kind) {
    case FROM_INPUTS: return arguments->inputs[source.index];
    case FROM_OUTPUTS: return arguments->outputs[source.index];
    case FROM_PARAMS: return arguments->params[source.index];
    default: return (char *)arguments->workspace + arguments->plan[source.index];
    }
}

/* Brings the addresses of all the series' buffers up to date. */
static inline const CachedLaunch *pgc_first_launch(const Launcher *launcher, LaunchCache *cache,
                                                   const LaunchSeries *series) {
    int32_t count = cache->epoch == launcher->epoch ? series->callers_count : series->source_count;
    for (int32_t i = 0; i < count; i++)
        ((void **)cache)[series->sources[i].word] =
            pgc_source_address(launcher->arguments, series->sources[i]);
    cache->epoch = launcher->epoch;
    return (const CachedLaunch *)(cache + 1);
}

static inline const CachedLaunch *pgc_next_launch(const CachedLaunch *launch) {
    return (const CachedLaunch *)(launch->buffers + launch->buffer_words);
}

#endif
