/* pgc check: compiled code against the interpreter, and the search for what sets them apart. */
#include <math.h>

#include "tools/pgc/check/blame.h"

static bool agrees(const Reference *reference, Trial *trial, const Trial *plain, double *error) {
    Job *job = reference->job;
    bool was_built = false;
    Results results = {0};
    if (trial->program)
        results = execute_program(&trial->job, trial->program, reference->inputs, &was_built);
    if (!was_built) return pass_errors_on(&trial->job, job);
    Difference difference = trial_difference(reference, trial, results);
    *error = fmax(*error, difference.error);
    if (!difference.text) return true;
    diag_error(job->diag, "%s: compiled code differs from the interpreter", job->options.program);
    diag_error(job->diag, "%s", difference.text);
    blame(reference, trial, plain);
    return false;
}

/* With probes, and with the same rewrites as far as --opt-bisect-limit lets `plain` go. */
static Trial probed_like(const Reference *reference, const Trial *plain) {
    Trial whole = trial_begin(reference, reference->passes, true, -1);
    if (plain->record.limit < 0) return whole;
    const Rewrite *last = NULL;
    for (int i = plain->record.rewrites.count - 1; i >= 0 && !last; i--)
        last = trial_counterpart(&plain->record.rewrites.items[i], plain, &whole);
    int64_t limit = last ? last->number : 0;
    arena_destroy(whole.job.arena);
    return trial_begin(reference, reference->passes, true, limit);
}

/* Probes show a fault sooner, so they go first; but only the plain program is what users run. */
static bool both_agree(const Reference *reference, Trial *plain, double *error) {
    if (plain->program && reference->expected.count > reference->output_count) {
        Trial probed = probed_like(reference, plain);
        bool ok = agrees(reference, &probed, plain, error);
        arena_destroy(probed.job.arena);
        if (!ok) return false;
    }
    return agrees(reference, plain, plain, error);
}

static void report_agreement(const Reference *reference, double error) {
    Text *out = &reference->job->out;
    text_puts(out, "compiled code agrees with the interpreter\ninputs:");
    for (int i = 0; i < reference->input_count; i++)
        text_printf(out, "%s %s", i ? "," : "",
                    type_string(out->arena, tensor_type(&reference->inputs[i])));
    text_printf(out, "\ncompared: outputs %d, intermediate values %d\n", reference->output_count,
                reference->expected.count - reference->output_count);
    text_printf(out, "largest error: %.2g, tolerance %g\n", error, reference->tolerance);
}

static bool check(Job *job) {
    Reference reference;
    if (!reference_compute(job, &reference)) return false;
    Trial plain = trial_as_flagged(&reference);
    double error = 0;
    bool ok = both_agree(&reference, &plain, &error);
    if (ok) report_agreement(&reference, error);
    return ok;
}

const Command command_check = {
    .name = "check",
    .synopsis = "PROGRAM [--shape NAME=1x3x224x224] [--tolerance T]",
    .summary = "Compares compiled code with the interpreter, and finds a faulty rewrite or kernel",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_STEP | FLAGS_PASSES | FLAGS_WATCH |
             FLAGS_CODEGEN | FLAGS_EXECUTE | FLAGS_CHECK,
    .run = check,
};
