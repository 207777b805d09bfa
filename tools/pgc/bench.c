/* pgc bench: times the library on seeded inputs. */
#include <stdlib.h>

#include "runtime/cpu.h"
#include "runtime/cpu_count.h"
#include "tools/pgc/bench_report.h"
#include "tools/pgc/model.h"
#include "tools/pgc/peak.h"

enum { FEWEST_RUNS = 3, MOST_RUNS = 1 << 20, MOST_PROFILED_RUNS = 51, WARM_UP_RUNS = 2 };

static const double default_seconds = 2, warm_up_seconds = 0.1;

static double seconds_since(int64_t start) { return 1e-9 * (double)(pgc_nanoseconds() - start); }

/* ---- Inputs ---- */

/* A program was compiled for its --shape flags already; a library is only told of them here. */
static bool apply_shapes(Job *job, Inputs inputs, Tensor *tensors) {
    for (int i = 0; i < job->options.load.shapes.count; i++) {
        const InputShape *shape = &job->options.load.shapes.items[i];
        int index = find_input(job, inputs, "--shape", shape->name);
        if (index < 0) return false;
        if (!tensors[index].data)
            tensors[index].shape = shape->shape;
        else if (is_library(job->options.program))
            return check_usage(job, diag_error(job->diag, "--shape: '%s' already has an --input",
                                               inputs.at[index].name));
    }
    return true;
}

/* A batch that is left open is 1. To guess any other size would be to make the time up. */
static bool close_shape(Job *job, const pgc_tensor_info *input, Ints *shape) {
    for (int axis = 0; axis < shape->count; axis++) {
        if (shape->at[axis] < 0 && axis < input->rank) shape->at[axis] = input->shape[axis];
        if (shape->at[axis] < 0 && axis == 0) shape->at[axis] = 1;
        if (shape->at[axis] < 0)
            return diag_error(job->diag,
                              "%s: input '%s' is %s: expected --shape or --input to give its open "
                              "sizes, found neither",
                              job->options.program, input->name, input->type);
    }
    return true;
}

/* Floats lie in [-1, 1). Integers are 0 or 1, which suits masks and nearly every table of ids. */
static bool fill_randomly(Job *job, Tensor *tensor, unsigned short state[3]) {
    if (!tensor_allocate(job->arena, tensor))
        return diag_error(job->diag, "no memory for an input of %s",
                          type_string(job->arena, tensor_type(tensor)));
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        double number = 2 * erand48(state) - 1;
        tensor_set_float(tensor, i, dtype_is_float(tensor->dtype) ? number : number > 0);
    }
    return true;
}

static Tensor *make_inputs(Job *job, Inputs inputs) {
    Tensor *tensors = read_given_inputs(job, inputs);
    if (!tensors) return NULL;
    for (int i = 0; i < inputs.count; i++)
        if (!tensors[i].data)
            tensors[i] = (Tensor){(DType)inputs.at[i].dtype, ints_repeat(inputs.at[i].rank, -1)};
    if (!apply_shapes(job, inputs, tensors)) return NULL;
    unsigned short state[3] = {1, 2, 3};
    for (int i = 0; i < inputs.count; i++)
        if (!tensors[i].data && !(close_shape(job, &inputs.at[i], &tensors[i].shape) &&
                                  fill_randomly(job, &tensors[i], state)))
            return NULL;
    return tensors;
}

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

/* ---- The command ---- */

/* Makes the inputs before it compiles, so that a mistake in them costs no wait. */
static Model *open_with_inputs(Job *job, Measurement *m) {
    if (is_library(job->options.program)) {
        Model *model = model_open_library(job);
        if (!model) return NULL;
        m->inputs = model_inputs(model);
        m->tensors = make_inputs(job, m->inputs);
        return m->tensors ? model : NULL;
    }
    Passes passes;
    if (!parse_passes(job, "default", pipeline_for_codegen, &passes)) return NULL;
    int64_t start = pgc_nanoseconds();
    Program *program = load_source(job);
    if (!program) return NULL;
    double reading = seconds_since(start);
    m->inputs = program_inputs(job, program);
    m->tensors = make_inputs(job, m->inputs);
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
    if (options->profile) m.peak_flops = measure_peak_flops(job->arena, m.threads);
    if (!time_runs(job, model, &m) || !model_workspace_bytes(job, model, &m.workspace_bytes) ||
        (options->profile && !time_launches(job, model, &m)))
        return false;
    (options->json ? report_as_json : report_as_text)(&job->out, &m);
    return true;
}

const Command command_bench = {
    .name = "bench",
    .synopsis = "PROGRAM [--shape NAME=1x3x224x224] [--threads N] [--json]",
    .summary = "Times runs on seeded random inputs",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_PASSES | FLAGS_WATCH | FLAGS_CODEGEN |
             FLAGS_EXECUTE | FLAGS_BENCH,
    .run = bench,
};
