#include "tools/pgc/steps.h"

#include <sys/stat.h>

#include "codegen/link/library.h"
#include "tools/pgc/arrays.h"
#include "tools/pgc/inputs.h"
#include "tools/pgc/training.h"
#include "tools/pgc/views.h"
#include "tools/pgc/watch/watch.h"

bool parse_passes(Job *job, const char *usual, const char *required, Passes *passes) {
    const char *chosen = job->options.passes ? job->options.passes : usual;
    const char *disabled = job->options.disabled;
    /* Each version packs the weights its own way. If that waits for load time, they share one copy.
     */
    if (job->fallbacks.count)
        disabled = arena_printf(job->arena, "pgc_evaluate_prepare%s%s",
                                disabled && *disabled ? "," : "", disabled ? disabled : "");
    passes->chosen =
        pipeline_parse_for(&job->target, job->arena, job->registry, chosen, disabled, job->diag);
    passes->required = pipeline_parse(job->arena, job->registry, required, NULL, job->diag);
    return check_usage(job, passes->chosen && passes->required);
}

bool apply_passes(Job *job, Passes passes, Program *program) {
    Instruments *instruments = &job->instruments;
    return (pipeline_run(passes.chosen, program, &job->target, instruments, job->diag) &&
            pipeline_run_required(passes.required, program, &job->target, instruments,
                                  job->diag)) ||
           diag_context(job->diag, "%s", job->options.program);
}

static int input_count(const Program *program) {
    const Function *entry = program_entry(program);
    return entry ? block_argument_count(function_body(entry)) : 0;
}

/* A command that runs the program has its inputs before the passes begin. */
static bool check_input_count(Job *job, int before, int after) {
    return before == after || !job->executes ||
           diag_error(job->diag,
                      "%s: the passes changed the number of inputs from %d to %d; apply them with "
                      "`pgc opt` first",
                      job->options.program, before, after);
}

bool run_passes(Job *job, Passes passes, Program *program) {
    if (job->dumps && !dump_input(job->dumps, program)) return false;
    int inputs = input_count(program);
    bool ok = apply_passes(job, passes, program);
    if (ok)
        fill_report(job, program);
    else if (job->writes_reproducer)
        write_reproducer(job, passes);
    return watch_end(job) && ok && check_input_count(job, inputs, input_count(program));
}

/* Where a flag leaves NAME= out, the name comes from a first reading without the flags. */
static const char *read_sole_input(Job *job, const char *flag) {
    const LoadOptions *given = &job->options.load;
    LoadOptions plain = {given->params,     given->random_params,
                         given->seed,       .fetches = given->fetches,
                         .ops = given->ops, .startup = given->startup};
    Arena *arena = arena_create();
    const Program *program = load_program(arena, job->options.program, &plain, job->diag);
    Inputs inputs = program ? program_inputs(job, program) : (Inputs){0};
    arena_destroy(arena);
    int index = program ? find_input(job, inputs, flag, NULL) : -1;
    return index < 0 ? NULL : inputs.at[index].name;
}

/* Names the input that `flag` is for, and sees that no other flag has fixed it. */
static bool claim_input(Job *job, Map *claims, const char *flag, const char **name) {
    if (!*name) *name = read_sole_input(job, flag);
    if (!*name) return false;
    const char *earlier = map_get(claims, *name);
    map_put(claims, *name, (void *)flag);
    return !earlier || check_usage(job, diag_error(job->diag, "%s: '%s' already has a %s", flag,
                                                   *name, earlier));
}

static bool complete_load_options(Job *job, LoadOptions *load) {
    Map *claims = map_create(job->arena);
    for (int i = 0; i < load->shapes.count; i++)
        if (!claim_input(job, claims, "--shape", &load->shapes.items[i].name)) return false;
    for (int i = 0; i < job->options.constants.count; i++) {
        NamedFile *file = &job->options.constants.items[i];
        Tensor value;
        if (!claim_input(job, claims, "--const", &file->name) ||
            !read_array(job->arena, file->path, file->name, &value, job->diag))
            return false;
        VEC_PUSH(job->arena, &load->values, (InputValue){file->name, value});
    }
    return true;
}

void bind_external_params(const Job *job, const Program *program) {
    if (job->options.weights != WEIGHTS_EXTERNAL) return;
    for (int i = 0; i < program_param_count(program); i++) {
        Param *param = program_param(program, i);
        const Tensor *tensor = param_tensor(param);
        if (param_kind(param) == PARAM_CONSTANT && dtype_is_float(tensor->dtype))
            param_set(param, PARAM_BOUND, tensor->data);
    }
}

Program *read_source(Job *job) {
    const char *path = job->options.program;
    if (is_library(path)) {
        diag_error(job->diag, "%s: expected a program, found compiled code", path);
        return NULL;
    }
    LoadOptions load = job->options.load;
    if (!complete_load_options(job, &load)) return NULL;
    load.notes = NEW(job->arena, Diag);
    Program *program = load_program(job->arena, path, &load, job->diag);
    if (!job->is_in_library) print_lines("note", load.notes);
    return program;
}

Program *load_source(Job *job) {
    Program *program = read_source(job);
    if (!program || !apply_training_flags(job, program)) return NULL;
    bind_external_params(job, program);
    return program;
}

/* Dumps, remarks and the report are of the main version alone. */
static bool make_fallbacks(const Job *job, Passes passes, const Program *source,
                           Versions *versions) {
    for (int i = 0; i < job->fallbacks.count; i++) {
        Job lesser = *job;
        lesser.target = job->fallbacks.items[i];
        lesser.instruments = (Instruments){job->arena};
        Program *program = program_clone(source, job->diag);
        if (!program || !apply_passes(&lesser, passes, program)) return false;
        const char *tag = arena_printf(job->arena, "_fallback%d", i + 1);
        VEC_PUSH(job->arena, versions, (Version){program, lesser.target, tag});
    }
    return true;
}

bool compile_program(Job *job, Passes passes, Program *program, const char *path,
                     const char *runtime_cache) {
    const Options *options = &job->options;
    CodegenOptions codegen = {
        job->target, (Emit)options->emit, options->name ? options->name : "model",
        options->cc, runtime_cache,       options->weights == WEIGHTS_EXTERNAL};
    Staging *staging = staging_create(job->arena);
    return make_fallbacks(job, passes, program, &codegen.fallbacks) &&
           run_passes(job, passes, program) &&
           (!job->dumps || dump_code(job->dumps, program, codegen)) &&
           codegen_emit(program, &codegen, path, staging, job->diag) &&
           (job->executes ? staging_commit_unshared : staging_commit)(staging, job->diag);
}

bool is_same_file(const char *first, const char *second) {
    struct stat a, b;
    return second && stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool check_not_a_source(Job *job, const char *path) {
    if (!is_same_file(path, job->options.program) &&
        !is_same_file(path, job->options.load.params) &&
        !is_same_file(path, job->options.load.startup))
        return true;
    return diag_error(job->diag,
                      "%s: this command reads it, and would replace it; choose another path", path);
}
