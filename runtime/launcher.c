#include "runtime/launcher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu.h"
#include "runtime/cpu_count.h"
#include "runtime/error.h"

enum {
    NO_MEMORY = -1, /* in place of a check's number */
    MAX_THREADS = 1024,
    /* What a fast core does in about a microsecond: the least that is worth handing over. */
    FLOPS_PER_PIECE = 64 << 10,
    BYTES_PER_PIECE = 32 << 10,
    /* Lets the caller's pool even out its threads' speeds. */
    PIECES_PER_CALLERS_THREAD = 4,
};

pgc_status pgc_check_threads(int64_t threads, pgc_error *error) {
    if (threads >= 0 && threads <= MAX_THREADS) return PGC_OK;
    return FAIL(error, PGC_BAD_ARGUMENT,
                "option 'threads': expected 1 to %d, or 0 for the default, found %" PRId64,
                MAX_THREADS, threads);
}

void pgc_launcher_begin_profile(Launcher *launcher, const EntryPoint *entry) {
    launcher->profile_count = launcher->profile ? entry->info.launch_count : 0;
    for (size_t i = 0; i < launcher->profile_count; i++)
        launcher->profile[i] = (pgc_profile_entry){entry->sites[i]};
}

static pgc_status create_profile(Launcher *launcher, pgc_error *error) {
    const Description *description = launcher->description;
    size_t most = description->entries->info.launch_count;
    for (size_t i = 1; i < description->entry_count; i++)
        most = pgc_larger(most, description->entries[i].info.launch_count);
    launcher->profile = calloc(most + 1, sizeof(pgc_profile_entry));
    if (!launcher->profile) return OUT_OF_MEMORY(error);
    pgc_launcher_begin_profile(launcher, description->entries);
    return PGC_OK;
}

pgc_status pgc_launcher_init(Launcher *launcher, const Description *description,
                             const pgc_context_options *options, pgc_error *error) {
    TRY(pgc_check_threads(options->threads, error));
    launcher->description = description;
    launcher->epoch = 1;
    launcher->threads = options->threads ? options->threads : pgc_available_cpus();
    launcher->parallel_for = options->parallel_for;
    launcher->callers_pool = options->pool;
    launcher->regions = calloc(description->region_count + 1, sizeof(Region));
    launcher->stores = calloc(description->state_count + 1, sizeof(PendingStore));
    if (!launcher->regions || !launcher->stores) return OUT_OF_MEMORY(error);
    if (options->profile) TRY(create_profile(launcher, error));
    if (launcher->threads == 1 || launcher->parallel_for) return PGC_OK;
    int failure = pgc_pool_create(launcher->threads, &launcher->pool);
    if (!failure) return PGC_OK;
    return FAIL(error, PGC_NO_RESOURCES, "cannot start %d threads: %s", launcher->threads,
                strerror(failure));
}

void pgc_launcher_release(Launcher *launcher) {
    pgc_pool_destroy(launcher->pool);
    free(launcher->profile);
    free(launcher->stores);
    for (size_t i = 0; launcher->regions && i < launcher->description->region_count; i++)
        pgc_region_release(&launcher->regions[i]);
    free(launcher->regions);
}

static void take_arguments(Launcher *launcher, const HostArguments *arguments) {
    const void *params = (const void *)arguments->params;
    if (params != launcher->last_params || arguments->workspace != launcher->last_workspace)
        launcher->epoch++;
    launcher->last_params = params;
    launcher->last_workspace = arguments->workspace;
    launcher->arguments = arguments;
}

pgc_status pgc_launcher_call(Launcher *launcher, HostFunction *host, const HostArguments *arguments,
                             pgc_error *error) {
    const Description *description = launcher->description;
    take_arguments(launcher, arguments);
    launcher->store_count = 0;
    atomic_store_explicit(&launcher->failed, false, memory_order_relaxed);

    FloatMode mode = pgc_float_mode_enter();
    host(launcher, arguments->sizes, arguments->plan, arguments->params, arguments->inputs,
         arguments->outputs, arguments->workspace);
    pgc_float_mode_restore(mode);

    if (!pgc_has_failed(launcher)) return PGC_OK;
    if (launcher->failed_check == NO_MEMORY)
        return FAIL(error, PGC_NO_RESOURCES,
                    "out of memory: cannot allocate %" PRId64
                    " bytes for a value whose size depends on the data",
                    launcher->failed_element);
    const char *check = description->checks[launcher->failed_check];
    if (launcher->failed_message)
        return FAIL(error, PGC_BAD_INPUT, "%s: %s", check, launcher->failed_message);
    return FAIL(error, PGC_BAD_INPUT, "%s, found %" PRId64, check, launcher->failed_element);
}

void pgc_launcher_commit(const Launcher *launcher) {
    for (size_t i = 0; i < launcher->store_count; i++)
        memcpy(launcher->stores[i].to, launcher->stores[i].from, launcher->stores[i].bytes);
}

pgc_status pgc_call_once(const Description *description, const GeneratedFunction *function,
                         void *const *params, void *const *outputs, int32_t threads,
                         pgc_error *error) {
    /* The plan is followed by the open sizes. Without inputs, they start as 0. */
    int64_t *plan = calloc(function->plan_length + description->size_count, sizeof(int64_t));
    if (!plan) return OUT_OF_MEMORY(error);
    HostArguments arguments = {plan + function->plan_length, plan, params, NULL, outputs};
    function->plan(arguments.sizes, plan);

    Region workspace = {0};
    Launcher launcher = {0};
    pgc_context_options options = {.threads = threads};
    pgc_status status = pgc_region_reserve(&workspace, (size_t)plan[0], "the workspace", error);
    arguments.workspace = workspace.data;
    if (status == PGC_OK) status = pgc_launcher_init(&launcher, description, &options, error);
    if (status == PGC_OK) status = pgc_launcher_call(&launcher, function->host, &arguments, error);
    if (status == PGC_OK) pgc_launcher_commit(&launcher);
    pgc_launcher_release(&launcher);
    pgc_region_release(&workspace);
    free(plan);
    return status;
}

static void record_failure(Launcher *launcher, int64_t check, int64_t found, const char *message) {
    if (atomic_exchange(&launcher->failed, true)) return;
    launcher->failed_check = check;
    launcher->failed_element = found;
    launcher->failed_message = message;
}

void pgc_check_failed(void *context, int64_t check, int64_t found) {
    record_failure(context, check, found, NULL);
}

void pgc_kernel_failed(void *context, int64_t check, const char *message) {
    record_failure(context, check, 0, message);
}

void pgc_reserve(void *context, int64_t region, int64_t bytes, void **places) {
    Region *memory = &((Launcher *)context)->regions[region];
    bool fits = memory->data && bytes >= 0 && (size_t)bytes <= memory->size;
    /* Half as much again, so that a value that grows with each round seldom moves. */
    if (!fits && !pgc_has_failed(context) &&
        (bytes < 0 ||
         pgc_region_reserve(memory, (size_t)bytes + (size_t)bytes / 2, "", NULL) != PGC_OK))
        record_failure(context, NO_MEMORY, bytes, NULL);
    places[region] = memory->data;
}

void pgc_copy(void *context, void *to, const void *from, int64_t bytes) {
    if (bytes > 0 && !pgc_has_failed(context)) memcpy(to, from, (size_t)bytes);
}

void pgc_append(void *context, int64_t region, int64_t kept, const void *from, int64_t bytes,
                void **places) {
    Region *memory = &((Launcher *)context)->regions[region];
    if (pgc_has_failed(context)) return;
    if ((size_t)(kept + bytes) > memory->size) {
        Region old = *memory;
        *memory = (Region){0};
        pgc_reserve(context, region, kept + bytes, places);
        if (memory->data && old.data) pgc_copy(context, memory->data, old.data, kept);
        pgc_region_release(&old);
    }
    if (memory->data) pgc_copy(context, memory->data + kept, from, bytes);
}

void pgc_store(void *context, void *to, const void *from, int64_t bytes) {
    Launcher *launcher = context;
    if (bytes > 0)
        launcher->stores[launcher->store_count++] = (PendingStore){to, from, (size_t)bytes};
}

void pgc_read_condition(void *context, const uint8_t *condition, int64_t *value) {
    *value = !pgc_has_failed(context) && *condition;
}

void pgc_read_size(void *context, int64_t check, const int64_t *count, int64_t *size) {
    if (!pgc_has_failed(context) && (*count < 0 || *count > INT32_MAX))
        pgc_check_failed(context, check, *count);
    *size = pgc_has_failed(context) ? 0 : *count;
}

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

static void dispatch(const Launcher *launcher, const Job *job, int64_t flops, int64_t bytes) {
    int64_t pieces = flops / FLOPS_PER_PIECE + bytes / BYTES_PER_PIECE;
    if (pieces > job->tasks) pieces = job->tasks;
    if (pieces < 2 || launcher->threads == 1) {
        job->kernel(job->context, job->sizes, job->buffers, 0, job->tasks);
    } else if (launcher->pool) {
        pgc_pool_run(launcher->pool, job, pieces);
    } else {
        int64_t most = (int64_t)launcher->threads * PIECES_PER_CALLERS_THREAD;
        DividedJob divided = {job, pieces < most ? pieces : most};
        launcher->parallel_for(launcher->callers_pool, divided.pieces, run_piece, &divided);
    }
}

void pgc_launch(void *context, const int64_t *sizes, Kernel *kernel, void *const *buffers,
                int64_t site, int64_t tasks, int64_t flops, int64_t bytes) {
    Launcher *launcher = context;
    if (tasks <= 0 || pgc_has_failed(launcher)) return;
    int64_t start = launcher->profile ? pgc_nanoseconds() : 0;
    dispatch(launcher, &(Job){kernel, context, sizes, buffers, tasks}, flops, bytes);
    if (!launcher->profile) return;
    pgc_profile_entry *entry = &launcher->profile[site];
    entry->seconds += (double)(pgc_nanoseconds() - start) * 1e-9;
    entry->flops += flops;
    entry->bytes += bytes;
}
