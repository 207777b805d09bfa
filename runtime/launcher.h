/* Calls a host function and serves it. Generated code knows a launcher as `context`. */
#ifndef PGC_RUNTIME_LAUNCHER_H
#define PGC_RUNTIME_LAUNCHER_H

#include <stdatomic.h>

#include "runtime/group.h"
#include "runtime/load.h"

typedef struct Queue Queue;

typedef struct Copy {
    void *to;
    const void *from;
    size_t bytes;
} Copy;

typedef struct HostArguments {
    int64_t *sizes, *plan;
    void *const *params, *const *inputs, *const *outputs;
    void *workspace;
} HostArguments;

struct Launcher {
    const Description *description;
    const Device *device;
    Queue *queue;
    pgc_profile_entry *profile; /* NULL unless profiling */
    size_t profile_count;       /* one for each site of the last call */
    Region *regions;            /* for values that the workspace does not hold */
    Copy *stores;               /* pending */
    size_t store_count;
    const HostArguments *arguments; /* of the call in progress */
    /* Counts from 1, and changes whenever the params or the workspace may have moved. */
    int64_t epoch;
    const void *last_params, *last_workspace;
    Membership membership;

    atomic_bool failed;
    int64_t failed_check, failed_element;
    const char *failed_message; /* a C kernel's; NULL for a `check` */
    /* The first failure that is not a check's, which is reported in preference to one. */
    pgc_status status;
    pgc_error error;
};

static inline bool pgc_has_failed(const Launcher *launcher) {
    return atomic_load_explicit(&launcher->failed, memory_order_relaxed);
}

/* For `pgc_succeeds(launcher, f(..., pgc_first_error(launcher)))`, which fails the launcher if `f`
 * fails. */
bool pgc_succeeds(Launcher *launcher, pgc_status status);
static inline pgc_error *pgc_first_error(Launcher *launcher) {
    return launcher->status == PGC_OK ? &launcher->error : NULL;
}

/* `launcher` starts zeroed, and must be released even if this fails. */
pgc_status pgc_launcher_init(Launcher *launcher, const pgc_model *model,
                             const pgc_context_options *options, pgc_error *error);
/* `status` is as for pgc_device_release. */
pgc_status pgc_launcher_release(Launcher *launcher, pgc_status status, pgc_error *error);
/* Releases memory of the device, and fails the launcher if it cannot. */
void pgc_release_memory(Launcher *launcher, Region *region);

/* A call has these three parts. The last makes its stores, unless it has failed. */
void pgc_launcher_begin(Launcher *launcher);
void pgc_launcher_run(Launcher *launcher, HostFunction *host, const HostArguments *arguments);
pgc_status pgc_launcher_finish(Launcher *launcher, pgc_error *error);

/* Empties the profile, if there is one, for a call of `entry`. */
void pgc_launcher_begin_profile(Launcher *launcher, const EntryPoint *entry);

static inline void pgc_count_launch(const Launcher *launcher, int64_t site, double seconds,
                                    int64_t flops, int64_t bytes) {
    pgc_profile_entry *entry = &launcher->profile[site];
    entry->seconds += seconds;
    entry->flops += flops;
    entry->bytes += bytes;
}

/* Calls `prepare` or `init`, with threads and memory that last only as long as that. */
pgc_status pgc_call_once(const pgc_model *model, const GeneratedFunction *function,
                         void *const *params, void *const *outputs, int32_t threads,
                         pgc_error *error);

/* Refuses a number of threads that is negative or absurd. */
pgc_status pgc_check_threads(int64_t threads, pgc_error *error);

#endif
