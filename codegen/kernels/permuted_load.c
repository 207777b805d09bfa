/* Elements that lie in a few short runs, as those of a channel shuffle or a stride of 2 do, are
 * loaded as whole vectors and put in order in registers: a fraction of what a gather costs. */
#include "codegen/kernels/kernel.h"

enum { MOST_LANES = 64, LANES_FOR_A_RUN = 4, MOST_RUNS = 4 };

typedef struct Pattern {
    Dim origin;                   /* the first lane's offset */
    int64_t distance[MOST_LANES]; /* of each lane's from it */
    int count;
} Pattern;

/* Distances from `first` to `last`, which one vector covers. */
typedef struct Stretch {
    int64_t first, last;
} Stretch;

static bool find_pattern(const KernelBuilder *k, Dim offset, Pattern *p) {
    Span span = k->span;
    if (!span.active || span.may_be_off || span.lanes > MOST_LANES) return false;
    p->origin = dim_substitute(offset, span.lane, dim_of(0));
    p->count = span.active;
    if (!dim_is_valid(p->origin) || loop_dim_lanes(k->f, p->origin) > 1) return false;
    for (int i = 0; i < p->count; i++) {
        Dim distance = dim_sub(dim_substitute(offset, span.lane, dim_of(i)), p->origin);
        if (!dim_is_valid(distance) || !dim_is_constant(distance)) return false;
        p->distance[i] = distance.constant;
    }
    return true;
}

/* The lowest run past `done`. It starts at INT64_MAX if there is none. */
static Stretch next_run(const Pattern *p, int64_t done, int lanes) {
    int64_t first = INT64_MAX;
    for (int i = 0; i < p->count; i++)
        if (p->distance[i] > done && p->distance[i] < first) first = p->distance[i];
    Stretch run = {first, first};
    for (int i = 0; i < p->count; i++)
        if (p->distance[i] > run.last && p->distance[i] - first < lanes) run.last = p->distance[i];
    return run;
}

static Inst *load_run(KernelBuilder *k, Place place, const Pattern *p, Stretch run) {
    Span outer = k->span;
    k->span = span_create(k->f, dim_plus(p->origin, run.first), dim_of(run.last - run.first + 1),
                          outer.lanes);
    place.offset = k->span.index;
    Inst *vector = kernel_load(k, place);
    k->span = outer;
    return vector;
}

Inst *load_permuted(KernelBuilder *k, Place place) {
    Pattern p;
    int lanes = k->span.lanes, count = 0;
    if (k->target->gpu_arch || !find_pattern(k, place.offset, &p)) return NULL;
    Stretch runs[MOST_RUNS];
    for (Stretch run = next_run(&p, INT64_MIN, lanes); run.first != INT64_MAX;
         run = next_run(&p, run.last, lanes)) {
        if (count == MOST_RUNS || count * LANES_FOR_A_RUN > lanes) return NULL;
        runs[count++] = run;
    }
    Inst *result = NULL;
    for (int r = 0; r < count; r++) {
        Inst *vector = load_run(k, place, &p, runs[r]);
        uint8_t *sources = NEW_ARRAY(k->f->arena, uint8_t, lanes);
        for (int i = 0; i < lanes; i++) {
            bool is_here =
                i < p.count && p.distance[i] >= runs[r].first && p.distance[i] <= runs[r].last;
            sources[i] = (uint8_t)(is_here ? lanes + p.distance[i] - runs[r].first : i);
        }
        result = loop_permute(k->f, result ? result : vector, vector, sources);
    }
    return result;
}
