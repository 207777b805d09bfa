/* Each thread has a share of the job: the same contiguous fraction of the tasks in every job, so
 * that it finds in its cache what it wrote in the last one. It takes pieces from the front of its
 * own share, and then from the back of the others'.
 *
 * The caller waits for tasks, never for threads, so a worker that is asleep or descheduled holds
 * up nothing that it has not begun. A worker may therefore be many jobs late. That is safe because
 * it reads the job only while it holds a claim on unfinished tasks, and while there are such tasks
 * the job cannot change. */
#include "runtime/cpu/pool.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/cpu.h"

enum {
    APART = 128, /* processors fetch cache lines in pairs */
    MAX_PIECES_PER_SHARE = 32,
    SPINS_PER_YIELD = 64,
    IDLE_NS_BEFORE_SLEEP = 1000000,
};

/* The low bits of `signal`. The others count jobs. */
enum { SOMEONE_SLEEPS = 1, STOP = 2, ONE_JOB = 4 };

/* Pieces [first, end) of a share. */
typedef struct Pieces {
    alignas(4) uint16_t first;
    uint16_t end;
} Pieces;

typedef struct Worker {
    alignas(APART) _Atomic Pieces unclaimed;
    int index;
    Pool *pool;
    pthread_t thread;
} Worker;

struct Pool {
    alignas(APART) atomic_uint signal;
    atomic_int share_count; /* a late worker may read another job's, which does no harm */

    alignas(APART) Job job;
    int64_t piece_count, pieces_per_share;

    alignas(APART) _Atomic int64_t unfinished_pieces;

    alignas(APART) uint32_t last_signal;
    int threads;
    pid_t process;
    Worker workers[]; /* the first stands for the caller */
};

static int64_t at_most(int64_t value, int64_t limit) { return value < limit ? value : limit; }

/* Without the yield, two threads on one core would each spin away a whole time slice. */
static void spin(unsigned count) {
    if (count % SPINS_PER_YIELD == 0)
        sched_yield();
    else
        pgc_cpu_relax();
}

/* Takes half of what is left, so that there are few calls and the last ones are short. */
static bool claim(Worker *owner, bool from_front, Pieces *taken) {
    Pieces all = atomic_load_explicit(&owner->unclaimed, memory_order_relaxed), rest;
    do {
        if (all.first == all.end) return false;
        uint16_t middle = (uint16_t)((all.first + all.end + from_front) / 2);
        Pieces front = {all.first, middle}, back = {middle, all.end};
        *taken = from_front ? front : back;
        rest = from_front ? back : front;
    } while (!atomic_compare_exchange_weak_explicit(&owner->unclaimed, &all, rest,
                                                    memory_order_acquire, memory_order_relaxed));
    return true;
}

static void drain_share(Pool *pool, int share, bool is_own) {
    int64_t done = 0;
    for (Pieces taken; claim(&pool->workers[share], is_own, &taken);) {
        const Job *job = &pool->job;
        int64_t base = share * pool->pieces_per_share;
        int64_t begin = pgc_part_start(job->tasks, pool->piece_count, base + taken.first);
        int64_t end = pgc_part_start(job->tasks, pool->piece_count, base + taken.end);
        if (begin < end) job->kernel(job->context, job->sizes, job->buffers, begin, end);
        done += taken.end - taken.first;
    }
    if (done) atomic_fetch_sub_explicit(&pool->unfinished_pieces, done, memory_order_release);
}

static void take_part(Pool *pool, int self) {
    int shares = atomic_load_explicit(&pool->share_count, memory_order_relaxed);
    if (self >= shares) return;
    for (int i = self; i < self + shares; i++)
        drain_share(pool, i < shares ? i : i - shares, i == self);
}

/* Returns the signal once it differs from `seen`. */
static uint32_t await_signal(Pool *pool, uint32_t seen) {
    int64_t idle_since = 0;
    for (unsigned count = 1;; count++) {
        uint32_t now = atomic_load_explicit(&pool->signal, memory_order_acquire);
        if ((now | SOMEONE_SLEEPS) != (seen | SOMEONE_SLEEPS)) return now;
        spin(count);
        if (count % SPINS_PER_YIELD != 0) continue;
        int64_t time = pgc_nanoseconds();
        if (!idle_since) idle_since = time;
        if (time - idle_since >= IDLE_NS_BEFORE_SLEEP &&
            atomic_compare_exchange_strong(&pool->signal, &now, now | SOMEONE_SLEEPS))
            syscall(SYS_futex, &pool->signal, FUTEX_WAIT_PRIVATE, now | SOMEONE_SLEEPS, NULL);
    }
}

static void send_signal(Pool *pool, uint32_t step) {
    pool->last_signal += step;
    if (atomic_exchange(&pool->signal, pool->last_signal) & SOMEONE_SLEEPS)
        syscall(SYS_futex, &pool->signal, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void *worker_main(void *argument) {
    const Worker *worker = argument;
    Pool *pool = worker->pool;
    int self = worker->index;
    pgc_float_mode_enter();
    for (uint32_t seen = await_signal(pool, 0); !(seen & STOP); seen = await_signal(pool, seen)) {
        __builtin_prefetch(&pool->job);
        take_part(pool, self);
    }
    return NULL;
}

void pgc_pool_run(Pool *pool, const Job *job, int64_t pieces) {
    pieces = at_most(pieces, job->tasks);
    if (pieces < 1) pieces = 1;
    int shares = (int)at_most(pieces, pool->threads);
    pool->job = *job;
    pool->pieces_per_share = at_most((pieces + shares - 1) / shares, MAX_PIECES_PER_SHARE);
    pool->piece_count = shares * pool->pieces_per_share;
    atomic_store_explicit(&pool->unfinished_pieces, pool->piece_count, memory_order_relaxed);
    Pieces whole = {0, (uint16_t)pool->pieces_per_share};
    for (int i = 0; i < shares; i++)
        atomic_store_explicit(&pool->workers[i].unclaimed, whole, memory_order_release);
    atomic_store_explicit(&pool->share_count, shares, memory_order_relaxed);
    send_signal(pool, ONE_JOB);

    take_part(pool, 0);
    for (unsigned count = 1; atomic_load_explicit(&pool->unfinished_pieces, memory_order_acquire);)
        spin(count++);
}

/* Workers inherit a mask that leaves every signal to the program's own threads. */
static int start_workers(Pool *pool, int threads) {
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    int failure = 0;
    while (pool->threads < threads && !failure) {
        Worker *worker = &pool->workers[pool->threads];
        worker->pool = pool;
        worker->index = pool->threads;
        failure = pthread_create(&worker->thread, NULL, worker_main, worker);
        if (!failure) pool->threads++;
    }
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    return failure;
}

int pgc_pool_create(int threads, Pool **pool) {
    size_t size = sizeof(Pool) + (size_t)threads * sizeof(Worker);
    *pool = aligned_alloc(APART, size);
    if (!*pool) return ENOMEM;
    memset(*pool, 0, size);
    (*pool)->threads = 1;
    (*pool)->process = getpid();
    int failure = start_workers(*pool, threads);
    if (failure) {
        pgc_pool_destroy(*pool);
        *pool = NULL;
    }
    return failure;
}

void pgc_pool_destroy(Pool *pool) {
    if (!pool) return;
    /* After a fork the child has no workers, and has been doing all the tasks itself. */
    if (pool->process == getpid()) {
        send_signal(pool, STOP);
        for (int i = 1; i < pool->threads; i++) pthread_join(pool->workers[i].thread, NULL);
    }
    free(pool);
}
