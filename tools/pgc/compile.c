/* pgc compile: a library and its header, or a look at the code. It never reuses a cached result. */
#include <string.h>

#include "ir/support/folder.h"
#include "tools/pgc/cache.h"
#include "tools/pgc/steps.h"
#include "tools/pgc/views.h"

static bool has_bound_params(const Program *program) {
    for (int i = 0; i < program_param_count(program); i++)
        if (param_kind(program_param(program, i)) == PARAM_BOUND) return true;
    return false;
}

static bool compile_to_stdout(Job *job, Passes passes, Program *program) {
    Arena *arena = arena_create();
    const char *folder = folder_create_scratch(arena, NULL, job->diag);
    const char *path = folder ? arena_printf(arena, "%s/text", folder) : NULL;
    Bytes text;
    bool ok = path && compile_program(job, passes, program, path, NULL) &&
              file_map(arena, path, &text, job->diag);
    if (ok) text_append(&job->out, (const char *)text.data, text.size);
    arena_destroy(arena);
    return ok;
}

static bool is_binary(const Options *options) {
    return options->emit == EMIT_SO || options->emit == EMIT_OBJ;
}

static bool goes_to_stdout(const Options *options) {
    return !options->output || strcmp(options->output, "-") == 0;
}

bool compile_to_output(Job *job, Passes passes, Program *program) {
    const Options *options = &job->options;
    const char *path = options->output;
    if (options->view) return run_passes(job, passes, program) && emit_view(job, program);
    if (goes_to_stdout(options)) return compile_to_stdout(job, passes, program);

    if (!check_not_a_source(job, path)) return false;
    if (is_binary(options) && has_bound_params(program) &&
        !check_not_a_source(job, path_with_extension(job->arena, path, ".safetensors")))
        return false;
    Cache cache = is_binary(options) && !options->no_cache ? cache_open(job) : (Cache){0};
    return compile_program(job, passes, program, path, cache.runtime);
}

static bool compile(Job *job) {
    const Options *options = &job->options;
    if (is_binary(options) && goes_to_stdout(options))
        return check_usage(job, diag_error(job->diag, "expected -o and a file, as in -o model.%s",
                                           options->emit == EMIT_SO ? "so" : "o"));
    Passes passes;
    if (!parse_passes(job, "default", pipeline_for_codegen, &passes)) return false;
    Program *program = load_source(job);
    return program && compile_to_output(job, passes, program);
}

const Command command_compile = {
    .name = "compile",
    .synopsis = "PROGRAM -o model.so",
    .summary = "Makes a standalone library, and its header model.h",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_STEP | FLAGS_PASSES | FLAGS_WATCH | FLAGS_CROSS |
             FLAGS_CODEGEN | FLAGS_OUTPUT | FLAGS_EMIT,
    .run = compile,
};
