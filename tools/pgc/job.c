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

static bool choose_target(Job *job) {
    const Options *options = &job->options;
    if (options->device != DEVICE_CPU || (options->emit > EMIT_LOOPS && !options->view))
        return diag_error(job->diag, "%s is not supported: pgc generates code for CPUs only",
                          options->device != DEVICE_CPU ? "--target=cuda" : "--emit=ptx");
    return target_find(options->triple, options->cpu, &job->target, job->diag);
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
