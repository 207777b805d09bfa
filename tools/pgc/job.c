/* What every job starts with, from the command line or from the C API. */
#include <stdio.h>
#include <string.h>

#include "codegen/codegen.h"
#include "tools/pgc/command.h"

void print_lines(const char *kind, const Diag *diag) {
    const char *line = diag->text;
    for (const char *end = strchr(line, '\n'); end; line = end + 1, end = strchr(line, '\n'))
        (void)fprintf(stderr, "pgc: %s: %.*s\n", kind, (int)(end - line), line);
}

void note(const char *format, ...) {
    Arena *arena = arena_create();
    va_list args;
    va_start(args, format);
    Diag *line = NEW(arena, Diag);
    diag_error(line, "%s", arena_vprintf(arena, format, args));
    va_end(args);
    print_lines("note", line);
    arena_destroy(arena);
}

/* NULL if none was given. */
static const char *flag_for_gpus(const Options *options) {
    if (options->gpu_arch) return "--gpu-arch";
    if (options->precision != PRECISION_FP32) return "--precision";
    return options->emit == EMIT_PTX && !options->view ? "--emit=ptx" : NULL;
}

static bool choose_target(Job *job) {
    const Options *options = &job->options;
    if (!target_find(options->triple, options->cpu, &job->target, job->diag)) return false;
    if (options->device == DEVICE_CUDA)
        return target_add_gpu(&job->target, options->gpu_arch, (Precision)options->precision,
                              job->diag);
    const char *flag = flag_for_gpus(options);
    return !flag || diag_error(job->diag, "%s needs --target=cuda", flag);
}

static bool load_plugins(Job *job) {
    job->registry = registry_create(job->arena, job->diag);
    job->options.load.ops = registry_ops(job->registry);
    for (int i = 0; i < job->options.plugins.count; i++)
        if (!registry_load_plugin(job->registry, job->options.plugins.items[i])) return false;
    return true;
}

bool job_configure(Job *job, char *const *arguments, unsigned groups) {
    job->executes = groups & FLAGS_EXECUTE;
    if (!check_usage(job, options_parse(job->arena, arguments, groups, &job->options, job->diag)))
        return false;
    return job->options.help || (check_usage(job, choose_target(job)) && load_plugins(job));
}
