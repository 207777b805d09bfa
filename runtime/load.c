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

/* The bound params, and then the prepared ones. */
static const LoadedParam *loaded_param(const Description *description, size_t index) {
    size_t bound = description->info.external_count;
    return index < bound ? &description->bound[index] : &description->prepared[index - bound];
}

/* Places in `region` either the params that `run` reads, or the others. */
static pgc_status place_params(pgc_model *model, bool read_by_run, Region *region,
                               pgc_error *error) {
    const Description *description = model->description;
    size_t count = description->info.external_count + description->prepared_count, size = 0;
    for (size_t i = 0; i < count; i++) {
        const LoadedParam *param = loaded_param(description, i);
        if (param->read_by_run == read_by_run)
            size += pgc_align(pgc_param_bytes(param), CACHE_LINE);
    }
    TRY(pgc_region_reserve(region, size, "the weights", error));
    char *next = region->data;
    for (size_t i = 0; i < count; i++) {
        const LoadedParam *param = loaded_param(description, i);
        if (param->read_by_run != read_by_run) continue;
        model->params[param->index] = next;
        next += pgc_align(pgc_param_bytes(param), CACHE_LINE);
    }
    return PGC_OK;
}

/* What only loading needs. */
typedef struct Loading {
    Region raw_weights, workspace;
    Launcher launcher;
    int64_t *plan; /* followed by the open sizes, which `prepare` does not depend on */
    void **outputs;
} Loading;

static pgc_status prepare_weights(pgc_model *model, Loading *loading, int32_t threads,
                                  pgc_error *error) {
    const Description *description = model->description;
    const GeneratedFunction *prepare = &description->prepare;
    loading->plan = calloc(prepare->plan_length + description->size_count, sizeof(int64_t));
    loading->outputs = calloc(description->prepared_count + 1, sizeof(void *));
    if (!loading->plan || !loading->outputs) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < description->prepared_count; i++)
        loading->outputs[i] = model->params[description->prepared[i].index];

    int64_t *sizes = loading->plan + prepare->plan_length;
    prepare->plan(sizes, loading->plan);
    TRY(pgc_region_reserve(&loading->workspace, (size_t)loading->plan[0], "preparing the weights",
                           error));
    pgc_context_options options = {.threads = threads};
    TRY(pgc_launcher_init(&loading->launcher, description, &options, error));
    HostArguments arguments = {sizes, loading->plan,    model->params,
                               NULL,  loading->outputs, loading->workspace.data};
    if (pgc_launcher_call(&loading->launcher, prepare->host, &arguments, error) != PGC_OK)
        return PGC_BAD_WEIGHTS;
    return PGC_OK;
}

static pgc_status load_params(pgc_model *model, Loading *loading, const pgc_load_options *options,
                              pgc_error *error) {
    const Description *description = model->description;
    for (size_t i = 0; i < description->param_count; i++)
        model->params[i] = (void *)description->constants[i];
    TRY(place_params(model, true, &model->weights, error));
    TRY(place_params(model, false, &loading->raw_weights, error));
    if (description->info.external_count)
        TRY(pgc_read_weights(description, options->weights_path, model->params, error));
    if (!description->prepare.host) return PGC_OK;
    return prepare_weights(model, loading, (int32_t)options->threads, error);
}

static pgc_status check_load(const Description *description, const pgc_load_options *options,
                             pgc_error *error) {
    const char *missing = pgc_cpu_missing_feature(description->info.isa);
    if (missing)
        return FAIL(error, PGC_UNSUPPORTED_CPU,
                    "the model was compiled for %s, but this machine lacks %s",
                    description->info.isa, missing);
    if (options->weights_path && !description->info.external_count)
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "%s: the model holds its weights; only one compiled with --weights=external "
                    "reads a file",
                    options->weights_path);
    return pgc_check_threads(options->threads, error);
}

pgc_status pgc_load(const Description *description, const pgc_load_options *options,
                    pgc_model **model, pgc_error *error) {
    if (!model) return FAIL(error, PGC_BAD_ARGUMENT, "expected a place for the model, found NULL");
    *model = NULL;
    pgc_load_options chosen = {0};
    TRY(pgc_copy_options(options, &chosen, sizeof chosen, error));
    TRY(check_load(description, &chosen, error));
    pgc_model *made = calloc(1, sizeof(pgc_model) + description->param_count * sizeof(void *));
    if (!made) return OUT_OF_MEMORY(error);
    made->description = description;

    Loading loading = {0};
    pgc_status status = load_params(made, &loading, &chosen, error);
    pgc_launcher_release(&loading.launcher);
    pgc_region_release(&loading.workspace);
    pgc_region_release(&loading.raw_weights);
    free(loading.outputs);
    free(loading.plan);
    if (status == PGC_OK)
        *model = made;
    else
        pgc_free(made);
    return status;
}

void pgc_free(pgc_model *model) {
    if (!model) return;
    pgc_region_release(&model->weights);
    free(model);
}
