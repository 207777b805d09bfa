#include "runtime/launcher.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/queue.h"

enum { MAX_THREADS = 1024 };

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

pgc_status pgc_launcher_init(Launcher *launcher, const pgc_model *model,
                             const pgc_context_options *options, pgc_error *error) {
    TRY(pgc_check_threads(options->threads, error));
    const Description *description = launcher->description = model->description;
    launcher->device = model->device;
    launcher->epoch = 1;
    launcher->membership.stream = options->stream;
    launcher->regions = calloc(description->region_count + 1, sizeof(Region));
    launcher->stores = calloc(description->state_count + 1, sizeof(Copy));
    if (!launcher->regions || !launcher->stores) return OUT_OF_MEMORY(error);
    if (options->profile) TRY(create_profile(launcher, error));
    return pgc_queue_create(launcher, options, error);
}

void pgc_release_memory(Launcher *launcher, Region *region) {
    pgc_succeeds(launcher,
                 pgc_device_release(launcher->device, region, PGC_OK, pgc_first_error(launcher)));
}

pgc_status pgc_launcher_release(Launcher *launcher, pgc_status status, pgc_error *error) {
    pgc_leave_group(launcher);
    pgc_queue_free(launcher);
    free(launcher->profile);
    free(launcher->stores);
    for (size_t i = 0; launcher->regions && i < launcher->description->region_count; i++)
        pgc_release_memory(launcher, &launcher->regions[i]);
    free(launcher->regions);
    if (status != PGC_OK || launcher->status == PGC_OK) return status;
    return FAIL(error, launcher->status, "%s", launcher->error.message);
}

/* ---- Calls ---- */

void pgc_launcher_begin(Launcher *launcher) {
    launcher->store_count = 0;
    launcher->status = PGC_OK;
    atomic_store_explicit(&launcher->failed, false, memory_order_relaxed);
    pgc_queue_begin(launcher);
}

static void take_arguments(Launcher *launcher, const HostArguments *arguments) {
    const void *params = (const void *)arguments->params;
    if (params != launcher->last_params || arguments->workspace != launcher->last_workspace)
        launcher->epoch++;
    launcher->last_params = params;
    launcher->last_workspace = arguments->workspace;
    launcher->arguments = arguments;
}

void pgc_launcher_run(Launcher *launcher, HostFunction *host, const HostArguments *arguments) {
    take_arguments(launcher, arguments);
    FloatMode mode = pgc_float_mode_enter();
    host(launcher, arguments->sizes, arguments->plan, arguments->params, arguments->inputs,
         arguments->outputs, arguments->workspace);
    pgc_float_mode_restore(mode);
}

pgc_status pgc_launcher_finish(Launcher *launcher, pgc_error *error) {
    for (size_t i = 0; i < launcher->store_count; i++) {
        Copy store = launcher->stores[i];
        pgc_copy(launcher, store.to, store.from, (int64_t)store.bytes);
    }
    pgc_queue_end(launcher);
    if (!pgc_has_failed(launcher)) return PGC_OK;
    if (launcher->status != PGC_OK)
        return FAIL(error, launcher->status, "%s", launcher->error.message);
    const char *check = launcher->description->checks[launcher->failed_check];
    if (launcher->failed_message)
        return FAIL(error, PGC_BAD_INPUT, "%s: %s", check, launcher->failed_message);
    return FAIL(error, PGC_BAD_INPUT, "%s, found %" PRId64, check, launcher->failed_element);
}

pgc_status pgc_call_once(const pgc_model *model, const GeneratedFunction *function,
                         void *const *params, void *const *outputs, int32_t threads,
                         pgc_error *error) {
    /* The plan is followed by the open sizes. Without inputs, they start as 0. */
    int64_t *plan = calloc(function->plan_length + model->description->size_count, sizeof(int64_t));
    if (!plan) return OUT_OF_MEMORY(error);
    HostArguments arguments = {plan + function->plan_length, plan, params, NULL, outputs};
    function->plan(arguments.sizes, plan);

    Region workspace = {0};
    Launcher launcher = {0};
    pgc_context_options options = {.threads = threads};
    pgc_status status =
        pgc_device_reserve(model->device, &workspace, (size_t)plan[0], "the workspace", error);
    arguments.workspace = workspace.data;
    if (status == PGC_OK) status = pgc_launcher_init(&launcher, model, &options, error);
    if (status == PGC_OK) {
        pgc_launcher_begin(&launcher);
        pgc_launcher_run(&launcher, function->host, &arguments);
        status = pgc_launcher_finish(&launcher, error);
    }
    free(plan);
    status = pgc_launcher_release(&launcher, status, error);
    return pgc_device_release(model->device, &workspace, status, error);
}

/* ---- Failures ---- */

bool pgc_succeeds(Launcher *launcher, pgc_status status) {
    if (status == PGC_OK) return true;
    if (launcher->status == PGC_OK) launcher->status = status;
    atomic_store(&launcher->failed, true);
    return false;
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

/* ---- The host's control flow ---- */

/* Half as much again, so that a value that grows with each round seldom moves. */
static pgc_status grow_region(const Launcher *launcher, Region *region, int64_t bytes,
                              pgc_error *error) {
    size_t size = bytes < 0 ? INT64_MAX : (size_t)bytes + (size_t)bytes / 2;
    return pgc_device_reserve(launcher->device, region, size,
                              "a value whose size depends on the data", error);
}

void pgc_reserve(void *context, int64_t region, int64_t bytes, void **places) {
    Launcher *launcher = context;
    Region *memory = &launcher->regions[region];
    bool fits = memory->data && bytes >= 0 && (size_t)bytes <= memory->size;
    if (!fits && !pgc_has_failed(launcher)) {
        if (memory->data) pgc_queue_submit(launcher);
        pgc_succeeds(launcher, grow_region(launcher, memory, bytes, pgc_first_error(launcher)));
    }
    places[region] = memory->data;
}

void pgc_append(void *context, int64_t region, int64_t kept, const void *from, int64_t bytes,
                void **places) {
    Launcher *launcher = context;
    Region *memory = &launcher->regions[region];
    if (pgc_has_failed(launcher)) return;
    if ((size_t)(kept + bytes) > memory->size) {
        Region old = *memory;
        *memory = (Region){0};
        pgc_reserve(launcher, region, kept + bytes, places);
        if (memory->data && old.data) pgc_copy(launcher, memory->data, old.data, kept);
        pgc_queue_submit(launcher);
        pgc_release_memory(launcher, &old);
    }
    if (memory->data) pgc_copy(launcher, memory->data + kept, from, bytes);
}

void pgc_store(void *context, void *to, const void *from, int64_t bytes) {
    Launcher *launcher = context;
    if (bytes > 0) launcher->stores[launcher->store_count++] = (Copy){to, from, (size_t)bytes};
}

void pgc_read_condition(void *context, const uint8_t *condition, int64_t *value) {
    condition = pgc_queue_read(context, condition, sizeof *condition);
    *value = !pgc_has_failed(context) && *condition;
}

void pgc_read_size(void *context, int64_t check, const int64_t *count, int64_t *size) {
    count = pgc_queue_read(context, count, sizeof *count);
    if (!pgc_has_failed(context) && (*count < 0 || *count > INT32_MAX))
        pgc_check_failed(context, check, *count);
    *size = pgc_has_failed(context) ? 0 : *count;
}
