/* Training through the C API of the compiled library. */
#include <string.h>

#include "tools/pgc/train/learner.h"

typedef struct Compiled {
    Learner base;
    Model *model;
    pgc_tensor *outputs; /* enough for either entry point */
    Ranks *ranks;        /* NULL until it has joined them */
} Compiled;

static Model *model_of(Learner *self) { return ((Compiled *)self)->model; }

/* For a call in which all ranks may take part. */
static bool all_succeeded(Learner *self, pgc_status status, const pgc_error *error) {
    if (status == PGC_GROUP_ERROR) ((Compiled *)self)->ranks->is_broken = true;
    return status != PGC_RANK_FAILED && model_succeeded(self->job, status, error);
}

static const pgc_info *take_inputs(Model *model, const char *entry, const Tensor *inputs) {
    for (size_t i = 0; i < model->info->input_count; i++) model->inputs[i] = abi_tensor(&inputs[i]);
    return model->library.entry_info(entry);
}

static bool accepts(Learner *self, const char *entry, const Tensor *inputs) {
    Model *model = model_of(self);
    const pgc_info *info = take_inputs(model, entry, inputs);
    pgc_tensor *outputs = NEW_ARRAY(self->job->arena, pgc_tensor, info->output_count);
    size_t bytes = 0;
    pgc_error error;
    pgc_status status =
        model->library.entry_query(model->weights, entry, model->inputs, model->info->input_count,
                                   outputs, info->output_count, &bytes, &error);
    return model_succeeded(self->job, status, &error);
}

static bool call(Learner *self, const char *entry, const Tensor *inputs, Tensor outputs[2]) {
    Model *model = model_of(self);
    pgc_tensor *results = ((Compiled *)self)->outputs;
    size_t count = take_inputs(model, entry, inputs)->output_count;
    memset(results, 0, count * sizeof *results);
    pgc_error error;
    pgc_status status = model->library.call(model->context, entry, model->inputs,
                                            model->info->input_count, results, count, &error);
    for (size_t i = 0; i < 2; i++) outputs[i] = i < count ? plain_tensor(&results[i]) : (Tensor){0};
    return all_succeeded(self, status, &error);
}

static Tensor state(Learner *self, const char *name) {
    const Model *model = model_of(self);
    pgc_tensor tensor = {0};
    for (size_t i = 0; model->library.state_info(i); i++) {
        const pgc_state_info *info = model->library.state_info(i);
        if (info->kind != PGC_FROZEN && strcmp(info->tensor.name, name) == 0)
            (void)model->library.state_tensor(model->state, name, &tensor, NULL);
    }
    return plain_tensor(&tensor);
}

static bool transfer(Learner *self, void *to, const void *from, size_t bytes) {
    const Model *model = model_of(self);
    if (!model->library.transfer) {
        memcpy(to, from, bytes);
        return true;
    }
    pgc_error error;
    pgc_status status = model->library.transfer(model->weights, to, from, bytes, &error);
    return model_succeeded(self->job, status, &error);
}

static bool save(Learner *self, const char *path, const char *position) {
    const Model *model = model_of(self);
    pgc_error error;
    pgc_status status = model->library.set_note(model->state, POSITION_NOTE, position, &error);
    if (status == PGC_OK) status = model->library.state_save(model->state, path, &error);
    return status == PGC_OK || diag_error(self->job->diag, "%s", error.message);
}

static bool load(Learner *self, const char *path, const char **position) {
    const Model *model = model_of(self);
    pgc_error error;
    if (model->library.state_load(model->state, path, &error) != PGC_OK)
        return diag_error(self->job->diag, "%s", error.message);
    *position = model->library.note(model->state, POSITION_NOTE);
    return true;
}

static bool join(Learner *self, Ranks *ranks) {
    const Model *model = model_of(self);
    pgc_context_join_function *context_join = model->library.context_join;
    if (!context_join)
        diag_error(self->job->diag,
                   "%s: was compiled for one process; add --data-parallel there too",
                   self->job->options.program);
    if (!ranks_all(ranks, context_join != NULL) || !context_join) return false;
    pgc_group *group = ranks_group(ranks, model->info->gpu_arch != NULL);
    ((Compiled *)self)->ranks = ranks;
    pgc_error error;
    return group && all_succeeded(self, context_join(model->context, group, &error), &error);
}

static bool has_trainable_state(const Model *model) {
    for (size_t i = 0; model->state && model->library.state_info(i); i++)
        if (model->library.state_info(i)->kind == PGC_TRAINABLE) return true;
    return false;
}

Learner *compiled_learner(Job *job, Model *model) {
    const Library *library = &model->library;
    if (!has_trainable_state(model)) {
        diag_error(job->diag, "%s: has nothing to train; compile it with --loss and --optimizer",
                   job->options.program);
        return NULL;
    }
    if (!model_new_context(job, model, false)) return NULL;
    const pgc_info *evaluate = library->entry_info("evaluate");
    size_t room = model->info->output_count + (evaluate ? evaluate->output_count : 0);
    Compiled *compiled = NEW(job->arena, Compiled);
    *compiled = (Compiled){{job, library->entry_name(0), evaluate != NULL, accepts, call, state,
                            transfer, save, load, join},
                           model,
                           NEW_ARRAY(job->arena, pgc_tensor, room)};
    return &compiled->base;
}
