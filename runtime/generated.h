/* The private interface between generated code and the runtime. All of it has hidden visibility. */
#ifndef PGC_RUNTIME_GENERATED_H
#define PGC_RUNTIME_GENERATED_H

#include <stdint.h>

/* Does tasks [begin, end). Tasks are independent, and their results do not depend on how they are
 * shared out. A kernel uses less than 64 KB of stack. */
typedef void Kernel(void *context, const int64_t *sizes, void *const *buffers, int64_t begin,
                    int64_t end);

/* Computes all that follows from the open sizes, which are in the program's order:
 *   plan[0]   the workspace's size in bytes
 *   then      every dimension of every output, in order
 *   then      the left and the right side of each requirement, in order
 *   then      what only the host function uses, among it the caches, which this empties. */
typedef void PlanFunction(const int64_t *sizes, int64_t *plan);

/* Launches the kernels in order, and writes the sizes that it finds. `params` has a pointer for
 * each of the program's params: into the state, for mutable ones. The outputs of `prepare` are the
 * prepared params of the same names.
 * The workspace is aligned to 64 bytes; the other buffers need only the alignment of their
 * elements, but are faster with 64. */
typedef void HostFunction(void *context, int64_t *sizes, int64_t *plan, void *const *params,
                          void *const *inputs, void *const *outputs, void *workspace);

/* Runs tasks [0, tasks) of `kernel` and waits for them; does nothing once the run has failed.
 * `site` numbers the launch within its function. `flops` and `bytes` say how much it does, and
 * `overlap` how many flops are done twice wherever the tasks are cut between two calls. */
void pgc_launch(void *context, const int64_t *sizes, Kernel *kernel, void *const *buffers,
                int64_t site, int64_t tasks, int64_t flops, int64_t bytes, int64_t overlap);

/* The same for kernel `number` of the description's GpuCode, which need not have run on return.
 * There pgc_launch is only for C kernels. */
void pgc_launch_on_gpu(void *context, const int64_t *sizes, int64_t number, void *const *buffers,
                       int64_t site, int64_t tasks, int64_t flops, int64_t bytes);

/* A series of launches keeps its arguments in the plan: a LaunchCache, then a CachedLaunch for
 * each. The host writes them if the epoch is 0, all but the addresses of the buffers. */
typedef struct LaunchCache {
    int64_t epoch; /* the launcher's, when those addresses were found */
} LaunchCache;

typedef struct CachedLaunch {
    union {
        Kernel *kernel;
        int64_t number; /* on a GPU */
    };
    const int64_t *check; /* what a C kernel takes in place of the sizes; else NULL */
    int64_t tasks, flops, bytes, overlap, buffer_words;
    void *buffers[];
} CachedLaunch;

enum { FROM_INPUTS, FROM_OUTPUTS, FROM_PARAMS, FROM_WORKSPACE, FROM_REGIONS };

typedef struct BufferSource {
    int32_t kind;
    int32_t index; /* in that array; for the workspace, of the offset in the plan */
    int32_t word;  /* where the cache holds the address */
} BufferSource;

typedef struct LaunchSeries {
    int32_t first_site, end_site;
    int32_t callers_count, source_count; /* the caller's come first: they change with each call */
    BufferSource sources[];              /* none from a region */
} LaunchSeries;

void pgc_launch_cached(void *context, LaunchCache *cache, const LaunchSeries *series);

/* For a kernel on a CPU: SCRATCH_BYTES of its own, aligned to 64, until it returns them. */
enum { SCRATCH_BYTES = 1 << 20 };
void pgc_borrow_scratch(void *context, void **scratch);
void pgc_return_scratch(void *context, const void *scratch);

/* Called by a kernel, on any thread, when a `check` fails on the element `found`. */
void pgc_check_failed(void *context, int64_t check, int64_t found);
/* The same when a C kernel fails: the check names its op, and `message` is a string literal. */
void pgc_kernel_failed(void *context, int64_t check, const char *message);

/* For the host's control flow. Once the run has failed these touch no tensor, and read 0. */
/* Makes a region of the context hold `bytes`, perhaps losing its contents, and sets places[region].
 */
void pgc_reserve(void *context, int64_t region, int64_t bytes, void **places);
/* Puts `bytes` after the first `kept` of a region, which grows if it must; sets places[region]. */
void pgc_append(void *context, int64_t region, int64_t kept, const void *from, int64_t bytes,
                void **places);
void pgc_copy(void *context, void *to, const void *from, int64_t bytes);
/* A copy into the state, which is made only when the whole call has succeeded. */
void pgc_store(void *context, void *to, const void *from, int64_t bytes);
void pgc_read_condition(void *context, const uint8_t *condition, int64_t *value);
/* Fails `check` if the count cannot be a size. */
void pgc_read_size(void *context, int64_t check, const int64_t *count, int64_t *size);

/* Collectives. These go on once the run has failed, since other ranks wait for them. */
typedef struct CollectiveSite {
    int32_t number;      /* as for a launch */
    int32_t kind, dtype; /* as in a pgc_collective */
    int32_t root;
    int32_t has_open_size;
} CollectiveSite;

/* `to` may be `from`, and is not to be touched until the collective is finished. */
void pgc_start_collective(void *context, const CollectiveSite *site, void *to, const void *from,
                          int64_t count);
void pgc_finish_collective(void *context, int64_t site);
void pgc_write_rank(void *context, int64_t *to);
/* Finishes all of them, and fails the run if that of any rank has failed. It must come before the
 * state is changed. */
void pgc_agree(void *context);

#endif
