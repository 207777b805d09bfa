/* Calling `forward` and `backward` as a pair, with what lies between them in a pgc_saved.
 *
 * Forward's outputs are the model's, and then the saved values. Backward takes a gradient for each
 * of the model's outputs that is a float, and then some of forward's inputs and outputs, by name.
 */
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/context.h"
#include "runtime/error.h"
#include "runtime/queue.h"

static const char saved_prefix[] = "@saved";

struct pgc_saved {
    const pgc_model *model;
    const EntryPoint *forward, *backward; /* the second is NULL for a model made with is_test */
    size_t output_count;                  /* the model's own */
    bool is_filled;
    pgc_tensor *inputs, *outputs; /* forward's, as of its last call */
    pgc_tensor *arguments;        /* room for backward's inputs */
    size_t *sources; /* for each of those, its place in `inputs`, which `outputs` follow */
    Region *regions; /* for each output of a found size, and then one for the others */
    Region shown;    /* the host's copies of the model's borrowed outputs, if a GPU makes them */
};

static bool is_float(pgc_dtype dtype) { return dtype <= PGC_BF16; }

static Region *shared_region(const pgc_saved *saved) {
    return &saved->regions[saved->forward->info.output_count];
}

/* ---- Making one ---- */

/* -1 if there is none. */
static ptrdiff_t place_of(const pgc_info *forward, const char *name) {
    for (size_t i = 0; i < forward->input_count; i++)
        if (!strcmp(forward->inputs[i].name, name)) return (ptrdiff_t)i;
    for (size_t i = 0; i < forward->output_count; i++)
        if (!strcmp(forward->outputs[i].name, name)) return (ptrdiff_t)(forward->input_count + i);
    return -1;
}

static pgc_status find_sources(pgc_saved *saved, pgc_error *error) {
    const pgc_info *forward = &saved->forward->info, *backward = &saved->backward->info;
    size_t seeds = 0;
    for (size_t i = 0; i < saved->output_count; i++) seeds += is_float(forward->outputs[i].dtype);
    if (backward->input_count < seeds)
        return FAIL(error, PGC_BAD_ARGUMENT, "'backward' lacks inputs for the outputs' gradients");
    for (size_t i = seeds; i < backward->input_count; i++) {
        ptrdiff_t place = place_of(forward, backward->inputs[i].name);
        if (place < 0)
            return FAIL(error, PGC_BAD_ARGUMENT, "'backward' takes '%s', which 'forward' lacks",
                        backward->inputs[i].name);
        saved->sources[i] = (size_t)place;
    }
    return PGC_OK;
}

static pgc_status equip_saved(pgc_saved *saved, pgc_error *error) {
    const Description *description = saved->model->description;
    if (pgc_entry_info(description, "backward"))
        TRY(pgc_find_entry(description, "backward", &saved->backward, error));
    const pgc_info *info = &saved->forward->info;
    size_t arguments = saved->backward ? saved->backward->info.input_count : 0;
    saved->inputs =
        calloc(info->input_count + info->output_count + arguments + 1, sizeof(pgc_tensor));
    saved->sources = calloc(arguments + 1, sizeof(size_t));
    saved->regions = calloc(info->output_count + 1, sizeof(Region));
    if (!saved->inputs || !saved->sources || !saved->regions) return OUT_OF_MEMORY(error);
    saved->outputs = saved->inputs + info->input_count;
    saved->arguments = saved->outputs + info->output_count;
    while (saved->output_count < info->output_count &&
           strncmp(info->outputs[saved->output_count].name, saved_prefix, strlen(saved_prefix)) !=
               0)
        saved->output_count++;
    return saved->backward ? find_sources(saved, error) : PGC_OK;
}

pgc_status pgc_saved_create(const pgc_model *model, pgc_saved **saved, pgc_error *error) {
    if (saved) *saved = NULL;
    REQUIRE(model, "a model", error);
    REQUIRE(saved, "a place for the saved values", error);
    const EntryPoint *forward = NULL;
    TRY(pgc_find_entry(model->description, "forward", &forward, error));
    pgc_saved *made = malloc(sizeof(pgc_saved));
    if (!made) return OUT_OF_MEMORY(error);
    *made = (pgc_saved){model, forward};
    pgc_status status = equip_saved(made, error);
    if (status == PGC_OK)
        *saved = made;
    else
        pgc_saved_free(made);
    return status;
}

void pgc_saved_free(pgc_saved *saved) {
    if (!saved) return;
    for (size_t i = 0; saved->regions && i <= saved->forward->info.output_count; i++)
        pgc_device_release(saved->model->device, &saved->regions[i], PGC_OK, NULL);
    pgc_region_release(&saved->shown);
    free(saved->regions);
    free(saved->sources);
    free(saved->inputs);
    free(saved);
}

static pgc_status check_pair(const pgc_context *context, const pgc_saved *saved, size_t count,
                             const char *what, pgc_error *error) {
    REQUIRE(context, "a context", error);
    REQUIRE(saved, "a pgc_saved", error);
    if (saved->model != context->model)
        return FAIL(error, PGC_BAD_ARGUMENT, "the pgc_saved was made from another model");
    if (count == saved->output_count) return PGC_OK;
    return FAIL(error, PGC_BAD_ARGUMENT, "expected %zu %s%s, found %zu", saved->output_count, what,
                saved->output_count == 1 ? "" : "s", count);
}

/* ---- Forward ---- */

static bool lies_in(Region region, const void *data) {
    return (uintptr_t)data - (uintptr_t)region.data < region.size;
}

static pgc_status refuse_own_memory(const pgc_saved *saved, const char *kind,
                                    const pgc_tensor_info *all, size_t index, const void *data,
                                    pgc_error *error) {
    bool is_own = lies_in(saved->shown, data);
    for (size_t i = 0; i <= saved->forward->info.output_count; i++)
        is_own |= lies_in(saved->regions[i], data);
    if (!is_own) return PGC_OK;
    pgc_error_about(error, kind, all, index);
    pgc_error_add(error, "the data is borrowed from this pgc_saved, which would overwrite it");
    return PGC_BAD_ARGUMENT;
}

/* A loan from the context would not outlast its next call. */
static pgc_status lend_from_saved(const pgc_saved *saved, pgc_error *error) {
    size_t count = saved->forward->info.output_count, size = 0;
    for (size_t i = 0; i < count; i++)
        if (pgc_wants_loan(&saved->outputs[i]) && !pgc_found_axes(saved->forward, i))
            size += pgc_align(pgc_tensor_bytes(&saved->outputs[i]), CACHE_LINE);
    TRY(pgc_device_reserve(saved->model->device, shared_region(saved), size, "the saved values",
                           error));
    char *next = shared_region(saved)->data;
    for (size_t i = 0; i < count; i++) {
        pgc_tensor *output = &saved->outputs[i];
        if (!pgc_wants_loan(output) || pgc_found_axes(saved->forward, i)) continue;
        output->data = next;
        output->capacity = pgc_tensor_bytes(output);
        next += pgc_align(output->capacity, CACHE_LINE);
    }
    return PGC_OK;
}

/* An output of a found size lies where it was made, so its region changes hands. */
static void keep_found_outputs(const pgc_saved *saved, pgc_context *context) {
    for (size_t i = 0; i < saved->forward->info.output_count; i++) {
        if (!saved->outputs[i].borrowed || !pgc_found_axes(saved->forward, i)) continue;
        Region made = context->launcher.regions[i];
        context->launcher.regions[i] = saved->regions[i];
        saved->regions[i] = made;
    }
}

static pgc_status call_forward(pgc_context *context, const pgc_tensor *inputs, size_t input_count,
                               const pgc_saved *saved, pgc_error *error) {
    const pgc_info *info = &saved->forward->info;
    Plan *plan = &context->plans[saved->forward - context->model->description->entries];
    TRY(pgc_plan_update(plan, inputs, input_count, saved->outputs, info->output_count, error));
    for (size_t i = 0; i < input_count; i++) {
        TRY(refuse_own_memory(saved, "input", info->inputs, i, inputs[i].data, error));
        saved->inputs[i] = inputs[i];
    }
    for (size_t i = 0; i < saved->output_count; i++)
        if (!pgc_wants_loan(&saved->outputs[i]))
            TRY(refuse_own_memory(saved, "output", info->outputs, i, saved->outputs[i].data,
                                  error));
    TRY(lend_from_saved(saved, error));
    TRY(pgc_call_named(context, "forward", inputs, input_count, saved->outputs, info->output_count,
                       NULL, error));
    keep_found_outputs(saved, context);
    return PGC_OK;
}

pgc_status pgc_forward(pgc_context *context, const pgc_tensor *inputs, size_t input_count,
                       pgc_tensor *outputs, size_t output_count, pgc_saved *saved,
                       pgc_error *error) {
    TRY(check_pair(context, saved, outputs ? output_count : 0, "output", error));
    saved->is_filled = false;
    for (size_t i = 0; i < saved->forward->info.output_count; i++)
        saved->outputs[i] = outputs && i < output_count ? outputs[i] : (pgc_tensor){0};
    TRY(call_forward(context, inputs, input_count, saved, error));
    for (size_t i = 0; outputs && i < output_count; i++) {
        bool is_lent = pgc_wants_loan(&outputs[i]);
        outputs[i] = saved->outputs[i];
        outputs[i].borrowed = is_lent;
        if (is_lent) outputs[i].capacity = 0;
    }
    pgc_launcher_begin(&context->launcher);
    pgc_queue_show_loans(&context->launcher, outputs, output_count, &saved->shown);
    TRY(pgc_launcher_finish(&context->launcher, error));
    saved->is_filled = true;
    return PGC_OK;
}

/* ---- Backward ---- */

static pgc_status check_seed(const pgc_saved *saved, size_t index, const pgc_tensor *seed,
                             pgc_error *error) {
    const pgc_tensor *output = &saved->outputs[index];
    if (seed->dtype == output->dtype && seed->rank == output->rank &&
        !memcmp(seed->shape, output->shape, sizeof(int64_t) * (size_t)output->rank))
        return PGC_OK;
    pgc_error_about(error, "the gradient of output", saved->forward->info.outputs, index);
    pgc_error_add(error, "expected the output's type, ");
    pgc_error_add_type(error, output->dtype, output->rank, output->shape);
    return PGC_BAD_INPUT;
}

/* A missing gradient is left without data, and `*zero_bytes` is the size of the largest. */
static pgc_status gather_arguments(const pgc_saved *saved, const pgc_tensor *seeds,
                                   size_t *zero_bytes, pgc_error *error) {
    size_t count = 0;
    for (size_t i = 0; i < saved->output_count; i++) {
        if (!is_float(saved->outputs[i].dtype)) continue;
        pgc_tensor *argument = &saved->arguments[count++];
        *argument = saved->outputs[i];
        argument->data = seeds ? seeds[i].data : NULL;
        if (argument->data)
            TRY(check_seed(saved, i, &seeds[i], error));
        else
            *zero_bytes = pgc_larger(*zero_bytes, pgc_tensor_bytes(argument));
    }
    for (; count < saved->backward->info.input_count; count++)
        saved->arguments[count] = saved->inputs[saved->sources[count]];
    return PGC_OK;
}

pgc_status pgc_backward(pgc_context *context, pgc_saved *saved, const pgc_tensor *output_gradients,
                        size_t output_count, pgc_tensor *gradients, size_t gradient_count,
                        pgc_error *error) {
    TRY(check_pair(context, saved, output_count, "output gradient", error));
    if (!saved->backward) return FAIL(error, PGC_BAD_ARGUMENT, "the model has no 'backward'");
    if (!saved->is_filled)
        return FAIL(error, PGC_BAD_ARGUMENT, "no forward has succeeded with this pgc_saved");
    size_t zero_bytes = 0, count = saved->backward->info.input_count;
    TRY(gather_arguments(saved, output_gradients, &zero_bytes, error));
    void *zeros = calloc(zero_bytes + 1, 1);
    if (!zeros) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        if (!saved->arguments[i].data) saved->arguments[i].data = zeros;
    pgc_status status =
        pgc_call(context, "backward", saved->arguments, count, gradients, gradient_count, error);
    free(zeros);
    return status;
}
