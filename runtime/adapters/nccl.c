/* A pgc_group of NCCL's collectives. They run on a stream of their own, beside the model's. */
#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/cuda/driver.h"
#include "runtime/error.h"

#pragma GCC visibility push(default)
#include "runtime/adapters/pgc_nccl.h"
#pragma GCC visibility pop

#define NCCL_LIBRARY "libnccl.so.2"
#define NCCL_FUNCTIONS(X)    \
    X(ncclGetErrorString)    \
    X(ncclGetLastError)      \
    X(ncclGetUniqueId)       \
    X(ncclCommInitRank)      \
    X(ncclCommGetAsyncError) \
    X(ncclCommAbort)         \
    X(ncclCommDestroy)       \
    X(ncclAllReduce)         \
    X(ncclBroadcast)
#define NCCL_FIELD(name) __typeof__(name) *name;

typedef struct Nccl {
    NCCL_FUNCTIONS(NCCL_FIELD)
} Nccl;

/* It is kept for the next collective, so that a steady step creates no event. */
typedef struct Ticket {
    DriverEvent ready, done;
    DriverStream stream; /* the caller's */
    bool is_taken;
    struct Ticket *next;
} Ticket;

typedef struct NcclGroup {
    pgc_group base;
    Nccl nccl;
    Driver driver;
    int device;
    DriverContext context;
    DriverStream stream;
    Ticket *tickets;
    pthread_t watcher;
    bool has_watcher;
    pthread_mutex_t lock; /* over the rest, which the watcher shares */
    pthread_cond_t closing;
    bool is_closing;
    ncclComm_t communicator; /* NULL once it has failed */
    pgc_error failure;
} NcclGroup;

/* ---- Failures ---- */

static pgc_status checked(const Nccl *nccl, const char *what, ncclResult_t result,
                          pgc_error *error) {
    if (result == ncclSuccess) return PGC_OK;
    pgc_error_set(error, "%s failed: %s", what, nccl->ncclGetErrorString(result));
    const char *detail = nccl->ncclGetLastError(NULL);
    if (detail && *detail) pgc_error_add(error, ": %s", detail);
    return PGC_GROUP_ERROR;
}

#define CALL(group, error, name, ...) \
    checked(&(group)->nccl, #name, (group)->nccl.name(__VA_ARGS__), error)
#define CUDA(group, error, name, ...) DRIVER_CALL(&(group)->driver, error, name, __VA_ARGS__)

/* Aborting ends this rank's kernels, which would otherwise wait for the other ranks for ever. */
static void give_up(NcclGroup *group) {
    if (group->communicator) group->nccl.ncclCommAbort(group->communicator);
    group->communicator = NULL;
}

static pgc_status check_health(NcclGroup *group) {
    if (!group->communicator) return PGC_GROUP_ERROR;
    ncclResult_t result = ncclSuccess;
    TRY(CALL(group, &group->failure, ncclCommGetAsyncError, group->communicator, &result));
    return checked(&group->nccl, "a collective of NCCL", result, &group->failure);
}

/* The caller may be waiting for the GPU when the network fails, so another thread has to notice. */
static void *watch(void *argument) {
    enum { SECOND = 1000000000, PERIOD = SECOND / 10 };
    NcclGroup *group = argument;
    pthread_mutex_lock(&group->lock);
    while (!group->is_closing) {
        if (check_health(group) != PGC_OK) give_up(group);
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec += (until.tv_nsec + PERIOD) / SECOND;
        until.tv_nsec = (until.tv_nsec + PERIOD) % SECOND;
        pthread_cond_clockwait(&group->closing, &group->lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&group->lock);
    return NULL;
}

/* Gives the thread its own context back, and returns `status` unless only that has failed. */
static pgc_status leave(NcclGroup *group, pgc_status status, pgc_error *error) {
    DriverContext left = NULL;
    pgc_status popped = CUDA(group, status == PGC_OK ? error : NULL, cuCtxPopCurrent, &left);
    return status == PGC_OK ? popped : status;
}

/* These two surround each use of the communicator. Any failure between them ends it. */
static pgc_status begin_use(NcclGroup *group) {
    pthread_mutex_lock(&group->lock);
    TRY(check_health(group));
    return CUDA(group, &group->failure, cuCtxPushCurrent, group->context);
}

static pgc_status end_use(NcclGroup *group, pgc_status status, pgc_error *error) {
    if (status != PGC_OK) {
        give_up(group);
        if (error) *error = group->failure;
    }
    pthread_mutex_unlock(&group->lock);
    return status == PGC_OK ? PGC_OK : PGC_GROUP_ERROR;
}

/* ---- Collectives ---- */

static pgc_status take_ticket(NcclGroup *group, Ticket **ticket, pgc_error *error) {
    Ticket **place = &group->tickets;
    while (*place && (*place)->is_taken) place = &(*place)->next;
    if (!*place) {
        *place = calloc(1, sizeof(Ticket));
        if (!*place) return OUT_OF_MEMORY(error);
        TRY(CUDA(group, error, cuEventCreate, &(*place)->ready, DRIVER_UNTIMED));
        TRY(CUDA(group, error, cuEventCreate, &(*place)->done, DRIVER_UNTIMED));
    }
    (*place)->is_taken = true;
    *ticket = *place;
    return PGC_OK;
}

static pgc_status type_of_sum(pgc_dtype dtype, ncclDataType_t *type, pgc_error *error) {
    switch (dtype) {
    case PGC_F32: *type = ncclFloat32; break;
    case PGC_F64: *type = ncclFloat64; break;
    case PGC_I32: *type = ncclInt32; break;
    case PGC_I64: *type = ncclInt64; break;
    default: return FAIL(error, PGC_BAD_ARGUMENT, "expected a sum of f32, f64, i32 or i64");
    }
    return PGC_OK;
}

static pgc_status enqueue(NcclGroup *group, const pgc_collective *c, pgc_error *error) {
    size_t count = (size_t)c->count;
    if (c->kind == PGC_BROADCAST)
        return CALL(group, error, ncclBroadcast, c->data, c->data, count * pgc_dtype_size(c->dtype),
                    ncclUint8, c->root, group->communicator, group->stream);
    ncclDataType_t type = ncclFloat32;
    TRY(type_of_sum(c->dtype, &type, error));
    return CALL(group, error, ncclAllReduce, c->data, c->data, count, type, ncclSum,
                group->communicator, group->stream);
}

static pgc_status branch_off(NcclGroup *group, const pgc_collective *collective, void **taken,
                             pgc_error *error) {
    Ticket *ticket = NULL;
    TRY(take_ticket(group, &ticket, error));
    *taken = ticket;
    ticket->stream = collective->stream;
    TRY(CUDA(group, error, cuEventRecord, ticket->ready, ticket->stream));
    TRY(CUDA(group, error, cuStreamWaitEvent, group->stream, ticket->ready, 0));
    TRY(enqueue(group, collective, error));
    return CUDA(group, error, cuEventRecord, ticket->done, group->stream);
}

static pgc_status start(pgc_group *base, const pgc_collective *c, void **ticket, pgc_error *error) {
    NcclGroup *group = (NcclGroup *)base;
    pgc_error *failure = &group->failure;
    pgc_status status = begin_use(group);
    if (status == PGC_OK) status = leave(group, branch_off(group, c, ticket, failure), failure);
    return end_use(group, status, error);
}

static pgc_status rejoin(NcclGroup *group, Ticket *ticket, pgc_error *error) {
    ticket->is_taken = false;
    return CUDA(group, error, cuStreamWaitEvent, ticket->stream, ticket->done, 0);
}

static pgc_status finish(pgc_group *base, void *ticket, pgc_error *error) {
    NcclGroup *group = (NcclGroup *)base;
    pgc_error *failure = &group->failure;
    pgc_status status = begin_use(group);
    if (status == PGC_OK) status = leave(group, rejoin(group, ticket, failure), failure);
    return end_use(group, status, error);
}

static pgc_status progress(pgc_group *base, pgc_error *error) {
    NcclGroup *group = (NcclGroup *)base;
    pthread_mutex_lock(&group->lock);
    return end_use(group, check_health(group), error);
}

/* ---- Closing ---- */

static void stop_watcher(NcclGroup *group) {
    if (!group->has_watcher) return;
    pthread_mutex_lock(&group->lock);
    group->is_closing = true;
    pthread_cond_signal(&group->closing);
    pthread_mutex_unlock(&group->lock);
    pthread_join(group->watcher, NULL);
}

static void release_device(NcclGroup *group) {
    const Driver *driver = &group->driver;
    bool has_entered = !driver->cuCtxPushCurrent(group->context);
    bool is_idle = has_entered && group->stream && !driver->cuStreamSynchronize(group->stream);
    stop_watcher(group);
    if (is_idle && check_health(group) == PGC_OK)
        group->nccl.ncclCommDestroy(group->communicator);
    else
        give_up(group);
    for (const Ticket *ticket = group->tickets; ticket; ticket = ticket->next) {
        if (ticket->ready) driver->cuEventDestroy(ticket->ready);
        if (ticket->done) driver->cuEventDestroy(ticket->done);
    }
    if (group->stream) driver->cuStreamDestroy(group->stream);
    if (has_entered) leave(group, PGC_OK, NULL);
    driver->cuDevicePrimaryCtxRelease(group->device);
}

static void close_group(pgc_group *base) {
    NcclGroup *group = (NcclGroup *)base;
    if (group->context) release_device(group);
    for (Ticket *ticket = group->tickets, *next; ticket; ticket = next) {
        next = ticket->next;
        free(ticket);
    }
    pthread_cond_destroy(&group->closing);
    pthread_mutex_destroy(&group->lock);
    free(group);
}

/* ---- Opening ---- */

/* NCCL has threads and exit handlers of its own, so it is never unloaded. */
static pgc_status load_nccl(Nccl *nccl, pgc_error *error) {
    void *library = dlopen(NCCL_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) return FAIL(error, PGC_NO_DEVICE, "cannot load NCCL: %s", dlerror());
    const char *missing = NULL;
#define BIND(name)                                          \
    nccl->name = (__typeof__(name) *)dlsym(library, #name); \
    if (!nccl->name) missing = #name;
    NCCL_FUNCTIONS(BIND)
    dlclose(library);
    if (!missing) return PGC_OK;
    return FAIL(error, PGC_NO_DEVICE, "expected NCCL 2.13 or later, but " NCCL_LIBRARY " lacks %s",
                missing);
}

static pgc_status retain_context(NcclGroup *group, int32_t device, pgc_error *error) {
    TRY(pgc_driver_open(&group->driver, error));
    int count = 0;
    TRY(CUDA(group, error, cuDeviceGetCount, &count));
    if (device < 0 || device >= count)
        return FAIL(error, PGC_NO_DEVICE, "expected a GPU from 0 to %d, found %d", count - 1,
                    device);
    TRY(CUDA(group, error, cuDeviceGet, &group->device, device));
    DriverContext context = NULL;
    TRY(CUDA(group, error, cuDevicePrimaryCtxRetain, &context, group->device));
    group->context = context;
    return PGC_OK;
}

/* All that a rank can do by itself, so that the others can hear of a failure before they wait. */
static pgc_status prepare(NcclGroup *group, int32_t device, ncclUniqueId *id, pgc_error *error) {
    TRY(load_nccl(&group->nccl, error));
    TRY(retain_context(group, device, error));
    TRY(CUDA(group, error, cuCtxPushCurrent, group->context));
    /* A blocking stream would take turns with the default one. */
    pgc_status status = CUDA(group, error, cuStreamCreate, &group->stream, DRIVER_NON_BLOCKING);
    if (status == PGC_OK && !group->base.rank && CALL(group, error, ncclGetUniqueId, id) != PGC_OK)
        status = PGC_NO_RESOURCES;
    return leave(group, status, error);
}

static pgc_status exchange(pgc_group *host, pgc_collective collective, pgc_error *error) {
    void *ticket = NULL;
    bool is_done = host->start(host, &collective, &ticket, error) == PGC_OK &&
                   host->finish(host, ticket, error) == PGC_OK;
    return is_done ? PGC_OK : PGC_GROUP_ERROR;
}

/* `status` is this rank's so far. */
static pgc_status agree(pgc_group *host, pgc_status status, pgc_error *error) {
    int32_t failures = status != PGC_OK;
    TRY(exchange(host, (pgc_collective){PGC_SUM, PGC_I32, &failures, 1}, error));
    if (status != PGC_OK || !failures) return status;
    return FAIL(error, PGC_RANK_FAILED, "%d of the other ranks cannot use NCCL", failures);
}

/* NCCL takes the GPU of the context that is current. */
static pgc_status connect_group(NcclGroup *group, pgc_group *host, ncclUniqueId id,
                                pgc_error *error) {
    TRY(exchange(host, (pgc_collective){PGC_BROADCAST, PGC_U8, &id, sizeof id}, error));
    TRY(CUDA(group, error, cuCtxPushCurrent, group->context));
    ncclComm_t made = NULL;
    pgc_status status = CALL(group, error, ncclCommInitRank, &made, host->size, id, host->rank);
    if (status == PGC_OK) group->communicator = made;
    TRY(leave(group, status, error));
    int code = pthread_create(&group->watcher, NULL, watch, group);
    group->has_watcher = !code;
    return code ? FAIL(error, PGC_NO_RESOURCES, "cannot start a thread: %s", strerror(code))
                : PGC_OK;
}

static NcclGroup *new_group(const pgc_group *host) {
    NcclGroup *group = malloc(sizeof *group);
    if (group)
        *group = (NcclGroup){{sizeof(pgc_group), host->rank, host->size, host->local_rank,
                              host->local_size, true, start, finish, progress, close_group},
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .closing = PTHREAD_COND_INITIALIZER};
    return group;
}

pgc_status pgc_nccl_open(pgc_group *host, int32_t device, pgc_group **group, pgc_error *error) {
    REQUIRE(group, "a place for the group", error);
    *group = NULL;
    REQUIRE(host, "a group on the host", error);
    if (host->struct_size < sizeof(pgc_group) || !host->start || !host->finish || host->on_device)
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "expected a group on the host, with its size and its functions set");
    NcclGroup *made = new_group(host);
    if (!made) return agree(host, OUT_OF_MEMORY(error), error);
    ncclUniqueId id = {{0}};
    pgc_status status = agree(host, prepare(made, device, &id, error), error);
    if (status == PGC_OK && connect_group(made, host, id, error) != PGC_OK)
        status = PGC_GROUP_ERROR;
    if (status == PGC_OK)
        *group = &made->base;
    else
        close_group(&made->base);
    return status;
}
