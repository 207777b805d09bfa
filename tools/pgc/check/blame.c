#include "tools/pgc/check/blame.h"

#include "codegen/host.h"
#include "tools/pgc/check/compare.h"
#include "tools/pgc/check/probes.h"

/* ---- Rewrites ---- */

/* Whether the result at `index`, or else any, is wrong after the first `limit` rewrites. Only what
 * that result needs is interpreted, so a fault early in a model is found quickly. */
static bool is_wrong_after(const Reference *reference, bool is_probed, int index, int limit) {
    Passes passes;
    if (!required_only(reference->job, "", &passes)) return true;
    passes.chosen = reference->passes.chosen;
    Trial trial = trial_begin(reference, passes, is_probed, limit);
    bool is_narrowed = trial.program && return_only(trial.program, index);
    Results results = {0};
    if (trial.program) results = interpret_program(&trial.job, trial.program, reference->inputs);
    const char *difference =
        is_narrowed && results.at
            ? compare_tensors(trial.job.arena, results.at, &reference->expected.at[index],
                              reference->tolerance)
                  .difference
            : trial_difference(reference, &trial, results).text;
    bool is_wrong = difference != NULL;
    arena_destroy(trial.job.arena);
    return is_wrong;
}

static void report_rewrite(Job *job, const Rewrite *rewrite, const Rewrite *numbered) {
    Text text = text_create(job->arena);
    text_printf(&text, "the fault is in pass %s, ", rewrite->pass->name);
    if (numbered)
        text_printf(&text, "rewrite %lld", (long long)numbered->number);
    else
        text_puts(&text, "in a rewrite that it makes once intermediate values are outputs");
    if (rewrite->rule) text_printf(&text, ": rule '%s'", rewrite->rule);
    if (rewrite->op) text_printf(&text, " on %s", rewrite->op);
    const char *origin = origin_string(job->arena, rewrite->origin);
    diag_error(job->diag, "%s%s%s", text.data, *origin ? " from " : "", origin);
    if (numbered)
        diag_error(job->diag, "to see it, compare `pgc opt` at --opt-bisect-limit=%lld and %lld",
                   (long long)numbered->number - 1, (long long)numbered->number);
}

static void blame_rewrite(const Reference *reference, const Trial *wrong, const Trial *plain,
                          int index) {
    /* The step after the last rewrite is the lowering that no limit touches. */
    int count = wrong->record.rewrites.count, good = 0, bad = count + 1;
    while (bad - good > 1) {
        int middle = good + (bad - good) / 2;
        *(is_wrong_after(reference, wrong->is_probed, index, middle) ? &bad : &good) = middle;
    }
    if (bad > count) {
        diag_error(reference->job->diag, "the fault is in the lowering that follows the passes: %s",
                   pipeline_for_codegen);
        return;
    }
    const Rewrite *rewrite = &wrong->record.rewrites.items[bad - 1];
    report_rewrite(reference->job, rewrite, trial_counterpart(rewrite, wrong, plain));
}

/* ---- Kernels ---- */

static const char *name_kernel(Arena *arena, const Op *op) {
    if (op_is(op, "param"))
        return arena_printf(arena, "a kernel of prepare, which computes '%s'",
                            op_string(op, "name"));
    int site = 0;
    for (const Op *earlier = op_previous(op); earlier; earlier = op_previous(earlier))
        site += op_is_launched(earlier);
    return arena_printf(arena, "kernel %d: %s", site, describe_launch(arena, op));
}

/* Every kernel's result becomes an output, so that one run of each kind shows them all. */
static void blame_kernel(const Reference *reference, Trial *wrong) {
    Job *job = &wrong->job;
    Diag *report = reference->job->diag;
    Probes probes = kernel_results(job->arena, wrong->program);
    return_probes(wrong->program, probes);
    bool was_built = false;
    Results expected = interpret_program(job, wrong->program, reference->inputs), found = {0};
    if (expected.at) found = execute_program(job, wrong->program, reference->inputs, &was_built);
    if (!found.at) {
        diag_error(report, "the fault is in the generated code, which fails to run");
        return;
    }
    for (int i = 0; i < probes.count; i++) {
        int index = expected.count - probes.count + i;
        Comparison c = compare_tensors(job->arena, &found.at[index], &expected.at[index],
                                       reference->tolerance);
        if (!c.difference) continue;
        diag_error(report, "the fault is in the generated code of %s",
                   name_kernel(job->arena, value_op(probes.items[i])));
        diag_error(report, "its result: %s", c.difference);
        return;
    }
    diag_error(report, "every kernel is right once its result has memory of its own: the fault is "
                       "in the workspace's layout, or is rounding that adds up");
}

void blame(const Reference *reference, Trial *wrong, const Trial *plain) {
    *wrong->job.diag = (Diag){0};
    Results lowered = interpret_program(&wrong->job, wrong->program, reference->inputs);
    Difference difference = trial_difference(reference, wrong, lowered);
    if (difference.text)
        blame_rewrite(reference, wrong, plain, difference.index);
    else
        blame_kernel(reference, wrong);
}
