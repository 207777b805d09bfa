/* Calling the entry points of a loaded model. */
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/error.h"
#include "runtime/queue.h"

/* ---- Entry points ---- */

pgc_status pgc_find_entry(const Description *description, const char *name,
                          const EntryPoint **entry, pgc_error *error) {
    REQUIRE(name, "the name of an entry point", error);
    for (size_t i = 0; i < description->entry_count; i++) {
        *entry = &description->entries[i];
        if (strcmp((*entry)->name, name) == 0) return PGC_OK;
    }
    pgc_error_set(error, "the model has no entry point '%s'; it has", name);
    for (size_t i = 0; i < description->entry_count; i++)
        pgc_error_add(error, "%s '%s'", i ? "," : "", description->entries[i].name);
    return PGC_BAD_ARGUMENT;
}

const char *pgc_entry_name(const Description *description, size_t index) {
    return index < description->entry_count ? description->entries[index].name : NULL;
}

const pgc_info *pgc_entry_info(const Description *description, const char *entry) {
    const EntryPoint *found = NULL;
    return pgc_find_entry(description, entry, &found, NULL) == PGC_OK ? &found->info : NULL;
}

pgc_status pgc_entry_query(const pgc_model *model, const char *entry, const pgc_tensor *inputs,
                           size_t input_count, pgc_tensor *outputs, size_t output_count,
                           size_t *workspace_bytes, pgc_error *error) {
    REQUIRE(model, "a model", error);
    const EntryPoint *found = NULL;
    TRY(pgc_find_entry(model->description, entry, &found, error));
    Plan plan;
    pgc_status status = pgc_plan_init(&plan, model->description, found, error);
    if (status == PGC_OK)
        status = pgc_plan_update(&plan, inputs, input_count, outputs, output_count, error);
    if (status == PGC_OK && workspace_bytes) *workspace_bytes = pgc_plan_workspace_bytes(&plan);
    pgc_plan_release(&plan);
    return status;
}

pgc_status pgc_query(const pgc_model *model, const pgc_tensor *inputs, size_t input_count,
                     pgc_tensor *outputs, size_t output_count, size_t *workspace_bytes,
                     pgc_error *error) {
    REQUIRE(model, "a model", error);
    return pgc_entry_query(model, model->description->entries->name, inputs, input_count, outputs,
                           output_count, workspace_bytes, error);
}

/* ---- Contexts ---- */

static size_t most_buffers(const Description *description) {
    size_t most = 0;
    for (size_t i = 0; i < description->entry_count; i++) {
        const pgc_info *info = &description->entries[i].info;
        most = pgc_larger(most, info->input_count + info->output_count);
    }
    return most;
}

static pgc_status equip_context(pgc_context *context, const pgc_context_options *options,
                                pgc_error *error) {
    const Description *description = context->model->description;
    context->callers_workspace = (Region){options->workspace, options->workspace_bytes};
    context->plans = calloc(description->entry_count, sizeof(Plan));
    if (!context->plans) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < description->entry_count; i++)
        TRY(pgc_plan_init(&context->plans[i], description, &description->entries[i], error));
    return pgc_launcher_init(&context->launcher, context->model, options, error);
}

pgc_status pgc_context_create(const pgc_model *model, const pgc_context_options *options,
                              pgc_context **context, pgc_error *error) {
    if (context) *context = NULL;
    REQUIRE(model, "a model", error);
    REQUIRE(context, "a place for the context", error);
    pgc_context_options chosen = {0};
    TRY(pgc_copy_options(options, &chosen, sizeof chosen, error));
    if ((uintptr_t)chosen.workspace % CACHE_LINE || (chosen.workspace_bytes && !chosen.workspace))
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "option 'workspace': expected memory aligned to %d bytes, found %p", CACHE_LINE,
                    chosen.workspace);

    pgc_context *made =
        calloc(1, sizeof(pgc_context) + most_buffers(model->description) * sizeof(void *));
    if (!made) return OUT_OF_MEMORY(error);
    made->model = model;
    pgc_status status = equip_context(made, &chosen, error);
    if (status == PGC_OK)
        *context = made;
    else
        pgc_context_free(made);
    return status;
}

void pgc_context_free(pgc_context *context) {
    if (!context) return;
    pgc_state_free(context->own_state);
    pgc_launcher_release(&context->launcher, PGC_OK, NULL);
    for (size_t i = 0; context->plans && i < context->model->description->entry_count; i++)
        pgc_plan_release(&context->plans[i]);
    free(context->plans);
    pgc_device_release(context->model->device, &context->own_workspace, PGC_OK, NULL);
    pgc_device_release(context->model->device, &context->lent, PGC_OK, NULL);
    pgc_region_release(&context->shown);
    free(context);
}

pgc_status pgc_context_bind(pgc_context *context, pgc_state *state, pgc_error *error) {
    REQUIRE(context, "a context", error);
    if (state && state->model != context->model)
        return FAIL(error, PGC_BAD_ARGUMENT, "the state was made from another model");
    context->bound_state = state;
    context->launcher.epoch++; /* a new state may have the address of one that was freed */
    return PGC_OK;
}

/* ---- Calls ---- */

static pgc_status find_workspace(pgc_context *context, void **workspace, pgc_error *error) {
    size_t needed = pgc_plan_workspace_bytes(context->plan);
    const Region *region = &context->callers_workspace;
    if (!region->data) {
        TRY(pgc_device_reserve(context->model->device, &context->own_workspace, needed,
                               "the workspace", error));
        region = &context->own_workspace;
    }
    *workspace = region->data;
    if (needed <= region->size) return PGC_OK;
    return FAIL(error, PGC_BAD_ARGUMENT,
                "workspace: expected at least %zu bytes for these inputs, found %zu", needed,
                region->size);
}

/* What a call was given. */
typedef struct Call {
    const pgc_tensor *inputs;
    size_t input_count;
    pgc_tensor *outputs;
    size_t output_count;
    Region *shown;
} Call;

static pgc_status prepare_call(pgc_context *context, Call call, void **workspace,
                               pgc_error *error) {
    TRY(pgc_plan_update(context->plan, call.inputs, call.input_count, call.outputs,
                        call.output_count, error));
    TRY(pgc_check_buffers(context, call.inputs, call.outputs, error));
    TRY(find_workspace(context, workspace, error));
    return pgc_lend_outputs(context, call.outputs, call.output_count, error);
}

static void run_call(pgc_context *context, const EntryPoint *entry, Call call,
                     const HostArguments *arguments) {
    Launcher *launcher = &context->launcher;
    pgc_launcher_run(launcher, entry->code.host, arguments);
    if (!pgc_has_failed(launcher))
        pgc_succeeds(launcher, pgc_deliver_found_outputs(context, call.outputs, &launcher->error));
    pgc_agree(launcher);
    if (!pgc_has_failed(launcher) && call.shown)
        pgc_queue_show_loans(launcher, call.outputs, call.output_count, call.shown);
}

static pgc_status call_entry(pgc_context *context, const EntryPoint *entry, Call call,
                             pgc_error *error) {
    Plan *plan = context->plan = &context->plans[entry - context->model->description->entries];
    const pgc_state *state = pgc_context_state(context);
    HostArguments arguments = {plan->trial_sizes, plan->values,
                               state ? state->params : context->model->params, context->buffers,
                               context->buffers + call.input_count};
    Launcher *launcher = &context->launcher;
    pgc_status status = prepare_call(context, call, &arguments.workspace, &launcher->error);
    /* Other ranks must hear of it. */
    bool is_joint = entry->has_collectives && launcher->membership.group;
    if (status != PGC_OK && !is_joint) return FAIL(error, status, "%s", launcher->error.message);

    pgc_launcher_begin_profile(launcher, entry);
    pgc_launcher_begin(launcher);
    if (pgc_succeeds(launcher, status))
        pgc_queue_stage(launcher, &entry->info, call.inputs, call.outputs, context->buffers);
    if (!is_joint || pgc_open_call(launcher, entry)) run_call(context, entry, call, &arguments);
    return pgc_launcher_finish(launcher, error);
}

pgc_status pgc_run(pgc_context *context, const pgc_tensor *inputs, size_t input_count,
                   pgc_tensor *outputs, size_t output_count, pgc_error *error) {
    REQUIRE(context, "a context", error);
    const EntryPoint *entry = context->model->description->entries;
    if (entry->uses_state && !pgc_context_state(context))
        TRY(pgc_state_create(context->model, &context->own_state, error));
    Call call = {inputs, input_count, outputs, output_count, &context->shown};
    return call_entry(context, entry, call, error);
}

/* It never falls back on the context's own state, in which training would be lost unnoticed. */
pgc_status pgc_call_named(pgc_context *context, const char *entry, const pgc_tensor *inputs,
                          size_t input_count, pgc_tensor *outputs, size_t output_count,
                          Region *shown, pgc_error *error) {
    const EntryPoint *found = NULL;
    TRY(pgc_find_entry(context->model->description, entry, &found, error));
    if (found->uses_state && !context->bound_state)
        return FAIL(error, PGC_BAD_ARGUMENT, "'%s' needs a state: bind one with context_bind",
                    entry);
    return call_entry(context, found, (Call){inputs, input_count, outputs, output_count, shown},
                      error);
}

pgc_status pgc_call(pgc_context *context, const char *entry, const pgc_tensor *inputs,
                    size_t input_count, pgc_tensor *outputs, size_t output_count,
                    pgc_error *error) {
    REQUIRE(context, "a context", error);
    return pgc_call_named(context, entry, inputs, input_count, outputs, output_count,
                          &context->shown, error);
}

const pgc_profile_entry *pgc_profile(const pgc_context *context, size_t launch) {
    if (!context || launch >= context->launcher.profile_count) return NULL;
    return &context->launcher.profile[launch];
}
