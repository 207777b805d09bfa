/* From the flags to a learner and its batches. Mistakes in the data are found before compiling. */
#include <string.h>

#include "tools/pgc/train/session.h"

enum { USUAL_BATCH = 32 };

static bool has_held_out(const Session *s) {
    return s->options->eval_inputs.count || s->options->eval_label;
}

/* A library has been compiled for one rank's rows. */
static int64_t declared_batch(const Session *s, Inputs inputs) {
    int64_t parts = is_library(s->job->options.program) ? s->ranks.size : 1;
    for (int i = 0; i < inputs.count; i++)
        if (inputs.at[i].rank && inputs.at[i].shape[0] > 0) return inputs.at[i].shape[0] * parts;
    return USUAL_BATCH;
}

static bool read_data(Session *s, Inputs inputs) {
    Job *job = s->job;
    const TrainOptions *o = s->options;
    DataFiles files = {"--input", job->options.inputs, o->label};
    DataFiles held_out = {"--eval-input", o->eval_inputs, o->eval_label};
    if (!dataset_read(job, inputs, files, &s->data) ||
        (has_held_out(s) && !dataset_read(job, inputs, held_out, &s->held_out)))
        return false;
    int64_t batch = o->batch ? o->batch : declared_batch(s, inputs);
    s->order = (Order){batch < s->data.rows ? batch : s->data.rows, !o->no_shuffle, o->drop_last,
                       (uint64_t)job->options.step.seed.value,      s->ranks.rank,  s->ranks.size};
    return true;
}

static bool fit_data(Session *s, Inputs inputs) {
    if (!dataset_fit(s->job, inputs, &s->data)) return false;
    s->batches = batches_create(s->job, &s->data, s->order);
    if (!s->batches || !has_held_out(s)) return s->batches != NULL;
    if (!dataset_fit(s->job, inputs, &s->held_out)) return false;
    Order in_turn = {s->order.batch, .rank = s->ranks.rank, .ranks = s->ranks.size};
    s->held_out_batches = batches_create(s->job, &s->held_out, in_turn);
    return s->held_out_batches != NULL;
}

/* ---- Shapes ---- */

static bool has_shape_flag(const LoadOptions *load, const char *name) {
    for (int i = 0; i < load->shapes.count; i++)
        if (strcmp(load->shapes.items[i].name, name) == 0) return true;
    return false;
}

static bool batches_are_equal(const Session *s) {
    return (s->order.drops_last || s->data.rows % s->order.batch == 0) &&
           s->held_out.rows % s->order.batch == 0 && s->order.batch % s->ranks.size == 0;
}

/* Fixed sizes make faster code, so all that the data does not vary are fixed. */
static Ints shape_for_data(const Session *s, const pgc_tensor_info *input, int index) {
    Ints shape = {input->rank}, given = s->data.tensors[index].shape;
    Ints other = index < s->held_out.count ? s->held_out.tensors[index].shape : given;
    for (int axis = 1; axis < input->rank; axis++) {
        bool is_steady = given.count == input->rank && given.at[axis] == other.at[axis];
        shape.at[axis] = input->shape[axis] < 0 && is_steady ? given.at[axis] : input->shape[axis];
    }
    shape.at[0] = batches_are_equal(s) ? s->order.batch / s->ranks.size : -1;
    return shape;
}

static void add_shape_flags(const Session *s, Inputs inputs) {
    LoadOptions *load = &s->job->options.load;
    for (int i = 0; i < inputs.count; i++)
        if (inputs.at[i].rank && !has_shape_flag(load, inputs.at[i].name))
            VEC_PUSH(s->job->arena, &load->shapes,
                     (InputShape){inputs.at[i].name, shape_for_data(s, &inputs.at[i], i)});
}

/* ---- The learner ---- */

static bool check_updates(Job *job, const Program *program) {
    FOR_EACH_OP (op, function_body(program_entry(program)))
        if (op_is(op, "store") && param_kind(op_param(op)) == PARAM_TRAINABLE) return true;
    return check_usage(job, diag_error(job->diag,
                                       "%s updates no weights: expected --loss and --optimizer",
                                       job->options.program));
}

/* The step would overwrite the rate that a schedule sets. */
static bool check_schedule(const Session *s, const Program *program) {
    if (s->options->schedule == SCHEDULE_CONSTANT && !s->options->warmup) return true;
    FOR_EACH_OP (op, function_body(program_entry(program)))
        if (op_is(op, "store") && strcmp(param_name(op_param(op)), LEARNING_RATE) == 0)
            return diag_error(s->job->diag,
                              "%s: computes its own learning rate, so a schedule cannot set it",
                              s->job->options.program);
    return true;
}

static Learner *learner_for_source(Session *s) {
    Job *job = s->job;
    bool interprets = job->options.interpret;
    Passes passes;
    if (!parse_passes(job, interprets ? "" : "default",
                      interprets ? pipeline_for_interpreter : pipeline_for_codegen, &passes))
        return NULL;
    const Program *as_declared = read_source(job);
    if (!as_declared) return NULL;
    Inputs declared = program_inputs(job, as_declared);
    if (!read_data(s, declared)) return NULL;
    add_shape_flags(s, declared);

    Program *program = load_source(job);
    if (!program || !check_updates(job, program) || !check_schedule(s, program) ||
        !fit_data(s, program_inputs(job, program)))
        return NULL;
    /* This spares compiling it. */
    if (!has_held_out(s) && strcmp(function_name(program_entry(program)), "evaluate") != 0)
        program_remove_function(program, program_find_function(program, "evaluate"));
    if (interprets)
        return run_passes(job, passes, program) ? interpreted_learner(job, program) : NULL;
    Model *model = model_compile(job, passes, program);
    return model ? compiled_learner(job, model) : NULL;
}

static Learner *learner_for_library(Session *s) {
    Options *options = &s->job->options;
    if (options->interpret) options->compile_flag = "--interpret";
    if (options->load.shapes.count) options->compile_flag = "--shape";
    Model *model = model_open_library(s->job);
    Learner *learner = model ? compiled_learner(s->job, model) : NULL;
    bool ok = learner && read_data(s, model_inputs(model)) && fit_data(s, model_inputs(model));
    return ok ? learner : NULL;
}

static bool accepts_batches(const Session *s, const char *entry, Batches *batches) {
    Learner *learner = s->learner;
    int64_t last = batches_in_epoch(batches) - 1;
    if (!learner->accepts(learner, entry, batch_at(batches, 0))) return false;
    return learner->accepts(learner, entry, batch_at(batches, last)) ||
           diag_error(s->job->diag, "the last batch of the %s has only %lld rows%s",
                      batches == s->batches ? "data" : "held-out data",
                      (long long)batch_rows(batches, last),
                      batches == s->batches ? "; --drop-last leaves it out" : "");
}

bool session_prepare(Session *s) {
    Job *job = s->job;
    s->learner = is_library(job->options.program) ? learner_for_library(s) : learner_for_source(s);
    if (!s->learner || !accepts_batches(s, s->learner->step, s->batches)) return false;
    if (!has_held_out(s)) return true;
    if (!s->learner->can_evaluate)
        return diag_error(job->diag, "%s: has no function @evaluate for the held-out data",
                          job->options.program);
    return accepts_batches(s, "evaluate", s->held_out_batches);
}
