/* Running a loaded model. */
#include <stdlib.h>

#include "runtime/api.h"
#include "runtime/error.h"
#include "runtime/launcher.h"
#include "runtime/load.h"
#include "runtime/plan.h"

struct pgc_context {
    const pgc_model *model;
    Launcher launcher;
    Plan plan;
    Region callers_workspace, own_workspace;
    Region lent;     /* the outputs that the caller borrows */
    void *buffers[]; /* the inputs' data, and then the outputs' */
};

pgc_status pgc_query(const pgc_model *model, const pgc_tensor *inputs, size_t input_count,
                     pgc_tensor *outputs, size_t output_count, size_t *workspace_bytes,
                     pgc_error *error) {
    if (!model) return FAIL(error, PGC_BAD_ARGUMENT, "expected a model, found NULL");
    Plan plan;
    pgc_status status = pgc_plan_init(&plan, model->description, error);
    if (status == PGC_OK)
        status = pgc_plan_update(&plan, inputs, input_count, outputs, output_count, error);
    if (status == PGC_OK && workspace_bytes) *workspace_bytes = pgc_plan_workspace_bytes(&plan);
    pgc_plan_release(&plan);
    return status;
}

pgc_status pgc_context_create(const pgc_model *model, const pgc_context_options *options,
                              pgc_context **context, pgc_error *error) {
    if (context) *context = NULL;
    if (!model || !context)
        return FAIL(error, PGC_BAD_ARGUMENT, "expected %s, found NULL",
                    model ? "a place for the context" : "a model");
    pgc_context_options chosen = {0};
    TRY(pgc_copy_options(options, &chosen, sizeof chosen, error));
    if ((uintptr_t)chosen.workspace % CACHE_LINE || (chosen.workspace_bytes && !chosen.workspace))
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "option 'workspace': expected memory aligned to %d bytes, found %p", CACHE_LINE,
                    chosen.workspace);

    const pgc_info *info = &model->description->info;
    pgc_context *made =
        calloc(1, sizeof(pgc_context) + (info->input_count + info->output_count) * sizeof(void *));
    if (!made) return OUT_OF_MEMORY(error);
    made->model = model;
    made->callers_workspace = (Region){chosen.workspace, chosen.workspace_bytes};
    pgc_status status = pgc_plan_init(&made->plan, model->description, error);
    if (status == PGC_OK)
        status = pgc_launcher_init(&made->launcher, model->description, &chosen, error);
    if (status == PGC_OK)
        *context = made;
    else
        pgc_context_free(made);
    return status;
}

void pgc_context_free(pgc_context *context) {
    if (!context) return;
    pgc_launcher_release(&context->launcher);
    pgc_plan_release(&context->plan);
    pgc_region_release(&context->own_workspace);
    pgc_region_release(&context->lent);
    free(context);
}

static bool wants_loan(const pgc_tensor *output) {
    return !output->capacity && (!output->data || output->borrowed);
}

static bool has_open_size(const pgc_tensor *tensor) {
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] < 0) return true;
    return false;
}

/* An output whose size the run has still to find may fill its capacity. */
static Region region_of(const pgc_tensor *tensor) {
    if (has_open_size(tensor)) return (Region){tensor->data, tensor->capacity};
    return (Region){tensor->data, pgc_tensor_bytes(tensor)};
}

static bool overlap(Region a, Region b) {
    uintptr_t a_start = (uintptr_t)a.data, b_start = (uintptr_t)b.data;
    return a.size && b.size && a_start < b_start + b.size && b_start < a_start + a.size;
}

/* What is wrong with the caller's memory for `tensor`; NULL if nothing is. */
static const char *buffer_fault(const pgc_context *context, const pgc_tensor *tensor) {
    Region region = region_of(tensor);
    if (!region.size) return NULL;
    if (!region.data) return "expected data, found NULL";
    if ((uintptr_t)region.data & (pgc_dtype_size(tensor->dtype) - 1))
        return "the data is not aligned to the size of its elements";
    bool is_lent = overlap(region, context->lent);
    const Description *description = context->model->description;
    for (size_t i = 0; i < description->region_count && i < description->info.output_count; i++)
        is_lent |= overlap(region, context->launcher.regions[i]);
    if (is_lent)
        return "the data is borrowed from this context, which would overwrite it: copy it first";
    if (overlap(region, context->callers_workspace)) return "the data overlaps the workspace";
    return NULL;
}

static const char *output_fault(const pgc_context *context, const pgc_tensor *inputs,
                                const pgc_tensor *outputs, size_t index) {
    Region region = region_of(&outputs[index]);
    for (size_t i = 0; i < context->model->description->info.input_count; i++)
        if (overlap(region, region_of(&inputs[i]))) return "the data overlaps an input";
    for (size_t i = 0; i < index; i++)
        if (!wants_loan(&outputs[i]) && overlap(region, region_of(&outputs[i])))
            return "the data overlaps another output";
    return buffer_fault(context, &outputs[index]);
}

static pgc_status check_capacity(const pgc_info *info, const pgc_tensor *outputs, size_t index,
                                 pgc_error *error) {
    size_t bytes = region_of(&outputs[index]).size;
    if (bytes <= outputs[index].capacity) return PGC_OK;
    pgc_error_about(error, "output", info->outputs, index);
    pgc_error_add(error, "expected a capacity of at least %zu bytes, found %zu", bytes,
                  outputs[index].capacity);
    return PGC_BAD_ARGUMENT;
}

static pgc_status check_buffers(const pgc_context *context, const pgc_tensor *inputs,
                                const pgc_tensor *outputs, pgc_error *error) {
    const pgc_info *info = &context->model->description->info;
    for (size_t i = 0; i < info->input_count; i++) {
        const char *fault = buffer_fault(context, &inputs[i]);
        if (!fault) continue;
        pgc_error_about(error, "input", info->inputs, i);
        pgc_error_add(error, "%s", fault);
        return PGC_BAD_ARGUMENT;
    }
    for (size_t i = 0; i < info->output_count; i++) {
        if (wants_loan(&outputs[i])) continue;
        TRY(check_capacity(info, outputs, i, error));
        const char *fault = output_fault(context, inputs, outputs, i);
        if (!fault) continue;
        pgc_error_about(error, "output", info->outputs, i);
        pgc_error_add(error, "%s", fault);
        return PGC_BAD_ARGUMENT;
    }
    return PGC_OK;
}

static pgc_status lend_outputs(pgc_context *context, pgc_tensor *outputs, size_t count,
                               pgc_error *error) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (wants_loan(&outputs[i])) size += pgc_align(region_of(&outputs[i]).size, CACHE_LINE);
    TRY(pgc_region_reserve(&context->lent, size, "the outputs", error));
    char *next = context->lent.data;
    for (size_t i = 0; i < count; i++) {
        outputs[i].borrowed = wants_loan(&outputs[i]);
        if (!outputs[i].borrowed) continue;
        outputs[i].data = next;
        next += pgc_align(region_of(&outputs[i]).size, CACHE_LINE);
    }
    return PGC_OK;
}

static pgc_status find_workspace(pgc_context *context, void **workspace, pgc_error *error) {
    size_t needed = pgc_plan_workspace_bytes(&context->plan);
    const Region *region = &context->callers_workspace;
    if (!region->data) {
        TRY(pgc_region_reserve(&context->own_workspace, needed, "the workspace", error));
        region = &context->own_workspace;
    }
    *workspace = region->data;
    if (needed <= region->size) return PGC_OK;
    return FAIL(error, PGC_BAD_ARGUMENT,
                "workspace: expected at least %zu bytes for these inputs, found %zu", needed,
                region->size);
}

/* Outputs of a found size are lent from where they were made, or copied to the caller's memory. */
static pgc_status deliver_found_outputs(pgc_context *context, pgc_tensor *outputs,
                                        pgc_error *error) {
    const Description *description = context->model->description;
    for (size_t i = 0; i < description->info.output_count; i++) {
        if (!pgc_found_axes(description, i)) continue;
        if (has_open_size(&outputs[i])) pgc_plan_complete(&context->plan, outputs);
        void *made = context->launcher.regions[i].data;
        if (outputs[i].borrowed) {
            outputs[i].data = made;
            continue;
        }
        TRY(check_capacity(&description->info, outputs, i, error));
        pgc_copy(&context->launcher, outputs[i].data, made, (int64_t)pgc_tensor_bytes(&outputs[i]));
    }
    return PGC_OK;
}

pgc_status pgc_run(pgc_context *context, const pgc_tensor *inputs, size_t input_count,
                   pgc_tensor *outputs, size_t output_count, pgc_error *error) {
    if (!context) return FAIL(error, PGC_BAD_ARGUMENT, "expected a context, found NULL");
    HostArguments arguments = {context->plan.trial_sizes, context->plan.values,
                               context->model->params, context->buffers,
                               context->buffers + input_count};
    TRY(pgc_plan_update(&context->plan, inputs, input_count, outputs, output_count, error));
    TRY(check_buffers(context, inputs, outputs, error));
    TRY(find_workspace(context, &arguments.workspace, error));
    TRY(lend_outputs(context, outputs, output_count, error));
    for (size_t i = 0; i < input_count; i++) context->buffers[i] = inputs[i].data;
    for (size_t i = 0; i < output_count; i++) context->buffers[input_count + i] = outputs[i].data;
    TRY(pgc_launcher_call(&context->launcher, context->model->description->run.host, &arguments,
                          error));
    return deliver_found_outputs(context, outputs, error);
}

const pgc_profile_entry *pgc_profile(const pgc_context *context, size_t launch) {
    if (!context || !context->launcher.profile) return NULL;
    size_t count = context->model->description->info.launch_count;
    return launch < count ? &context->launcher.profile[launch] : NULL;
}
