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
    if (!parse_passes(job, "default", pipeline_for_codegen, &r->passes)) return false;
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

    Job unwatched = unwatched_job(job);
    r->expected = interpret_program(&unwatched, program, r->inputs);
    return r->expected.at ||
           diag_context(job->diag,
                        "%s: cannot be interpreted on these inputs (see --shape and --input)",
                        job->options.program);
}

static Trial lower(Job job, Passes passes, bool is_probed) {
    Program *program = load_source(&job);
    if (program && is_probed) return_probes(program, telling_values(job.arena, program));
    bool ok = program && run_passes(&job, passes, program);
    return (Trial){unwatched_job(&job), ok ? program : NULL, is_probed, job.instruments};
}

Trial trial_as_flagged(const Reference *reference) {
    Job job = *reference->job;
    job.diag = NEW(job.arena, Diag);
    if (!job.instruments.bisect) job.instruments.limit = -1;
    job.instruments.bisect = job.instruments.verify_each = true;
    return lower(job, reference->passes, false);
}

Trial trial_begin(const Reference *reference, Passes passes, bool is_probed, int64_t limit) {
    Job job = scratch_job(reference->job);
    job.instruments.bisect = true;
    job.instruments.limit = limit;
    return lower(job, passes, is_probed);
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

Difference trial_difference(const Reference *reference, const Trial *trial, Results results) {
    Arena *arena = reference->job->arena;
    const char *failure = trial->job.diag->text;
    int count = trial->is_probed ? reference->expected.count : reference->output_count;
    Difference found = {.index = -1};
    if (!results.at)
        found.text = arena_printf(arena, "it fails: %.*s", (int)strcspn(failure, "\n"), failure);
    else if (results.count != count)
        found.text = arena_printf(arena, "expected %d outputs, found %d", reference->output_count,
                                  results.count - (count - reference->output_count));
    /* In the order of the program: probes, then outputs. */
    for (int n = 0; n < count && !found.text; n++) {
        int i = (n + reference->output_count) % count;
        Comparison c = compare_tensors(arena, &results.at[i], &reference->expected.at[i],
                                       reference->tolerance);
        found.error = fmax(found.error, c.error);
        if (!c.difference) continue;
        found.text = arena_printf(arena, "%s: %s", reference->names[i], c.difference);
        found.index = i;
    }
    return found;
}
