#include "tools/pgc/model.h"

#include <string.h>

#include "tools/pgc/cache.h"
#include "tools/pgc/cache_key.h"

bool model_succeeded(Job *job, pgc_status status, const pgc_error *error) {
    return status == PGC_OK ||
           diag_error(job->diag, "%s: %s", job->options.program, error->message);
}

static void release_model(void *data, size_t unused) {
    (void)unused;
    Model *model = data;
    if (model->context) model->library.context_free(model->context);
    if (model->state) model->library.state_free(model->state);
    model->library.free(model->weights);
}

static Model *open_model(Job *job, const char *path, const char *weights_path) {
    Model *model = NEW(job->arena, Model);
    if (!library_open(job->arena, path, &model->library, job->diag)) return NULL;
    model->info = model->library.info();
    if (weights_path && !model->info->external_count) {
        diag_error(job->diag, "%s: --params: expected a library made with --weights=external",
                   path);
        return NULL;
    }
    pgc_load_options options = {sizeof options, weights_path, job->options.threads,
                                job->options.gpu.value};
    pgc_error error;
    if (!model_succeeded(job, model->library.load(&options, &model->weights, &error), &error))
        return NULL;
    arena_defer(job->arena, release_model, model, 0);
    if (model->library.state_create &&
        !model_succeeded(job, model->library.state_create(model->weights, &model->state, &error),
                         &error))
        return NULL;
    model->inputs = NEW_ARRAY(job->arena, pgc_tensor, model->info->input_count);
    model->outputs = NEW_ARRAY(job->arena, pgc_tensor, model->info->output_count);
    return model;
}

Model *model_open_library(Job *job) {
    const Options *options = &job->options;
    if (!options->compile_flag) return open_model(job, options->program, options->load.params);
    check_usage(job, diag_error(job->diag, "%s does not apply to %s, which is already compiled",
                                options->compile_flag, options->program));
    return NULL;
}

static const char *library_in(Arena *arena, const char *folder) {
    return arena_printf(arena, "%s/model.so", folder);
}

Model *model_compile(Job *job, Passes passes, Program *program) {
    Arena *arena = job->arena;
    if (!target_is_runnable(&job->target)) {
        diag_error(job->diag, "--cpu: this machine cannot run code for %s", job->target.isa);
        return NULL;
    }
    Cache cache = job->options.no_cache ? (Cache){0} : cache_open(job);
    /* Instruments need the passes to run, and may change what comes of them. */
    if (instruments_are_active(&job->instruments)) cache.entries = NULL;
    const char *key = cache.entries ? cache_key(job, passes, program) : NULL;
    const char *folder = cache_find(arena, cache, key);
    bool was_cached = folder != NULL;
    if (!was_cached) {
        folder = cache_begin(arena, cache, job->diag);
        if (!folder ||
            !compile_program(job, passes, program, library_in(arena, folder), cache.runtime))
            return NULL;
        folder = cache_commit(arena, cache, key, folder);
    }
    Model *model = open_model(job, library_in(arena, folder), NULL);
    if (model) model->was_cached = was_cached;
    return model;
}

Inputs model_inputs(const Model *model) {
    return (Inputs){model->info->inputs, (int)model->info->input_count};
}

pgc_tensor abi_tensor(const Tensor *tensor) {
    pgc_tensor result = {(pgc_dtype)tensor->dtype, tensor->shape.count, .data = tensor->data};
    memcpy(result.shape, tensor->shape.at, sizeof result.shape);
    return result;
}

Tensor plain_tensor(const pgc_tensor *tensor) {
    Tensor result = {(DType)tensor->dtype, {tensor->rank}, tensor->data};
    memcpy(result.shape.at, tensor->shape, sizeof tensor->shape);
    return result;
}

/* A mapped file may be aligned less than the kernels like. */
static bool copy_input(Job *job, const Tensor *given, pgc_tensor *input) {
    Tensor copy = *given;
    if (!tensor_allocate(job->arena, &copy))
        return diag_error(job->diag, "no memory for an input of %zu bytes", tensor_bytes(given));
    memcpy(copy.data, given->data, tensor_bytes(given));
    *input = abi_tensor(&copy);
    return true;
}

bool model_new_context(Job *job, Model *model, bool profile) {
    const Library *library = &model->library;
    if (model->context) library->context_free(model->context);
    model->context = NULL;
    pgc_context_options options = {sizeof options, job->options.threads, profile};
    pgc_error error;
    pgc_status status = library->context_create(model->weights, &options, &model->context, &error);
    if (status == PGC_OK && model->state)
        status = library->context_bind(model->context, model->state, &error);
    return model_succeeded(job, status, &error);
}

bool model_prepare(Job *job, Model *model, const Tensor *inputs, bool profile) {
    for (size_t i = 0; i < model->info->input_count; i++)
        if (!copy_input(job, &inputs[i], &model->inputs[i])) return false;
    return model_new_context(job, model, profile);
}

bool model_run(Job *job, Model *model) {
    pgc_error error;
    pgc_status status = model->library.run(model->context, model->inputs, model->info->input_count,
                                           model->outputs, model->info->output_count, &error);
    return model_succeeded(job, status, &error);
}

bool model_workspace_bytes(Job *job, const Model *model, size_t *bytes) {
    size_t count = model->info->output_count;
    pgc_tensor *outputs = NEW_ARRAY(job->arena, pgc_tensor, count);
    pgc_error error;
    pgc_status status = model->library.query(
        model->weights, model->inputs, model->info->input_count, outputs, count, bytes, &error);
    return model_succeeded(job, status, &error);
}

Tensor model_output(const Model *model, int index) { return plain_tensor(&model->outputs[index]); }
