/* A stand-in for libnccl.so.2, on that for the driver. The ranks meet in shared memory when their
 * streams get to a collective. As on GPUs, they wait there for ever unless they are aborted.
 *
 * The environment may hold:
 *   STAND_IN_NCCL_FAILURE  such as `ncclAllReduce:3`, to fail the third call of that function;
 *                          `network:3`, to fail the third collective asynchronously; or
 *                          `driver:3`, to fail the driver's third call after ncclCommInitRank
 *   STAND_IN_NCCL_REPORT   a file for the counters at ncclCommDestroy, as JSON */
#include <fcntl.h>
#include <inttypes.h>
#include <nccl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/controls.h"

enum { MOST_RANKS = 8, PIECE = 4096, SUM = -1 };

/* What all ranks must agree on. */
typedef struct Signature {
    size_t count;
    ncclDataType_t type;
    int root; /* or SUM */
} Signature;

typedef struct Seat {
    int device;
    Signature signature;
    _Alignas(8) char piece[PIECE];
} Seat;

typedef struct Table {
    atomic_llong arrivals;
    Seat seats[MOST_RANKS];
} Table;

/* It is never freed, since work on a stream may outlive it, and so that a stale one is noticed. */
struct ncclComm {
    Table *table;
    int rank, size, device;
    long long meetings;
    int64_t collectives;
    atomic_bool has_ended;
    _Atomic ncclResult_t failure;
};

typedef struct Collective {
    ncclComm_t comm;
    Signature signature;
    size_t bytes;
    _Alignas(8) char data[];
} Collective;

/* ---- Failures ---- */

static const char *_Atomic last_error = "";

static ncclResult_t refuse(ncclResult_t result, const char *reason) {
    last_error = reason;
    return result;
}

#define REQUIRE(condition, result, reason)               \
    do {                                                 \
        if (!(condition)) return refuse(result, reason); \
    } while (0)
#define CUDA(call) REQUIRE(!(call), ncclUnhandledCudaError, #call " failed")
#define MAY_FAIL() REQUIRE(!is_chosen(__func__), ncclSystemError, "the stand-in says so")
#define REQUIRE_ALIVE(comm) \
    REQUIRE((comm) && !(comm)->has_ended, ncclInvalidArgument, "the communicator has ended")

/* 0 if none is to fail. */
static long chosen_call(const char *name) {
    const char *choice = getenv("STAND_IN_NCCL_FAILURE");
    size_t length = strlen(name);
    if (!choice || strncmp(choice, name, length) || choice[length] != ':') return 0;
    return strtol(choice + length + 1, NULL, 10);
}

static bool is_chosen(const char *name) {
    static atomic_long calls;
    long nth = chosen_call(name);
    return nth && ++calls == nth;
}

const char *ncclGetErrorString(ncclResult_t result) {
    switch (result) {
    case ncclSuccess: return "ncclSuccess";
    case ncclUnhandledCudaError: return "ncclUnhandledCudaError";
    case ncclSystemError: return "ncclSystemError";
    case ncclInvalidArgument: return "ncclInvalidArgument";
    case ncclInvalidUsage: return "ncclInvalidUsage";
    case ncclRemoteError: return "ncclRemoteError";
    default: return "an unknown result";
    }
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return last_error;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    REQUIRE_ALIVE(comm);
    *asyncError = comm->failure;
    return ncclSuccess;
}

/* ---- Communicators ---- */

/* Waits for all ranks. False if this one is aborted first. */
static bool meet(ncclComm_t comm) {
    if (comm->has_ended) return false;
    comm->table->arrivals++;
    comm->meetings++;
    while (!comm->has_ended && comm->table->arrivals < comm->meetings * comm->size) usleep(100);
    return !comm->has_ended;
}

/* The memory has no name of its own, so a job that is killed leaves nothing behind. */
ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    MAY_FAIL();
    int file = memfd_create("nccl", MFD_CLOEXEC);
    REQUIRE(file >= 0 && !ftruncate(file, sizeof(Table)), ncclSystemError, "no shared memory");
    (void)snprintf(uniqueId->internal, sizeof uniqueId->internal, "/proc/%d/fd/%d", getpid(), file);
    return ncclSuccess;
}

static Table *find_table(const ncclUniqueId *id) {
    int file = memchr(id->internal, 0, sizeof id->internal) ? open(id->internal, O_RDWR) : -1;
    if (file < 0) return NULL;
    void *table = mmap(NULL, sizeof(Table), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return table == MAP_FAILED ? NULL : table;
}

static bool shares_a_gpu(const Table *table, int size) {
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            if (table->seats[i].device == table->seats[j].device) return true;
    return false;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
    MAY_FAIL();
    REQUIRE(rank >= 0 && rank < nranks && nranks <= MOST_RANKS, ncclInvalidArgument, "a bad rank");
    int device = 0;
    CUDA(cuCtxGetDevice(&device));
    Table *table = find_table(&commId);
    REQUIRE(table, ncclInvalidArgument, "the id is not from ncclGetUniqueId");
    /* None is used again, so that a stale one is known as such. */
    static struct ncclComm all[64];
    static size_t used;
    REQUIRE(used < sizeof all / sizeof *all, ncclSystemError, "too many communicators");
    *comm = &all[used++];
    **comm = (struct ncclComm){table, rank, nranks, device};
    table->seats[rank].device = device;
    meet(*comm);
    REQUIRE(!shares_a_gpu(table, nranks), ncclInvalidUsage, "two ranks have the same GPU");
    if (chosen_call("driver")) stand_in_fail_call(chosen_call("driver"), CUDA_ERROR_UNKNOWN);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    REQUIRE_ALIVE(comm);
    comm->has_ended = true;
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    REQUIRE_ALIVE(comm);
    comm->has_ended = true;
    const char *path = getenv("STAND_IN_NCCL_REPORT");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file) return ncclSuccess;
    StandInCounters driver = stand_in_counters();
    (void)fprintf(file,
                  "{\"collectives\": %" PRId64 ", \"captures\": %" PRId64
                  ", \"graph_launches\": %" PRId64 "}\n",
                  comm->collectives, driver.captures, driver.graph_launches);
    return fclose(file) ? ncclSystemError : ncclSuccess;
}

/* ---- When the stream gets there ---- */

static void hang(ncclComm_t comm, ncclResult_t result, const char *reason) {
    comm->failure = refuse(result, reason);
    while (!comm->has_ended) usleep(1000);
}

#define ADD(type) \
    for (size_t i = 0; i < bytes / sizeof(type); i++) ((type *)sum)[i] += ((const type *)term)[i]

static void add(ncclDataType_t type, void *sum, const void *term, size_t bytes) {
    if (type == ncclFloat32) ADD(float);
    if (type == ncclFloat64) ADD(double);
    if (type == ncclInt32) ADD(uint32_t);
    if (type == ncclInt64) ADD(uint64_t);
}

static bool all_agree(ncclComm_t comm, const Signature *own) {
    for (int i = 0; i < comm->size; i++) {
        const Signature *other = &comm->table->seats[i].signature;
        if (other->count != own->count || other->type != own->type || other->root != own->root)
            return false;
    }
    return true;
}

static void exchange_piece(ncclComm_t comm, const Signature *signature, char *data, size_t bytes) {
    Seat *seats = comm->table->seats;
    if (comm->has_ended) return;
    seats[comm->rank].signature = *signature;
    memcpy(seats[comm->rank].piece, data, bytes);
    if (!meet(comm)) return;
    if (!all_agree(comm, signature)) {
        hang(comm, ncclInvalidUsage, "the ranks differ in a collective's kind, type or count");
        return;
    }
    memcpy(data, seats[signature->root == SUM ? 0 : signature->root].piece, bytes);
    for (int i = 1; signature->root == SUM && i < comm->size; i++)
        add(signature->type, data, seats[i].piece, bytes);
    meet(comm);
}

static void exchange(void *argument) {
    Collective *c = argument;
    c->comm->collectives++;
    if (is_chosen("network")) hang(c->comm, ncclRemoteError, "the stand-in's network is down");
    for (size_t done = 0; done < c->bytes; done += PIECE)
        exchange_piece(c->comm, &c->signature, c->data + done,
                       c->bytes - done < PIECE ? c->bytes - done : PIECE);
}

/* ---- Collectives ---- */

static size_t size_of(ncclDataType_t type) {
    if (type == ncclFloat64 || type == ncclInt64) return 8;
    if (type == ncclFloat32 || type == ncclInt32) return 4;
    return type == ncclUint8;
}

static bool is_on_gpu(ncclComm_t comm, const void *data) {
    unsigned attribute = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
    int device = -1;
    void *answer = &device;
    return !cuPointerGetAttributes(1, &attribute, &answer, (uintptr_t)data) &&
           device == comm->device;
}

static ncclResult_t submit(ncclComm_t comm, Signature signature, const void *from, void *to,
                           CUstream stream) {
    size_t bytes = signature.count * size_of(signature.type);
    REQUIRE(size_of(signature.type), ncclInvalidArgument, "the stand-in lacks this type");
    REQUIRE(is_on_gpu(comm, from) && is_on_gpu(comm, to), ncclInvalidArgument,
            "a buffer is not memory of the communicator's GPU");
    Collective *c = malloc(sizeof *c + bytes);
    REQUIRE(c, ncclSystemError, "out of memory");
    *c = (Collective){comm, signature, bytes};
    bool has_failed = cuMemcpyAsync((uintptr_t)c->data, (uintptr_t)from, bytes, stream) ||
                      cuLaunchHostFunc(stream, exchange, c) ||
                      cuMemcpyAsync((uintptr_t)to, (uintptr_t)c->data, bytes, stream);
    CUDA(cuLaunchHostFunc(stream, free, c));
    REQUIRE(!has_failed, ncclUnhandledCudaError, "the driver refused a buffer or the stream");
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    MAY_FAIL();
    REQUIRE_ALIVE(comm);
    REQUIRE(op == ncclSum && datatype != ncclUint8, ncclInvalidArgument,
            "the stand-in lacks this reduction");
    return submit(comm, (Signature){count, datatype, SUM}, sendbuff, recvbuff, stream);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
    MAY_FAIL();
    REQUIRE_ALIVE(comm);
    REQUIRE(root >= 0 && root < comm->size, ncclInvalidArgument, "the root is not a rank");
    return submit(comm, (Signature){count, datatype, root}, sendbuff, recvbuff, stream);
}
