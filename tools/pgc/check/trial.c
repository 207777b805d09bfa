#include "tools/pgc/check/trial.h"

#include <math.h>
#include <string.h>

#include "tools/pgc/check/compare.h"
#include "tools/pgc/check/probes.h"

static const char *name_result(Arena *arena, const Function *entry, int index, int output_count) {
    const Value *value = op_operand(block_last(function_body(entry)), index);
    if (index < output_count) {
        const char *name = function_output_name(entry, index);
        return name ? arena_printf(arena, "output %d '%s'", index, name)
                    : arena_printf(arena, "output %d", index);
    }
    const char *origin = origin_string(arena, op_origin(value_op(value)));
    if (*origin) return arena_printf(arena, "the result of %s", origin);
    return value_name(value) ? arena_printf(arena, "the value %%%s", value_name(value))
                             : arena_printf(arena, "a result of %s", op_name(value_op(value)));
}

bool reference_compute(Job *job, Reference *r) {
    *r = (Reference){job};
    if (!parse_passes(job, "default", pipeline_for_codegen, &r->passes) ||
        !required_only(job, pipeline_for_interpreter, &r->decomposition))
        return false;
    Program *program = load_source(job);
    r->inputs = program ? check_inputs_for(job, program) : NULL;
    if (!r->inputs) return false;
    r->tolerance = job->options.tolerance > 0 ? job->options.tolerance : default_tolerance(program);

    const Function *entry = program_entry(program);
    r->input_count = block_argument_count(function_body(entry));
    r->output_count = op_operand_count(block_last(function_body(entry)));
    Probes probes = telling_values(job->arena, program);
    return_probes(program, probes);
    r->names = NEW_ARRAY(job->arena, const char *, r->output_count + probes.count);
    for (int i = 0; i < r->output_count + probes.count; i++)
        r->names[i] = name_result(job->arena, entry, i, r->output_count);

    Job unobserved = *job;
    unobserved.instruments = (Instruments){.arena = job->arena};
    r->expected = interpret_program(&unobserved, program, r->inputs);
    return r->expected.at || diag_context(job->diag, "%s: cannot be interpreted on these inputs",
                                          job->options.program);
}

Trial trial_begin(const Reference *reference, bool is_probed, Instruments instruments) {
    Trial trial = {scratch_job(reference->job), .is_probed = is_probed};
    Job *job = &trial.job;
    Program *program = load_source(job);
    if (program && is_probed) return_probes(program, telling_values(job->arena, program));
    job->instruments = instruments;
    job->instruments.arena = job->arena;
    if (program && run_passes(job, reference->passes, program)) trial.program = program;
    trial.record = job->instruments;
    job->instruments = (Instruments){.arena = job->arena};
    return trial;
}

static bool same_text(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

static bool are_alike(const Rewrite *a, const Rewrite *b) {
    return a->position == b->position && same_text(a->rule, b->rule) && same_text(a->op, b->op) &&
           same_text(a->origin.op, b->origin.op) &&
           same_text(a->origin.variable, b->origin.variable);
}

const Rewrite *trial_counterpart(const Rewrite *rewrite, const Trial *from, const Trial *to) {
    int earlier = 0;
    for (const Rewrite *r = from->record.rewrites.items; r != rewrite; r++)
        earlier += are_alike(r, rewrite);
    for (int i = 0; i < to->record.rewrites.count; i++)
        if (are_alike(&to->record.rewrites.items[i], rewrite) && earlier-- == 0)
            return &to->record.rewrites.items[i];
    return NULL;
}

const char *trial_difference(const Reference *reference, const Trial *trial, Results results,
                             double *largest_error) {
    Arena *arena = reference->job->arena;
    const char *failure = trial->job.diag->text;
    if (!results.at)
        return arena_printf(arena, "it fails: %.*s", (int)strcspn(failure, "\n"), failure);
    int count = trial->is_probed ? reference->expected.count : reference->output_count;
    int probes = count - reference->output_count;
    if (results.count != count)
        return arena_printf(arena, "expected %d outputs, found %d", reference->output_count,
                            results.count - probes);
    /* In the order of the program: probes, then outputs. */
    for (int n = 0; n < count; n++) {
        int i = (n + reference->output_count) % count;
        Comparison c = compare_tensors(arena, &results.at[i], &reference->expected.at[i],
                                       reference->tolerance);
        if (largest_error) *largest_error = fmax(*largest_error, c.error);
        if (c.difference) return arena_printf(arena, "%s: %s", reference->names[i], c.difference);
    }
    return NULL;
}
