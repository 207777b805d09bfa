#include "tools/pgc/check/evaluate.h"

#include <string.h>

#include "tools/pgc/model.h"

/* Small, yet a multiple of the strides by which image models scale down. */
enum { GUESSED_SIZE = 64 };

Job unwatched_job(const Job *job) {
    return (Job){.arena = job->arena,
                 .options = job->options,
                 .target = job->target,
                 .instruments = {.arena = job->arena},
                 .registry = job->registry,
                 .executes = job->executes,
                 .diag = job->diag,
                 .out = job->out};
}

Job scratch_job(const Job *job) {
    Job scratch = *job;
    scratch.arena = arena_create();
    scratch.diag = NEW(scratch.arena, Diag);
    scratch.out = text_create(scratch.arena);
    return unwatched_job(&scratch);
}

bool pass_errors_on(const Job *scratch, Job *job) {
    char *rest = arena_strdup(scratch->arena, scratch->diag->text);
    while (rest && *rest) diag_error(job->diag, "%s", strsep(&rest, "\n"));
    job->is_bad_usage |= scratch->is_bad_usage;
    return false;
}

const Tensor *check_inputs_for(Job *job, const Program *program) {
    return seeded_inputs(job, program_inputs(job, program), GUESSED_SIZE);
}

bool required_only(const Job *job, const char *required, Passes *passes) {
    Job plain = *job;
    plain.options.passes = plain.options.disabled = NULL;
    return parse_passes(&plain, "", required, passes);
}

Results interpret_program(Job *job, Program *program, const Tensor *inputs) {
    Passes passes;
    if (!required_only(job, pipeline_for_interpreter, &passes) || !run_passes(job, passes, program))
        return (Results){0};
    const Function *entry = program_entry(program);
    int count = op_operand_count(block_last(function_body(entry)));
    Tensor *outputs = NEW_ARRAY(job->arena, Tensor, count);
    bool ok = interpret_function(job->arena, entry, inputs, outputs, job->diag);
    return (Results){ok ? outputs : NULL, count};
}

Results execute_program(Job *job, Program *program, const Tensor *inputs, bool *was_built) {
    Passes passes;
    Model *model = required_only(job, pipeline_for_codegen, &passes)
                       ? model_compile(job, passes, program)
                       : NULL;
    *was_built = model != NULL;
    if (!model || !model_prepare(job, model, inputs, false) || !model_run(job, model))
        return (Results){0};
    int count = (int)model->info->output_count;
    Tensor *outputs = NEW_ARRAY(job->arena, Tensor, count);
    for (int i = 0; i < count; i++) outputs[i] = model_output(model, i);
    return (Results){outputs, count};
}
