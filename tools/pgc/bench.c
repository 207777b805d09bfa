/* pgc bench: times the library on seeded inputs. */
#include <stdlib.h>

#include "runtime/cpu.h"
#include "runtime/cpu_count.h"
#include "tools/pgc/bench_report.h"
#include "tools/pgc/model.h"

enum { FEWEST_RUNS = 3, MOST_RUNS = 1 << 20, MOST_PROFILED_RUNS = 51, WARM_UP_RUNS = 2 };

static const double default_seconds = 2, warm_up_seconds = 0.1;

static double seconds_since(int64_t start) { return 1e-9 * (double)(pgc_nanoseconds() - start); }

/* ---- Timing ---- */

static int ascending(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double sort_for_median(double *samples, int count) {
    qsort(samples, (size_t)count, sizeof *samples, ascending);
    return (samples[(count - 1) / 2] + samples[count / 2]) / 2;
}

static bool warm_up(Job *job, Model *model) {
    int64_t start = pgc_nanoseconds();
    for (int run = 0; run < WARM_UP_RUNS || seconds_since(start) < warm_up_seconds; run++)
        if (!model_run(job, model)) return false;
    return true;
}

static bool wants_another_run(const Options *options, int done, double elapsed) {
    if (options->runs) return done < options->runs;
    double seconds = options->seconds > 0 ? options->seconds : default_seconds;
    return done < FEWEST_RUNS || (elapsed < seconds && done < MOST_RUNS);
}

static bool time_runs(Job *job, Model *model, Measurement *m) {
    if (!model_prepare(job, model, m->tensors, false) || !warm_up(job, model)) return false;
    VEC(double) times = {0};
    int64_t first = pgc_nanoseconds();
    do {
        int64_t start = pgc_nanoseconds();
        if (!model_run(job, model)) return false;
        double milliseconds = 1e3 * seconds_since(start);
        VEC_PUSH(job->arena, &times, milliseconds);
    } while (wants_another_run(&job->options, times.count, seconds_since(first)));
    m->runs = times.count;
    m->median_ms = sort_for_median(times.items, times.count);
    m->min_ms = times.items[0];
    return true;
}

/* In runs of its own, so that reading the clock at each launch does not count in the whole. */
static bool time_launches(Job *job, Model *model, Measurement *m) {
    typedef double Samples[MOST_PROFILED_RUNS];
    int runs = m->runs < MOST_PROFILED_RUNS ? m->runs : MOST_PROFILED_RUNS;
    Samples *samples = NEW_ARRAY(job->arena, Samples, m->kernels);
    if (!model_prepare(job, model, m->tensors, true) || !warm_up(job, model)) return false;
    for (int run = 0; run < runs; run++) {
        if (!model_run(job, model)) return false;
        for (int i = 0; i < m->kernels; i++)
            samples[i][run] = model->library.profile(model->context, (size_t)i)->seconds;
    }
    m->launches = NEW_ARRAY(job->arena, pgc_profile_entry, m->kernels);
    for (int i = 0; i < m->kernels; i++) {
        m->launches[i] = *model->library.profile(model->context, (size_t)i);
        m->launches[i].seconds = sort_for_median(samples[i], runs);
    }
    return true;
}

/* Only a run knows open sizes, and which way branches and loops go. */
static bool count_bytes(Job *job, Model *model, Measurement *m) {
    if (!model_new_context(job, model, true) || !model_run(job, model)) return false;
    for (int i = 0; i < m->kernels; i++)
        m->bytes_moved += model->library.profile(model->context, (size_t)i)->bytes;
    return true;
}

/* ---- The command ---- */

/* Makes the inputs before it compiles, so that a mistake in them costs no wait. */
static Model *open_with_inputs(Job *job, Measurement *m) {
    if (is_library(job->options.program)) {
        Model *model = model_open_library(job);
        if (!model) return NULL;
        m->inputs = model_inputs(model);
        m->tensors = seeded_inputs(job, m->inputs, 0);
        return m->tensors ? model : NULL;
    }
    Passes passes;
    if (!parse_passes(job, "default", pipeline_for_codegen, &passes)) return NULL;
    int64_t start = pgc_nanoseconds();
    Program *program = load_source(job);
    if (!program) return NULL;
    double reading = seconds_since(start);
    m->inputs = program_inputs(job, program);
    m->tensors = seeded_inputs(job, m->inputs, 0);
    if (!m->tensors) return NULL;
    start = pgc_nanoseconds();
    Model *model = model_compile(job, passes, program);
    m->compile_ms = 1e3 * (reading + seconds_since(start));
    return model;
}

static bool bench(Job *job) {
    Options *options = &job->options;
    if (options->runs && options->seconds > 0)
        return check_usage(job, diag_error(job->diag, "expected --runs or --seconds, found both"));
    if (!options->threads) options->threads = pgc_available_cpus();
    Measurement m = {.threads = options->threads};
    Model *model = open_with_inputs(job, &m);
    if (!model) return false;
    m.was_cached = model->was_cached;
    m.kernels = (int)model->info->launch_count;
    if (options->profile && !model->library.transfer) m.peak = measure_peak(m.threads);
    if (!time_runs(job, model, &m) || !model_workspace_bytes(job, model, &m.workspace_bytes) ||
        !count_bytes(job, model, &m) || (options->profile && !time_launches(job, model, &m)))
        return false;
    (options->json ? report_as_json : report_as_text)(&job->out, &m);
    return true;
}

const Command command_bench = {
    .name = "bench",
    .synopsis = "PROGRAM [--shape NAME=1x3x224x224] [--threads N] [--json]",
    .summary = "Times runs on seeded random inputs",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_STEP | FLAGS_PASSES | FLAGS_WATCH |
             FLAGS_CODEGEN | FLAGS_EXECUTE | FLAGS_BENCH,
    .run = bench,
};
