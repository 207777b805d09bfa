/* On the CPU nothing waits in the queue: a launch is shared among threads, and done on return. */
#include "runtime/queue.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cpu.h"
#include "runtime/cpu/pool.h"
#include "runtime/cpu/scratch.h"
#include "runtime/cpu_count.h"
#include "runtime/error.h"
#include "runtime/launch_cache.h"

enum {
    /* What a fast core does in about a microsecond: the least that is worth handing over. */
    FLOPS_PER_PIECE = 64 << 10,
    BYTES_PER_PIECE = 32 << 10,
    /* Sharing a shorter launch saves less than it costs to move its data between the caches. */
    FEWEST_PIECES_TO_SHARE = 12,
    /* A piece is at least this many times the work that cutting it off repeats. */
    OVERLAPS_PER_PIECE = 16,
    /* Lets the caller's pool even out its threads' speeds. */
    PIECES_PER_CALLERS_THREAD = 4,
};

struct Queue {
    int threads;
    Pool *pool;
    pgc_parallel_for *parallel_for;
    void *callers_pool;
    Scratch *scratch;
};

pgc_status pgc_queue_create(Launcher *launcher, const pgc_context_options *options,
                            pgc_error *error) {
    Queue *queue = launcher->queue = calloc(1, sizeof(Queue));
    if (!queue) return OUT_OF_MEMORY(error);
    *queue = (Queue){options->threads ? options->threads : pgc_available_cpus(), NULL,
                     options->parallel_for, options->pool};
    queue->scratch = pgc_scratch_create(queue->threads);
    if (!queue->scratch) return OUT_OF_MEMORY(error);
    if (queue->threads == 1 || queue->parallel_for) return PGC_OK;
    int failure = pgc_pool_create(queue->threads, &queue->pool);
    if (!failure) return PGC_OK;
    return FAIL(error, PGC_NO_RESOURCES, "cannot start %d threads: %s", queue->threads,
                strerror(failure));
}

void pgc_queue_free(Launcher *launcher) {
    if (!launcher->queue) return;
    pgc_pool_destroy(launcher->queue->pool);
    pgc_scratch_destroy(launcher->queue->scratch);
    free(launcher->queue);
}

void pgc_queue_begin(Launcher *launcher) { (void)launcher; }
void pgc_queue_end(Launcher *launcher) { (void)launcher; }
void pgc_queue_submit(Launcher *launcher) { (void)launcher; }
void pgc_queue_settle(Launcher *launcher) { (void)launcher; }

/* ---- Memory ---- */

void pgc_queue_stage(Launcher *launcher, const pgc_info *info, const pgc_tensor *inputs,
                     const pgc_tensor *outputs, void **buffers) {
    (void)launcher;
    for (size_t i = 0; i < info->input_count; i++) *buffers++ = inputs[i].data;
    for (size_t i = 0; i < info->output_count; i++) *buffers++ = outputs[i].data;
}

void pgc_queue_show_loans(Launcher *launcher, pgc_tensor *outputs, size_t count, Region *host) {
    (void)launcher, (void)outputs, (void)count, (void)host;
}

const void *pgc_queue_read(Launcher *launcher, const void *scalar, size_t bytes) {
    (void)launcher, (void)bytes;
    return scalar;
}

void pgc_copy(void *context, void *to, const void *from, int64_t bytes) {
    if (bytes > 0 && !pgc_has_failed(context)) memcpy(to, from, (size_t)bytes);
}

void pgc_queue_deliver(Launcher *launcher, void *to, const void *from, size_t bytes) {
    pgc_copy(launcher, to, from, (int64_t)bytes);
}

void pgc_borrow_scratch(void *context, void **scratch) {
    *scratch = pgc_scratch_take(((Launcher *)context)->queue->scratch);
}

void pgc_return_scratch(void *context, const void *scratch) {
    pgc_scratch_put_back(((Launcher *)context)->queue->scratch, scratch);
}

/* ---- Launches ---- */

typedef struct DividedJob {
    const Job *job;
    int64_t pieces;
} DividedJob;

/* Runs on the caller's threads, whose floating-point mode is theirs to keep. */
static void run_piece(void *argument, int64_t piece) {
    const DividedJob *divided = argument;
    const Job *job = divided->job;
    FloatMode mode = pgc_float_mode_enter();
    job->kernel(job->context, job->sizes, job->buffers,
                pgc_part_start(job->tasks, divided->pieces, piece),
                pgc_part_start(job->tasks, divided->pieces, piece + 1));
    pgc_float_mode_restore(mode);
}

static int64_t count_pieces(const Queue *queue, int64_t flops, int64_t bytes, int64_t overlap) {
    int64_t pieces = flops / FLOPS_PER_PIECE + bytes / BYTES_PER_PIECE;
    if (pieces < FEWEST_PIECES_TO_SHARE) return 1;
    int64_t most = overlap ? flops / overlap / OVERLAPS_PER_PIECE : pieces;
    if (most < queue->threads) most = queue->threads;
    return pieces < most ? pieces : most;
}

static void dispatch(const Queue *queue, const Job *job, int64_t pieces) {
    if (pieces > job->tasks) pieces = job->tasks;
    if (pieces < 2 || queue->threads == 1) {
        job->kernel(job->context, job->sizes, job->buffers, 0, job->tasks);
    } else if (queue->pool) {
        pgc_pool_run(queue->pool, job, pieces);
    } else {
        int64_t most = (int64_t)queue->threads * PIECES_PER_CALLERS_THREAD;
        DividedJob divided = {job, pieces < most ? pieces : most};
        queue->parallel_for(queue->callers_pool, divided.pieces, run_piece, &divided);
    }
}

void pgc_launch(void *context, const int64_t *sizes, Kernel *kernel, void *const *buffers,
                int64_t site, int64_t tasks, int64_t flops, int64_t bytes, int64_t overlap) {
    Launcher *launcher = context;
    if (tasks <= 0 || pgc_has_failed(launcher)) return;
    int64_t start = launcher->profile ? pgc_nanoseconds() : 0;
    dispatch(launcher->queue, &(Job){kernel, context, sizes, buffers, tasks},
             count_pieces(launcher->queue, flops, bytes, overlap));
    if (launcher->profile)
        pgc_count_launch(launcher, site, (double)(pgc_nanoseconds() - start) * 1e-9, flops, bytes);
    if (launcher->membership.under_way_count) pgc_make_progress(launcher);
}

void pgc_launch_cached(void *context, LaunchCache *cache, const LaunchSeries *series) {
    Launcher *launcher = context;
    const CachedLaunch *launch = pgc_first_launch(launcher, cache, series);
    bool is_direct = launcher->queue->threads == 1 && !launcher->profile &&
                     !launcher->membership.under_way_count;
    const int64_t *open_sizes = launcher->arguments->sizes;
    for (int32_t site = series->first_site, end = series->end_site; site < end; site++) {
        const int64_t *sizes = launch->check ? launch->check : open_sizes;
        if (!is_direct)
            pgc_launch(context, sizes, launch->kernel, launch->buffers, site, launch->tasks,
                       launch->flops, launch->bytes, launch->overlap);
        else if (launch->tasks > 0 && !pgc_has_failed(launcher))
            launch->kernel(context, sizes, launch->buffers, 0, launch->tasks);
        launch = pgc_next_launch(launch);
    }
}
