#include <float.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ir/support/file.h"
#include "runtime/cpu/pool.h"
#include "runtime/cpu_count.h"
#include "tests/runtime/stand_in.h"

enum { MAX_TASKS = 700 };

static void count_visits(void *context, const int64_t *sizes, void *const *buffers, int64_t begin,
                         int64_t end) {
    (void)sizes, (void)buffers;
    for (int64_t i = begin; i < end; i++) ((int *)context)[i]++;
}

static bool visits_each_once(Pool *pool, int64_t tasks, int64_t pieces) {
    int visits[MAX_TASKS + 1] = {0};
    pgc_pool_run(pool, &(Job){count_visits, visits, .tasks = tasks}, pieces);
    for (int i = 0; i <= MAX_TASKS; i++)
        if (visits[i] != (i < tasks)) return false;
    return true;
}

static void does_every_task_once(void **state) {
    (void)state;
    for (int threads = 1; threads <= 9; threads += threads / 2 + 1) {
        Pool *pool = NULL;
        assert_int_equal(pgc_pool_create(threads, &pool), 0);
        for (int64_t job = 0; job < 5000; job++)
            assert_true(visits_each_once(pool, job % (job % 3 ? 11 : MAX_TASKS), job % 401));
        pgc_pool_destroy(pool);
    }
}

enum { THREADS = 4 };

/* No task ends until all have begun, so each thread must take one. */
typedef struct Meeting {
    atomic_int present;
    pthread_t thread[THREADS];
    bool flushes[THREADS], blocks_signals[THREADS];
} Meeting;

static void meet(void *context, const int64_t *sizes, void *const *buffers, int64_t begin,
                 int64_t end) {
    (void)sizes, (void)buffers, (void)end;
    Meeting *meeting = context;
    volatile float small = FLT_MIN;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    meeting->thread[begin] = pthread_self();
    meeting->flushes[begin] = small / 4 == 0;
    meeting->blocks_signals[begin] = sigismember(&blocked, SIGUSR1);
    meeting->present++;
    while (meeting->present < THREADS) sched_yield();
}

static void workers_wake_and_keep_their_shares(void **state) {
    (void)state;
    Pool *pool = NULL;
    assert_int_equal(pgc_pool_create(THREADS, &pool), 0);
    Meeting meetings[20] = {0};
    for (int round = 0; round < 20; round++) {
        Meeting *meeting = &meetings[round];
        usleep((useconds_t)round * 300); /* from spinning to long asleep */
        pgc_pool_run(pool, &(Job){meet, meeting, .tasks = THREADS}, THREADS);
        assert_true(pthread_equal(meeting->thread[0], pthread_self()));
        assert_false(meeting->blocks_signals[0]);
        for (int i = 1; i < THREADS; i++) {
            assert_true(pthread_equal(meeting->thread[i], meetings[0].thread[i]));
            assert_true(meeting->flushes[i] && meeting->blocks_signals[i]);
        }
    }
    pgc_pool_destroy(pool);
}

/* A forked child's workers are as absent as workers can be. */
static void does_not_wait_for_absent_workers(void **state) {
    (void)state;
    Pool *pool = NULL;
    assert_int_equal(pgc_pool_create(THREADS, &pool), 0);
    pid_t child = fork();
    if (child == 0) {
        bool ok = visits_each_once(pool, MAX_TASKS, 100);
        pgc_pool_destroy(pool);
        _exit(!ok);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    pgc_pool_destroy(pool);
}

static void put(const char *path, const char *text) {
    Arena *arena = arena_create();
    Diag *diag = NEW(arena, Diag);
    assert_true(make_directories(path_directory(arena, path), 0700, diag));
    assert_true(file_write(path, &(Bytes){(const unsigned char *)text, strlen(text)}, 1, diag));
    arena_destroy(arena);
}

static int cpus_of_member(const char *membership) {
    put("cgroups/member", membership);
    return pgc_cgroup_cpus("cgroups/member", "cgroups");
}

static void reads_cgroup_quotas(void **state) {
    (void)state;
    put("cgroups/cpu.max", "max 100000\n");
    put("cgroups/a/cpu.max", "350000 100000\n");
    put("cgroups/a/wide/cpu.max", "800000 100000\n");
    put("cgroups/a/narrow/cpu.max", "5000 100000\n");
    put("cgroups/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
    put("cgroups/cpu,cpuacct/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cpus_of_member("0::/\n"), INT_MAX);
    assert_int_equal(cpus_of_member("0::/a/wide\n"), 3);
    assert_int_equal(cpus_of_member("0::/a/narrow\n"), 1);
    /* In a container, the group is often mounted as the root. */
    assert_int_equal(cpus_of_member("5:memory:/a\n4:cpu,cpuacct:/docker/1\n"), 2);
    assert_int_equal(cpus_of_member("nonsense\n"), INT_MAX);
}

static void follows_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(pgc_available_cpus(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(does_every_task_once),
        cmocka_unit_test(workers_wake_and_keep_their_shares),
        cmocka_unit_test(does_not_wait_for_absent_workers),
        cmocka_unit_test(reads_cgroup_quotas),
        cmocka_unit_test(follows_the_affinity_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
