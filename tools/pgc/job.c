/* What every job starts with, from the command line or from the C API. */
#include <stdio.h>
#include <stdlib.h>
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

/* The names of the x86-64 levels sort as the levels do. */
static int most_demanding_first(const void *a, const void *b) {
    return strcmp(((const Target *)b)->isa, ((const Target *)a)->isa);
}

static bool choose_processors(Job *job, const char *list) {
    VEC(Target) all = {0};
    char *rest = arena_strdup(job->arena, list);
    do {
        Target target;
        rest += strspn(rest, " ");
        if (!target_find(job->options.triple, strsep(&rest, ","), &target, job->diag)) return false;
        VEC_PUSH(job->arena, &all, target);
    } while (rest);
    qsort(all.items, (size_t)all.count, sizeof(Target), most_demanding_first);
    job->target = all.items[0];
    for (int i = 1; i < all.count; i++) {
        if (strcmp(all.items[i].isa, all.items[i - 1].isa) == 0)
            return diag_error(job->diag,
                              "--cpu: %s and %s have the same instructions, by which a library "
                              "picks; keep one",
                              all.items[i - 1].cpu, all.items[i].cpu);
        VEC_PUSH(job->arena, &job->fallbacks, all.items[i]);
    }
    return true;
}

static bool can_hold_versions(const Options *options, unsigned groups) {
    return (groups & FLAGS_EMIT) && (options->emit == EMIT_SO || options->emit == EMIT_OBJ) &&
           options->device == DEVICE_CPU;
}

static bool choose_target(Job *job, unsigned groups) {
    const Options *options = &job->options;
    if (!(options->cpu ? choose_processors(job, options->cpu)
                       : target_find(options->triple, NULL, &job->target, job->diag)))
        return false;
    if (job->fallbacks.count && !can_hold_versions(options, groups))
        return diag_error(job->diag,
                          "--cpu: expected one processor, found '%s'; a list is for a library or "
                          "an object that `pgc compile` makes for CPUs",
                          options->cpu);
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
    return job->options.help || (check_usage(job, choose_target(job, groups)) && load_plugins(job));
}
