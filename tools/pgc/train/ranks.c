#include "tools/pgc/train/ranks.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "runtime/cpu_count.h"

typedef pgc_status OpenWorld(pgc_group **group, pgc_error *error);
typedef pgc_status OpenOnGpu(pgc_group *host, int32_t device, pgc_group **group, pgc_error *error);

/* ---- Adapters ---- */

/* It stays loaded, since MPI leaves handlers behind. Open MPI's own plugins need its symbols. */
static void *load_adapter(Job *job, const char *library, const char *function, const char *advice) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL);
    void *address = handle ? dlsym(handle, function) : NULL;
    if (!address) diag_error(job->diag, "--data-parallel: %s; %s", dlerror(), advice);
    return address;
}

static bool succeeded(Ranks *ranks, pgc_status status, const pgc_error *error) {
    ranks->is_broken |= status != PGC_OK;
    return status == PGC_OK || diag_error(ranks->job->diag, "--data-parallel: %s", error->message);
}

/* A launcher that binds each rank to its own CPUs has shared them out already. */
static void share_machine(Options *options, const pgc_group *group) {
    int cpus = pgc_available_cpus();
    if (!options->threads && pgc_allowed_cpus() >= sysconf(_SC_NPROCESSORS_ONLN))
        options->threads = cpus > group->local_size ? cpus / group->local_size : 1;
    if (!options->gpu.is_given) options->gpu.value = group->local_rank;
}

bool ranks_open(Job *job, Ranks *ranks) {
    *ranks = (Ranks){job, .size = 1};
    if (!job->options.step.data_parallel) return true;
    OpenWorld *open_world = (OpenWorld *)load_adapter(job, "libpgc_mpi.so.1", "pgc_mpi_open_world",
                                                      "install MPI, and build pgc again");
    pgc_error error;
    if (!open_world || !succeeded(ranks, open_world(&ranks->host, &error), &error)) return false;
    ranks->rank = ranks->host->rank;
    ranks->size = ranks->host->size;
    share_machine(&job->options, ranks->host);
    return true;
}

pgc_group *ranks_group(Ranks *ranks, bool for_gpu) {
    Job *job = ranks->job;
    bool wants_nccl = for_gpu && !job->options.train.no_nccl;
    if (!ranks_match(ranks, "libraries", wants_nccl ? "NCCL" : "MPI")) return NULL;
    if (!wants_nccl) return ranks->host;
    OpenOnGpu *open_on_gpu =
        (OpenOnGpu *)load_adapter(job, "libpgc_nccl.so.1", "pgc_nccl_open",
                                  "install NCCL and build pgc again, or add --no-nccl");
    if (!ranks_all(ranks, open_on_gpu != NULL) || !open_on_gpu) return NULL;
    pgc_error error;
    pgc_status status =
        open_on_gpu(ranks->host, (int32_t)job->options.gpu.value, &ranks->on_gpu, &error);
    /* After any other failure all ranks are here, and can agree on who reports it. */
    ranks->is_broken |= status == PGC_GROUP_ERROR;
    if (status != PGC_OK && status != PGC_RANK_FAILED)
        diag_error(job->diag, "--data-parallel: %s; --no-nccl goes through MPI instead",
                   error.message);
    return ranks->on_gpu;
}

/* ---- Agreeing ---- */

static bool exchange(Ranks *ranks, pgc_collective collective) {
    pgc_group *group = ranks->host;
    if (!group || ranks->is_broken) return !ranks->is_broken;
    void *ticket = NULL;
    pgc_error error;
    return succeeded(ranks, group->start(group, &collective, &ticket, &error), &error) &&
           succeeded(ranks, group->finish(group, ticket, &error), &error);
}

bool ranks_sum(Ranks *ranks, double *numbers, int count) {
    return exchange(ranks, (pgc_collective){PGC_SUM, PGC_F64, numbers, count});
}

bool ranks_all(Ranks *ranks, bool holds) {
    double against = !holds;
    return ranks_sum(ranks, &against, 1) && against == 0;
}

bool ranks_match(Ranks *ranks, const char *what, const char *text) {
    enum { LONGEST = 512 };
    char first[LONGEST] = "";
    memcpy(first, text, strnlen(text, sizeof first - 1));
    if (!exchange(ranks, (pgc_collective){PGC_BROADCAST, PGC_U8, first, sizeof first}))
        return false;
    return ranks_all(ranks,
                     strncmp(first, text, sizeof first - 1) == 0 ||
                         diag_error(ranks->job->diag,
                                    "the ranks differ in their %s: expected %s as on rank 0, "
                                    "found %s",
                                    what, first, text));
}

/* ---- The end ---- */

static void report_once(Ranks *ranks) {
    Diag *diag = ranks->job->diag;
    double *has_error = NEW_ARRAY(ranks->job->arena, double, ranks->size);
    has_error[ranks->rank] = !diag_ok(diag);
    if (!ranks_sum(ranks, has_error, ranks->size)) {
        if (!diag_ok(diag)) diag_context(diag, "rank %d", ranks->rank);
        return;
    }
    int first = ranks->size, count = 0;
    for (int i = ranks->size - 1; i >= 0; i--)
        if (has_error[i] != 0) first = i, count++;
    if (first == ranks->rank && first != 0 && count < ranks->size)
        diag_context(diag, "rank %d", first);
    if (first == ranks->rank) print_lines("error", diag);
    *diag = (Diag){0};
    ranks->job->is_bad_usage &= first == ranks->rank;
}

void ranks_close(Ranks *ranks, bool has_failed) {
    if (!ranks->host) return;
    if (has_failed) report_once(ranks);
    /* Closing would wait for ranks that may never come. The launcher ends them. */
    if (ranks->is_broken) return;
    if (ranks->on_gpu) ranks->on_gpu->close(ranks->on_gpu);
    ranks->host->close(ranks->host);
}
