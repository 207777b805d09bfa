/* Launches of a cached function. Each series of them becomes a LaunchCache in the plan, which the
 * host fills when it finds it empty, and a constant LaunchSeries; see runtime/generated.h. */
#include <string.h>

#include "codegen/c_call.h"
#include "codegen/host_builder.h"

bool host_can_cache(Host *h, const Op *op) {
    if (!function_is_cached(h->code.function)) return false;
    for (int i = 0; i < launch_buffer_count(op); i++)
        if (host_source(h, launch_buffer(op, i)).kind == FROM_REGIONS) return false;
    return !op_needs_found_size(op);
}

typedef VEC(BufferSource) Sources;

typedef struct CacheWriter {
    Host *h;
    Inst *cache;
    int words;
    Sources callers, own;
} CacheWriter;

static void put(const CacheWriter *w, int field, Inst *value) {
    loop_store_item(w->h->f, w->cache, w->words + field, value);
}

static void write_launch(CacheWriter *w, const Op *op) {
    LoopFunction *f = w->h->f;
    Launch launch = host_prepare_launch(w->h, op);
    put(w, FIELD(CachedLaunch, kernel), launch.kernel);
    put(w, FIELD(CachedLaunch, check), launch.check ? launch.check : loop_int(f, I64, 0));
    put(w, FIELD(CachedLaunch, tasks), loop_index(f, launch.tasks));
    put(w, FIELD(CachedLaunch, flops), loop_index(f, launch.flops));
    put(w, FIELD(CachedLaunch, bytes), loop_index(f, launch.bytes));
    put(w, FIELD(CachedLaunch, overlap), loop_index(f, launch.overlap));
    put(w, FIELD(CachedLaunch, buffer_words), loop_int(f, I64, launch_words(op, w->h->target)));
    w->words += WORDS(CachedLaunch);
    if (launch.check) emit_c_call(f, op, loop_address(f, w->cache, I64, dim_of(w->words)));
    for (int i = 0; i < launch_buffer_count(op); i++) {
        BufferSource source = host_source(w->h, launch_buffer(op, i));
        source.word = w->words + launch_buffer_word(op, w->h->target, i);
        bool is_callers = source.kind == FROM_INPUTS || source.kind == FROM_OUTPUTS;
        Sources *list = is_callers ? &w->callers : &w->own;
        VEC_PUSH(f->arena, list, source);
    }
    w->words += launch_words(op, w->h->target);
}

static Inst *series_table(CacheWriter *w) {
    Host *h = w->h;
    Sources all = w->callers;
    for (int i = 0; i < w->own.count; i++) VEC_PUSH(h->f->arena, &all, w->own.items[i]);
    size_t source_bytes = (size_t)all.count * sizeof(BufferSource);
    LaunchSeries *series = arena_alloc(h->f->arena, sizeof *series + source_bytes);
    int end = h->code.sites.count;
    *series = (LaunchSeries){end - h->series.count, end, w->callers.count, all.count};
    if (source_bytes) memcpy(series->sources, all.items, source_bytes);
    return loop_table(h->f, series, (int64_t)(sizeof *series + source_bytes));
}

void host_end_series(Host *h) {
    if (!h->series.count) return;
    LoopFunction *f = h->f;
    CacheWriter w = {h, loop_address(f, h->slots, I64, dim_of(h->plan.length)), WORDS(LaunchCache)};
    WHEN (f, loop_with(f, SCALAR_EQ, loop_load_item(f, w.cache, I64, FIELD(LaunchCache, epoch)), 0))
        for (int i = 0; i < h->series.count; i++) write_launch(&w, h->series.items[i]);
    loop_call(f, "pgc_launch_cached", (Inst *[]){h->context, w.cache, series_table(&w)}, 3);
    plan_add_cache(&h->plan, w.words);
    h->series.count = 0;
}
