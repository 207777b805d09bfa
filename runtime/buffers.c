/* The memory of a call's inputs and outputs: checking the caller's, and lending the context's. */
#include "runtime/context.h"
#include "runtime/error.h"
#include "runtime/queue.h"

/* An output whose size the run has still to find may fill its capacity. */
static Region region_of(const pgc_tensor *tensor) {
    if (pgc_has_open_size(tensor)) return (Region){tensor->data, tensor->capacity};
    return (Region){tensor->data, pgc_tensor_bytes(tensor)};
}

static bool overlap(Region a, Region b) {
    uintptr_t a_start = (uintptr_t)a.data, b_start = (uintptr_t)b.data;
    return a.size && b.size && a_start < b_start + b.size && b_start < a_start + a.size;
}

/* A call that leaves the trainable params alone may have them as inputs. */
static bool touches_state(const pgc_context *context, Region region, bool is_input) {
    const pgc_state *state = pgc_context_state(context);
    if (!state || !overlap(region, state->memory)) return false;
    if (!is_input || context->plan->entry->trains) return true;
    const Description *description = context->model->description;
    for (size_t i = 0; i < description->state_count; i++) {
        const StateParam *param = &description->state[i];
        Region own = {state->params[param->index], pgc_info_bytes(&param->info.tensor)};
        if (param->info.kind == PGC_STATE && overlap(region, own)) return true;
    }
    return false;
}

/* What is wrong with the caller's memory for `tensor`; NULL if nothing is. */
static const char *buffer_fault(const pgc_context *context, const pgc_tensor *tensor,
                                bool is_input) {
    Region region = region_of(tensor);
    if (!region.size) return NULL;
    if (!region.data) return "expected data, found NULL";
    if ((uintptr_t)region.data & (pgc_dtype_size(tensor->dtype) - 1))
        return "the data is not aligned to the size of its elements";
    bool is_lent = overlap(region, context->lent) || overlap(region, context->shown);
    for (size_t i = 0; i < context->model->description->region_count; i++)
        is_lent |= overlap(region, context->launcher.regions[i]);
    if (is_lent)
        return "the data is borrowed from this context, which would overwrite it: copy it first";
    if (overlap(region, context->callers_workspace)) return "the data overlaps the workspace";
    if (touches_state(context, region, is_input)) return "the data is the state's: copy it first";
    return NULL;
}

static const char *output_fault(const pgc_context *context, const pgc_tensor *inputs,
                                const pgc_tensor *outputs, size_t index) {
    Region region = region_of(&outputs[index]);
    for (size_t i = 0; i < context->plan->entry->info.input_count; i++)
        if (overlap(region, region_of(&inputs[i]))) return "the data overlaps an input";
    for (size_t i = 0; i < index; i++)
        if (!pgc_wants_loan(&outputs[i]) && overlap(region, region_of(&outputs[i])))
            return "the data overlaps another output";
    return buffer_fault(context, &outputs[index], false);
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

pgc_status pgc_check_buffers(const pgc_context *context, const pgc_tensor *inputs,
                             const pgc_tensor *outputs, pgc_error *error) {
    const pgc_info *info = &context->plan->entry->info;
    for (size_t i = 0; i < info->input_count; i++) {
        const char *fault = buffer_fault(context, &inputs[i], true);
        if (!fault) continue;
        pgc_error_about(error, "input", info->inputs, i);
        pgc_error_add(error, "%s", fault);
        return PGC_BAD_ARGUMENT;
    }
    for (size_t i = 0; i < info->output_count; i++) {
        if (pgc_wants_loan(&outputs[i])) continue;
        TRY(check_capacity(info, outputs, i, error));
        const char *fault = output_fault(context, inputs, outputs, i);
        if (!fault) continue;
        pgc_error_about(error, "output", info->outputs, i);
        pgc_error_add(error, "%s", fault);
        return PGC_BAD_ARGUMENT;
    }
    return PGC_OK;
}

pgc_status pgc_lend_outputs(pgc_context *context, pgc_tensor *outputs, size_t count,
                            pgc_error *error) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (pgc_wants_loan(&outputs[i])) size += pgc_align(region_of(&outputs[i]).size, CACHE_LINE);
    TRY(pgc_device_reserve(context->model->device, &context->lent, size, "the outputs", error));
    char *next = context->lent.data;
    for (size_t i = 0; i < count; i++) {
        outputs[i].borrowed = pgc_wants_loan(&outputs[i]);
        if (!outputs[i].borrowed) continue;
        outputs[i].data = next;
        next += pgc_align(region_of(&outputs[i]).size, CACHE_LINE);
    }
    return PGC_OK;
}

pgc_status pgc_deliver_found_outputs(pgc_context *context, pgc_tensor *outputs, pgc_error *error) {
    const EntryPoint *entry = context->plan->entry;
    for (size_t i = 0; i < entry->info.output_count; i++) {
        if (!pgc_found_axes(entry, i)) continue;
        if (pgc_has_open_size(&outputs[i])) pgc_plan_complete(context->plan, outputs);
        void *made = context->launcher.regions[i].data;
        if (outputs[i].borrowed) {
            outputs[i].data = made;
            continue;
        }
        TRY(check_capacity(&entry->info, outputs, i, error));
        pgc_queue_deliver(&context->launcher, outputs[i].data, made, pgc_tensor_bytes(&outputs[i]));
    }
    return PGC_OK;
}
