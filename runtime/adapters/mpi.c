/* A pgc_group of MPI's nonblocking collectives. */
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

#include "runtime/error.h"

#pragma GCC visibility push(default)
#include "runtime/adapters/pgc_mpi.h"
#pragma GCC visibility pop

/* A ticket. It is kept for the next collective, so that a steady step allocates none. */
typedef struct Request {
    MPI_Request handle;
    bool is_taken;
    struct Request *next;
} Request;

typedef struct MpiGroup {
    pgc_group base;
    MPI_Comm communicator;
    bool started_mpi;
    Request *requests;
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

static Request *free_request(MpiGroup *group) {
    Request **place = &group->requests;
    while (*place && (*place)->is_taken) place = &(*place)->next;
    if (!*place) *place = calloc(1, sizeof(Request));
    return *place;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it wants the wait in the same function */
static pgc_status start(pgc_group *base, const pgc_collective *c, void **ticket, pgc_error *error) {
    MpiGroup *group = (MpiGroup *)base;
    if (c->count > INT_MAX)
        return FAIL(error, PGC_GROUP_ERROR, "MPI takes at most %d elements at once, found %lld",
                    INT_MAX, (long long)c->count);
    Request *request = free_request(group);
    if (!request) return OUT_OF_MEMORY(error);
    if (c->kind == PGC_SUM)
        TRY(CALL(error, MPI_Iallreduce, MPI_IN_PLACE, c->data, (int)c->count, datatype_for(c),
                 MPI_SUM, group->communicator, &request->handle));
    else
        TRY(CALL(error, MPI_Ibcast, c->data, (int)c->count, datatype_for(c), c->root,
                 group->communicator, &request->handle));
    request->is_taken = true;
    *ticket = request;
    return PGC_OK;
}

static pgc_status finish(pgc_group *base, void *ticket, pgc_error *error) {
    (void)base;
    Request *request = ticket;
    request->is_taken = false;
    return CALL(error, MPI_Wait, &request->handle, MPI_STATUS_IGNORE);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Most MPIs move a nonblocking collective on only while they are being called. */
static pgc_status progress(pgc_group *base, pgc_error *error) {
    int is_done = true;
    for (Request *each = ((MpiGroup *)base)->requests; each && is_done; each = each->next)
        if (each->is_taken) TRY(CALL(error, MPI_Test, &each->handle, &is_done, MPI_STATUS_IGNORE));
    return PGC_OK;
}

/* ---- Groups ---- */

static void close_group(pgc_group *base) {
    MpiGroup *group = (MpiGroup *)base;
    if (group->communicator != MPI_COMM_NULL) MPI_Comm_free(&group->communicator);
    if (group->started_mpi) MPI_Finalize();
    for (Request *request = group->requests, *next; request; request = next) {
        next = request->next;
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
