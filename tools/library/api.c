#include "tools/library/api.h"

#include "ir/formats/text/text.h"
#include "tools/pgc/cache.h"
#include "tools/pgc/steps.h"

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
    *job = (Job){.arena = arena, .diag = NEW(arena, Diag), .out = text_create(arena)};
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

bool compiler_run_passes(Compiler *compiler, Program *program, const char *passes) {
    Job *job = &compiler->job;
    if (!is_sound(compiler, program)) return false;
    const char *usual = job->options.passes;
    job->options.passes = passes;
    Passes parsed;
    bool ok = parse_passes(job, "", "", &parsed) && run_passes(job, parsed, program);
    job->options.passes = usual;
    return ok;
}

bool compiler_compile(Compiler *compiler, Program *program, const char *path) {
    Job *job = &compiler->job;
    Passes passes;
    if (!is_sound(compiler, program) ||
        !parse_passes(job, "default", pipeline_for_codegen, &passes))
        return false;
    bind_external_params(job, program);
    Cache cache = job->options.no_cache ? (Cache){0} : cache_open(job->arena);
    return compile_program(job, passes, program, path, cache.runtime);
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
