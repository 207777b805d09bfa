/* A thread pool for many short jobs in a row. */
#ifndef PGC_RUNTIME_CPU_POOL_H
#define PGC_RUNTIME_CPU_POOL_H

#include "runtime/generated.h"

typedef struct Pool Pool;

/* A kernel with its arguments. */
typedef struct Job {
    Kernel *kernel;
    void *context;
    const int64_t *sizes;
    void *const *buffers;
    int64_t tasks;
} Job;

/* Where part `index` starts, when [0, total) is cut into `parts` nearly equal ones. */
static inline int64_t pgc_part_start(int64_t total, int64_t parts, int64_t index) {
    return (total * index + parts - 1) / parts;
}

/* `threads` counts the caller. Returns 0, or an errno value. */
int pgc_pool_create(int threads, Pool **pool);
void pgc_pool_destroy(Pool *pool);

/* Does all of the job's tasks, on the caller and on the workers. `pieces` is the number of parts
 * that the work is worth cutting into. One thread at a time may call this. */
void pgc_pool_run(Pool *pool, const Job *job, int64_t pieces);

#endif
