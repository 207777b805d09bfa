/* A pgc_group of MPI's nonblocking collectives, and of its messages for large sums. */
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

#include "runtime/error.h"

#pragma GCC visibility push(default)
#include "runtime/adapters/pgc_mpi.h"
#pragma GCC visibility pop

/* MPI promises this many tags. */
enum { TAG_COUNT = 32768, LEAST_RING_BYTES = 1 << 18 };

/* A sum that goes round the ranks, cut into a part for each. In the first lap each rank adds to the
 * part that passes, and in the second the finished parts are handed on. So all do the same work,
 * whereas Open MPI's sum in place copies everything and has one rank do the adding. */
typedef struct Ring {
    pgc_collective sum;
    int tag, step;
    void *arrived; /* the part to be added */
    size_t capacity;
} Ring;

/* A ticket. It is kept for the next collective, so that a steady step allocates none. */
typedef struct Request {
    MPI_Request handles[2]; /* a collective, or a ring's receive and send */
    bool is_taken, is_done, is_ring;
    Ring ring;
    struct Request *next;
} Request;

typedef struct MpiGroup {
    pgc_group base;
    MPI_Comm communicator;
    bool started_mpi;
    Request *requests;
    int next_tag;
} MpiGroup;

static pgc_status checked(int code, const char *function, pgc_error *error) {
    if (code == MPI_SUCCESS) return PGC_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return FAIL(error, PGC_GROUP_ERROR, "%s failed: %s", function, text);
}

#define CALL(error, function, ...) checked(function(__VA_ARGS__), #function, error)

/* ---- Collectives ---- */

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows MPI_Wait, but not MPI_Testall */

static MPI_Datatype datatype_for(const pgc_collective *collective) {
    if (collective->dtype == PGC_F32) return MPI_FLOAT;
    if (collective->dtype == PGC_F64) return MPI_DOUBLE;
    switch (pgc_dtype_size(collective->dtype)) {
    case sizeof(int64_t): return MPI_INT64_T;
    case sizeof(int32_t): return MPI_INT32_T;
    case sizeof(int16_t): return MPI_INT16_T;
    default: return MPI_BYTE;
    }
}

typedef struct Part {
    char *data;
    int count;
} Part;

/* The one that this rank sends in a step. It has received it in the step before. */
static Part part_for(const pgc_group *group, const Ring *ring, int step) {
    int64_t index = (group->rank + 2 * group->size - step) % group->size;
    int64_t first = ring->sum.count * index / group->size;
    int64_t end = ring->sum.count * (index + 1) / group->size;
    return (Part){(char *)ring->sum.data + (size_t)first * pgc_dtype_size(ring->sum.dtype),
                  (int)(end - first)};
}

static bool is_adding(const pgc_group *group, const Ring *ring) {
    return ring->step < group->size - 1;
}

static pgc_status begin_step(MpiGroup *group, Request *request, pgc_error *error) {
    const pgc_group *base = &group->base;
    const Ring *ring = &request->ring;
    Part out = part_for(base, ring, ring->step), in = part_for(base, ring, ring->step + 1);
    MPI_Datatype type = datatype_for(&ring->sum);
    int before = (base->rank + base->size - 1) % base->size, after = (base->rank + 1) % base->size;
    TRY(CALL(error, MPI_Irecv, is_adding(base, ring) ? ring->arrived : in.data, in.count, type,
             before, ring->tag, group->communicator, &request->handles[0]));
    return CALL(error, MPI_Isend, out.data, out.count, type, after, ring->tag, group->communicator,
                &request->handles[1]);
}

static pgc_status end_step(MpiGroup *group, Request *request, pgc_error *error) {
    Ring *ring = &request->ring;
    Part in = part_for(&group->base, ring, ring->step + 1);
    if (is_adding(&group->base, ring))
        TRY(CALL(error, MPI_Reduce_local, ring->arrived, in.data, in.count,
                 datatype_for(&ring->sum), MPI_SUM));
    request->is_done = ++ring->step == 2 * (group->base.size - 1);
    return request->is_done ? PGC_OK : begin_step(group, request, error);
}

static pgc_status start_ring(MpiGroup *group, Request *request, const pgc_collective *sum,
                             pgc_error *error) {
    Ring *ring = &request->ring;
    size_t bytes = (size_t)(sum->count / group->base.size + 1) * pgc_dtype_size(sum->dtype);
    if (ring->capacity < bytes) {
        free(ring->arrived);
        ring->arrived = malloc(bytes);
        ring->capacity = ring->arrived ? bytes : 0;
        if (!ring->arrived) return OUT_OF_MEMORY(error);
    }
    *ring = (Ring){*sum, group->next_tag, 0, ring->arrived, ring->capacity};
    group->next_tag = (group->next_tag + 1) % TAG_COUNT;
    return begin_step(group, request, error);
}

/* A small sum is quicker in MPI's fewer steps. */
static bool suits_a_ring(const pgc_group *group, const pgc_collective *c) {
    return c->kind == PGC_SUM && group->size > 1 &&
           (size_t)c->count * pgc_dtype_size(c->dtype) >= LEAST_RING_BYTES;
}

static Request *free_request(MpiGroup *group) {
    Request **place = &group->requests;
    while (*place && (*place)->is_taken) place = &(*place)->next;
    if (!*place) *place = calloc(1, sizeof(Request));
    return *place;
}

static pgc_status start(pgc_group *base, const pgc_collective *c, void **ticket, pgc_error *error) {
    MpiGroup *group = (MpiGroup *)base;
    if (c->count > INT_MAX)
        return FAIL(error, PGC_GROUP_ERROR, "MPI takes at most %d elements at once, found %lld",
                    INT_MAX, (long long)c->count);
    Request *request = free_request(group);
    if (!request) return OUT_OF_MEMORY(error);
    request->handles[1] = MPI_REQUEST_NULL;
    request->is_ring = suits_a_ring(base, c);
    if (request->is_ring)
        TRY(start_ring(group, request, c, error));
    else if (c->kind == PGC_SUM)
        TRY(CALL(error, MPI_Iallreduce, MPI_IN_PLACE, c->data, (int)c->count, datatype_for(c),
                 MPI_SUM, group->communicator, request->handles));
    else
        TRY(CALL(error, MPI_Ibcast, c->data, (int)c->count, datatype_for(c), c->root,
                 group->communicator, request->handles));
    request->is_taken = true;
    request->is_done = false;
    *ticket = request;
    return PGC_OK;
}

static pgc_status advance(MpiGroup *group, Request *request, pgc_error *error) {
    int has_ended = false;
    TRY(CALL(error, MPI_Testall, 2, request->handles, &has_ended, MPI_STATUSES_IGNORE));
    if (has_ended && request->is_ring) return end_step(group, request, error);
    request->is_done = has_ended;
    return PGC_OK;
}

/* Most MPIs move a nonblocking collective on only while they are being called. One call serves all
 * of MPI's own, but each ring needs its turn. */
static pgc_status progress(pgc_group *base, pgc_error *error) {
    bool has_called = false;
    for (Request *each = ((MpiGroup *)base)->requests; each; each = each->next) {
        if (!each->is_taken || each->is_done || (has_called && !each->is_ring)) continue;
        TRY(advance((MpiGroup *)base, each, error));
        has_called |= !each->is_done;
    }
    return PGC_OK;
}

/* All rings move on meanwhile, since the next rank may be waiting for one of them. */
static pgc_status finish(pgc_group *base, void *ticket, pgc_error *error) {
    Request *request = ticket;
    pgc_status status = PGC_OK;
    while (status == PGC_OK && !request->is_done) {
        status = advance((MpiGroup *)base, request, error);
        if (status == PGC_OK && !request->is_done) status = progress(base, error);
    }
    request->is_taken = false;
    return status;
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* ---- Groups ---- */

static void close_group(pgc_group *base) {
    MpiGroup *group = (MpiGroup *)base;
    if (group->communicator != MPI_COMM_NULL) MPI_Comm_free(&group->communicator);
    if (group->started_mpi) MPI_Finalize();
    for (Request *request = group->requests, *next; request; request = next) {
        next = request->next;
        free(request->ring.arrived);
        free(request);
    }
    free(group);
}

static pgc_status find_place(MPI_Comm communicator, int32_t *rank, int32_t *size,
                             pgc_error *error) {
    TRY(CALL(error, MPI_Comm_rank, communicator, rank));
    return CALL(error, MPI_Comm_size, communicator, size);
}

static pgc_status connect_group(MpiGroup *group, MPI_Comm communicator, pgc_error *error) {
    TRY(CALL(error, MPI_Comm_dup, communicator, &group->communicator));
    TRY(CALL(error, MPI_Comm_set_errhandler, group->communicator, MPI_ERRORS_RETURN));
    TRY(find_place(group->communicator, &group->base.rank, &group->base.size, error));
    MPI_Comm machine = MPI_COMM_NULL;
    TRY(CALL(error, MPI_Comm_split_type, group->communicator, MPI_COMM_TYPE_SHARED, 0,
             MPI_INFO_NULL, &machine));
    pgc_status status =
        find_place(machine, &group->base.local_rank, &group->base.local_size, error);
    MPI_Comm_free(&machine);
    return status;
}

static bool is_running(void) {
    int has_started = false, has_ended = false;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    return has_started && !has_ended;
}

pgc_status pgc_mpi_open(MPI_Comm communicator, pgc_group **group, pgc_error *error) {
    REQUIRE(group, "a place for the group", error);
    *group = NULL;
    if (!is_running() || communicator == MPI_COMM_NULL)
        return FAIL(error, PGC_BAD_ARGUMENT, "expected a communicator of an MPI that is running");
    MpiGroup *made = malloc(sizeof *made);
    if (!made) return OUT_OF_MEMORY(error);
    *made = (MpiGroup){{sizeof(pgc_group), .start = start, .finish = finish, .progress = progress,
                        .close = close_group},
                       MPI_COMM_NULL};
    pgc_status status = connect_group(made, communicator, error);
    if (status == PGC_OK)
        *group = &made->base;
    else
        close_group(&made->base);
    return status;
}

/* Under another MPI's launcher, each process would take itself for the whole job. */
static pgc_status check_launcher(pgc_error *error) {
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
    int size = 0;
    TRY(CALL(error, MPI_Comm_size, MPI_COMM_WORLD, &size));
    for (size_t i = 0; size == 1 && i < sizeof names / sizeof *names; i++) {
        const char *launched = getenv(names[i]);
        if (launched && strtol(launched, NULL, 10) > 1)
            return FAIL(error, PGC_GROUP_ERROR,
                        "%s processes were launched, but MPI sees one: use the mpirun of the MPI "
                        "that libpgc_mpi was built against",
                        launched);
    }
    return PGC_OK;
}

pgc_status pgc_mpi_open_world(pgc_group **group, pgc_error *error) {
    REQUIRE(group, "a place for the group", error);
    *group = NULL;
    int was_started = false, level = 0;
    MPI_Initialized(&was_started);
    /* A context's own threads never call MPI. */
    if (!was_started) TRY(CALL(error, MPI_Init_thread, NULL, NULL, MPI_THREAD_FUNNELED, &level));
    if (is_running()) TRY(check_launcher(error));
    TRY(pgc_mpi_open(MPI_COMM_WORLD, group, error));
    ((MpiGroup *)*group)->started_mpi = !was_started;
    return PGC_OK;
}
