/* Calls a host function and serves its launches. Generated code knows a launcher as `context`. */
#ifndef PGC_RUNTIME_LAUNCHER_H
#define PGC_RUNTIME_LAUNCHER_H

#include <stdatomic.h>

#include "runtime/description.h"
#include "runtime/pool.h"
#include "runtime/region.h"

typedef struct PendingStore {
    void *to;
    const void *from;
    size_t bytes;
} PendingStore;

typedef struct HostArguments {
    int64_t *sizes, *plan;
    void *const *params, *const *inputs, *const *outputs;
    void *workspace;
} HostArguments;

typedef struct Launcher {
    const Description *description;
    int threads;
    Pool *pool;
    pgc_parallel_for *parallel_for;
    void *callers_pool;
    pgc_profile_entry *profile; /* NULL unless profiling */
    size_t profile_count;       /* one for each site of the last call */
    Region *regions;            /* for values that the workspace does not hold */
    PendingStore *stores;
    size_t store_count;
    const HostArguments *arguments; /* of the call in progress */
    /* Counts from 1, and changes whenever the params or the workspace may have moved. */
    int64_t epoch;
    const void *last_params, *last_workspace;

    atomic_bool failed;
    int64_t failed_check, failed_element;
    const char *failed_message; /* a C kernel's; NULL for a `check` */
} Launcher;

static inline bool pgc_has_failed(const Launcher *launcher) {
    return atomic_load_explicit(&launcher->failed, memory_order_relaxed);
}

/* `launcher` starts zeroed, and must be released even if this fails. */
pgc_status pgc_launcher_init(Launcher *launcher, const Description *description,
                             const pgc_context_options *options, pgc_error *error);
void pgc_launcher_release(Launcher *launcher);

/* Fails if one of the program's checks does. */
pgc_status pgc_launcher_call(Launcher *launcher, HostFunction *host, const HostArguments *arguments,
                             pgc_error *error);

/* Makes the stores of the last call, which must have succeeded. */
void pgc_launcher_commit(const Launcher *launcher);
/* Empties the profile, if there is one, for a call of `entry`. */
void pgc_launcher_begin_profile(Launcher *launcher, const EntryPoint *entry);

/* Calls `prepare` or `init`, with threads and memory that last only as long as that. */
pgc_status pgc_call_once(const Description *description, const GeneratedFunction *function,
                         void *const *params, void *const *outputs, int32_t threads,
                         pgc_error *error);

/* Refuses a number of threads that is negative or absurd. */
pgc_status pgc_check_threads(int64_t threads, pgc_error *error);

#endif
