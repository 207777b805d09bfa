#include "runtime/load.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/launcher.h"
#include "runtime/weights.h"

enum { MAX_OPTIONS_BYTES = 4096 };

pgc_status pgc_copy_options(const void *given, void *options, size_t size, pgc_error *error) {
    if (!given) return PGC_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t) || given_size > MAX_OPTIONS_BYTES ||
        given_size % sizeof(size_t) != 0)
        return FAIL(error, PGC_BAD_ARGUMENT, "option 'struct_size': expected %zu, found %zu", size,
                    given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return FAIL(error, PGC_BAD_ARGUMENT,
                        "the option at byte %zu is set, but is newer than this library", i);
    memcpy(options, given, given_size < size ? given_size : size);
    return PGC_OK;
}

/* The bound params, then the prepared ones, then the uploaded ones. */
static const LoadedParam *loaded_param(const Description *description, size_t index) {
    if (index < description->bound_count) return &description->bound[index];
    index -= description->bound_count;
    if (index < description->prepared_count) return &description->prepared[index];
    return &description->uploaded[index - description->prepared_count];
}

/* Places in `region` either the params that are kept, or the others. */
static pgc_status place_params(pgc_model *model, bool is_kept, Region *region, pgc_error *error) {
    const Description *description = model->description;
    size_t count =
        description->bound_count + description->prepared_count + description->uploaded_count;
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        const LoadedParam *param = loaded_param(description, i);
        if (param->is_kept == is_kept)
            size += pgc_align(pgc_info_bytes(&param->tensor), CACHE_LINE);
    }
    TRY(pgc_device_reserve(model->device, region, size, "the weights", error));
    char *next = region->data;
    for (size_t i = 0; i < count; i++) {
        const LoadedParam *param = loaded_param(description, i);
        if (param->is_kept != is_kept) continue;
        model->params[param->index] = next;
        next += pgc_align(pgc_info_bytes(&param->tensor), CACHE_LINE);
    }
    return PGC_OK;
}

static pgc_status upload_constants(const pgc_model *model, pgc_error *error) {
    const Description *description = model->description;
    for (size_t i = 0; i < description->uploaded_count; i++) {
        const LoadedParam *param = &description->uploaded[i];
        TRY(pgc_device_copy(model->device, model->params[param->index],
                            description->constants[param->index], pgc_info_bytes(&param->tensor),
                            error));
    }
    return PGC_OK;
}

static pgc_status prepare_weights(pgc_model *model, int32_t threads, pgc_error *error) {
    const Description *description = model->description;
    void **outputs = calloc(description->prepared_count + 1, sizeof(void *));
    if (!outputs) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < description->prepared_count; i++)
        outputs[i] = model->params[description->prepared[i].index];
    pgc_status status =
        pgc_call_once(model, &description->prepare, model->params, outputs, threads, error);
    free(outputs);
    return status == PGC_BAD_INPUT ? PGC_BAD_WEIGHTS : status;
}

static pgc_status load_params(pgc_model *model, Region *raw_weights,
                              const pgc_load_options *options, pgc_error *error) {
    const Description *description = model->description;
    TRY(pgc_device_open(description, options->device, &model->device, error));
    for (size_t i = 0; i < description->param_count; i++)
        model->params[i] = (void *)description->constants[i];
    TRY(place_params(model, true, &model->weights, error));
    TRY(place_params(model, false, raw_weights, error));
    TRY(upload_constants(model, error));
    if (description->bound_count) TRY(pgc_read_weights(model, options->weights_path, error));
    if (!description->prepare.host) return PGC_OK;
    return prepare_weights(model, (int32_t)options->threads, error);
}

const Description *pgc_choose(const Description *const *versions) {
    while (versions[1] && pgc_cpu_missing_feature(versions[0]->entries->info.isa)) versions++;
    return versions[0];
}

static pgc_status check_load(const Description *description, const pgc_load_options *options,
                             pgc_error *error) {
    const char *isa = description->entries->info.isa, *missing = pgc_cpu_missing_feature(isa);
    if (missing)
        return FAIL(error, PGC_UNSUPPORTED_CPU,
                    "the model was compiled for %s, but this machine lacks %s", isa, missing);
    if (options->weights_path && !description->bound_count)
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "%s: the model holds its weights; only one compiled with --weights=external "
                    "reads a file",
                    options->weights_path);
    return pgc_check_threads(options->threads, error);
}

pgc_status pgc_load(const Description *description, const pgc_load_options *options,
                    pgc_model **model, pgc_error *error) {
    REQUIRE(model, "a place for the model", error);
    *model = NULL;
    pgc_load_options chosen = {0};
    TRY(pgc_copy_options(options, &chosen, sizeof chosen, error));
    TRY(check_load(description, &chosen, error));
    pgc_model *made = calloc(1, sizeof(pgc_model) + description->param_count * sizeof(void *));
    if (!made) return OUT_OF_MEMORY(error);
    made->description = description;

    Region raw_weights = {0};
    pgc_status status = load_params(made, &raw_weights, &chosen, error);
    status = pgc_device_release(made->device, &raw_weights, status, error);
    if (status == PGC_OK)
        *model = made;
    else
        pgc_free(made);
    return status;
}

void pgc_free(pgc_model *model) {
    if (!model) return;
    pgc_device_release(model->device, &model->weights, PGC_OK, NULL);
    pgc_device_close(model->device);
    free(model);
}
