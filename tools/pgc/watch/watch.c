#include "tools/pgc/watch/watch.h"

#include <inttypes.h>
#include <stdio.h>

void write_line(FILE *stream, const char *format, va_list args) {
    Arena *arena = arena_create();
    Text line = text_create(arena);
    text_printable(&line, arena_vprintf(arena, format, args));
    (void)fprintf(stream, "%s\n", line.data);
    arena_destroy(arena);
}

void print_line(const char *format, ...) {
    va_list args;
    va_start(args, format);
    write_line(stderr, format, args);
    va_end(args);
}

const char *target_flags(const Job *job) {
    const char *cpu =
        job->options.cpu && !job->fallbacks.count ? job->options.cpu : job->target.cpu;
    const char *host = arena_printf(job->arena, "--triple=%s --cpu=%s", job->target.triple, cpu);
    if (!job->target.gpu_arch) return host;
    return arena_printf(job->arena, "%s --target=cuda --gpu-arch=%s --precision=%s", host,
                        job->target.gpu_arch, precision_name(job->target.precision));
}

static void print_rewrite(void *self, const Rewrite *rewrite) {
    (void)self;
    Arena *arena = arena_create();
    print_line("BISECT: %srunning rewrite (%" PRId64 ") %s", rewrite->applied ? "" : "NOT ",
               rewrite->number, rewrite_string(arena, rewrite));
    arena_destroy(arena);
}

static void print_skipped(void *self, const PassRun *run) {
    (void)self;
    if (run->skipped) print_line("BISECT: NOT running pass %s", run->pass->name);
}

bool watch_begin(Job *job) {
    const WatchOptions *options = &job->options.watch;
    Instruments *instruments = &job->instruments;
    job->writes_reproducer = true;
    instruments->verify_each = options->verify_each;
    if (options->limit.is_given) {
        instruments->bisect = true;
        instruments->limit = options->limit.value;
        instruments_observe(instruments,
                            (Observer){.before_pass = print_skipped, .rewrite = print_rewrite});
    }
    job->statistics = watch_statistics(job);
    job->dumps = watch_dumps(job);
    return watch_ir(job) && watch_remarks(job);
}

bool watch_end(Job *job) {
    if (job->statistics) statistics_print(job->statistics);
    return !job->dumps || dumps_succeeded(job->dumps);
}
