#include "tools/library/api.h"

#include <string.h>

#include "ir/formats/text/text.h"
#include "tools/pgc/training.h"
#include "tools/pgc/views.h"
#include "tools/pgc/watch/watch.h"

struct Compiler {
    Job job;
    bool is_configured;
};

static char *const *copy_flags(Arena *arena, const char *const *flags) {
    VEC(char *) copies = {0};
    for (; flags && *flags; flags++) VEC_PUSH(arena, &copies, arena_strdup(arena, *flags));
    VEC_PUSH(arena, &copies, NULL);
    return copies.items;
}

Compiler *compiler_create(const char *const *flags) {
    Arena *arena = arena_create();
    Compiler *compiler = NEW(arena, Compiler);
    Job *job = &compiler->job;
    *job = (Job){
        .arena = arena, .diag = NEW(arena, Diag), .out = text_create(arena), .is_in_library = true};
    bool ok = job_configure(job, copy_flags(arena, flags),
                            command_compile.flags & ~(unsigned)FLAGS_OUTPUT);
    if (ok && (job->options.program || job->options.help))
        diag_error(job->diag, "expected a flag, found '%s'",
                   job->options.help ? "--help" : job->options.program);
    compiler->is_configured = diag_ok(job->diag);
    if (!job->registry) job->registry = registry_create(arena, job->diag);
    job->options.program = "the program";
    return compiler;
}

void compiler_destroy(Compiler *compiler) {
    if (compiler) arena_destroy(compiler->job.arena);
}

const char *compiler_error(const Compiler *compiler) {
    return diag_ok(compiler->job.diag) ? NULL : compiler->job.diag->text;
}

/* Bad flags cannot be got over. */
void compiler_clear_error(Compiler *compiler) {
    if (compiler->is_configured) *compiler->job.diag = (Diag){0};
}

Registry *compiler_registry(const Compiler *compiler) { return compiler->job.registry; }

Program *compiler_load(Compiler *compiler, const char *path) {
    if (compiler_error(compiler)) return NULL;
    Job job = compiler->job;
    job.options.program = path;
    job.options.step = (StepOptions){0}; /* these wait for `compiler_compile` */
    return load_source(&job);
}

Program *compiler_new_program(Compiler *compiler) {
    Program *program = program_create(compiler->job.arena);
    program_use_ops(program, registry_ops(compiler->job.registry));
    return program;
}

Builder *compiler_builder(Compiler *compiler, Program *program) {
    return builder_create(program, compiler->job.diag);
}

/* The caller may have built or edited it. */
static bool is_sound(const Compiler *compiler, Program *program) {
    if (compiler_error(compiler)) return false;
    if (!program) return diag_error(compiler->job.diag, "expected a program, found NULL");
    return program_verify(program, compiler->job.diag);
}

/* Each call is a job of its own, as each command is, with its own dumps and report. */
static bool begin_job(const Compiler *compiler, Program *program, Job *job) {
    *job = compiler->job;
    if (!is_sound(compiler, program) || !watch_begin(job)) return false;
    job->writes_reproducer = false; /* it would read the program's file again */
    return begin_report(job);
}

bool compiler_run_passes(Compiler *compiler, Program *program, const char *passes) {
    Job job;
    if (!begin_job(compiler, program, &job)) return false;
    job.options.passes = passes;
    Passes parsed;
    return parse_passes(&job, "", "", &parsed) && run_passes(&job, parsed, program) &&
           save_report(&job);
}

bool compiler_compile(Compiler *compiler, Program *program, const char *path) {
    Job job;
    Passes passes;
    if (!begin_job(compiler, program, &job) ||
        !parse_passes(&job, "default", pipeline_for_codegen, &passes))
        return false;
    job.options.output = strcmp(path, "-") == 0 ? "./-" : path;
    if (!apply_training_flags(&job, program)) return false;
    bind_external_params(&job, program);
    return compile_to_output(&job, passes, program) && save_report(&job);
}

const char *compiler_print(Compiler *compiler, Program *program) {
    if (!is_sound(compiler, program)) return NULL;
    Text text = text_create(compiler->job.arena);
    pgir_print(&text, program);
    return text.data;
}

bool compiler_save(Compiler *compiler, Program *program, const char *path) {
    Diag *diag = compiler->job.diag;
    Arena *arena = arena_create();
    Staging *staging = staging_create(arena);
    bool ok = is_sound(compiler, program) && pgir_stage(staging, path, program, diag) &&
              staging_commit(staging, diag);
    arena_destroy(arena);
    return ok;
}
