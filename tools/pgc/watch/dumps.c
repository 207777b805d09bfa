/* A numbered file for each stage. Each is complete as soon as its pass ends, so that it outlasts a
 * crash in the next. Nothing is ever removed, and the weights file only grows: the dumps that an
 * earlier run left in the folder still work. */
#include <string.h>

#include "ir/formats/text/text.h"
#include "tools/pgc/watch/watch.h"

static const char weights_name[] = "dump-weights.safetensors";

struct Dumps {
    Job *job;
    int count;
    Diag errors; /* apart from the job's, which would be taken for the pass's */
};

/* NULL if the file must not be written. */
static const char *next_path(Dumps *dumps, const char *name, const char *extension) {
    Job job = *dumps->job;
    job.diag = &dumps->errors;
    const char *folder = job.options.watch.dump_directory;
    const char *path = path_join(
        job.arena, folder, arena_printf(job.arena, "%03d-%s.%s", dumps->count++, name, extension));
    if (!diag_ok(job.diag) || !make_directories(folder, 0777, job.diag)) return NULL;
    return check_not_a_source(&job, path) ? path : NULL;
}

static void dump_program(Dumps *dumps, const char *name, const char *stage,
                         const Program *program) {
    const char *path = next_path(dumps, name, "pgir");
    if (!path) return;
    Arena *arena = arena_create();
    Text heading = text_create(arena);
    text_puts(&heading, "// ");
    text_printable(&heading, stage);
    text_printf(&heading, "\n// Target: %s\n", target_flags(dumps->job));
    Staging *staging = staging_create(arena);
    if (!pgir_stage_sharing(staging, path, weights_name, heading.data, program, &dumps->errors) ||
        !staging_commit(staging, &dumps->errors))
        diag_context(&dumps->errors, "%s", name);
    arena_destroy(arena);
}

static void after_pass(void *self, const PassRun *run) {
    Dumps *dumps = self;
    const char *stage = arena_printf(dumps->job->arena, "After pass %d: %s%s", run->position,
                                     run->text, run->skipped ? ", which was skipped" : "");
    dump_program(dumps, run->pass->name, stage, run->program);
}

Dumps *watch_dumps(Job *job) {
    if (!job->options.watch.dump_directory) return NULL;
    Dumps *dumps = NEW(job->arena, Dumps);
    dumps->job = job;
    instruments_observe(&job->instruments, (Observer){dumps, .after_pass = after_pass});
    return dumps;
}

bool dumps_succeeded(const Dumps *dumps) {
    const char *first = dumps->errors.text;
    return diag_ok(&dumps->errors) || diag_error(dumps->job->diag, "--ir-dump-directory: %.*s",
                                                 (int)strcspn(first, "\n"), first);
}

bool dump_input(Dumps *dumps, const Program *program) {
    if (dumps->count == 0) dump_program(dumps, "input", "Before any pass", program);
    return dumps_succeeded(dumps);
}

bool dump_code(Dumps *dumps, const Program *program, CodegenOptions options) {
    static const struct {
        Emit emit;
        const char *name, *extension;
    } stages[] = {
        {EMIT_LOOPS, "loops", "txt"}, {EMIT_LLVM, "llvm", "ll"}, {EMIT_ASM, "assembly", "s"}};
    Job *job = dumps->job;
    for (int i = 0; i < COUNT_OF(stages); i++) {
        const char *path = next_path(dumps, stages[i].name, stages[i].extension);
        if (!path) return dumps_succeeded(dumps);
        options.emit = stages[i].emit;
        Staging *staging = staging_create(job->arena);
        if (!codegen_emit(program, &options, path, staging, job->diag) ||
            !staging_commit(staging, job->diag))
            return false;
    }
    return true;
}
