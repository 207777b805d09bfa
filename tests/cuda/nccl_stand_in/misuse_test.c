/* What the stand-in for NCCL refuses. */
#include <nccl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/stand_in/api.h"
#include "tests/ir/harness.h"

static ncclComm_t join(ncclUniqueId id, int rank, int size, void **data) {
    CUcontext context = NULL;
    CUdeviceptr address = 0;
    ncclComm_t comm = NULL;
    assert_false(cuInit(0) || cuDevicePrimaryCtxRetain(&context, rank) ||
                 cuCtxSetCurrent(context) || cuMemAlloc_v2(&address, 2 * sizeof(float)));
    *data = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    assert_int_equal(ncclCommInitRank(&comm, size, id, rank), ncclSuccess);
    return comm;
}

static ncclResult_t sum(ncclComm_t comm, void *data, size_t count) {
    return ncclAllReduce(data, data, count, ncclFloat32, ncclSum, comm, NULL);
}

static void a_host_pointer_or_a_stale_communicator(void **state) {
    (void)state;
    ncclUniqueId id;
    assert_int_equal(ncclGetUniqueId(&id), ncclSuccess);
    void *data = NULL;
    ncclComm_t comm = join(id, 0, 1, &data);
    assert_int_equal(sum(comm, (float[2]){0}, 2), ncclInvalidArgument);
    assert_int_equal(sum(comm, data, 2), ncclSuccess);
    assert_false(cuCtxSynchronize());
    assert_int_equal(ncclCommDestroy(comm), ncclSuccess);
    assert_int_equal(sum(comm, data, 2), ncclInvalidArgument);
}

static ncclResult_t failure;

static void *abort_on_failure(void *comm) {
    while (ncclCommGetAsyncError(comm, &failure) == ncclSuccess && !failure) usleep(1000);
    ncclCommAbort(comm);
    return NULL;
}

static void counts_that_differ(void **state) {
    (void)state;
    ncclUniqueId id;
    assert_int_equal(ncclGetUniqueId(&id), ncclSuccess);
    pid_t child = fork();
    assert_true(child >= 0);
    void *data = NULL;
    ncclComm_t comm = join(id, !child, 2, &data);
    assert_int_equal(sum(comm, data, child ? 1 : 2), ncclSuccess);
    pthread_t watcher;
    assert_false(pthread_create(&watcher, NULL, abort_on_failure, comm));
    assert_false(cuCtxSynchronize());
    ncclCommAbort(comm);
    assert_false(pthread_join(watcher, NULL));
    if (!child) _exit(0);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(failure, ncclInvalidUsage);
}

int main(void) {
    setenv("STAND_IN_DEVICES", "2", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_pointer_or_a_stale_communicator),
        cmocka_unit_test(counts_that_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
