/* pgc opt: IR in, IR out. */
#include <string.h>

#include "ir/formats/text/text.h"
#include "tools/pgc/steps.h"
#include "tools/pgc/views.h"

/* A .pgir may be rewritten in place, but nothing else is replaced by its own text. */
static bool check_output(Job *job, const char *path) {
    bool is_pgir = strcmp(path, path_with_extension(job->arena, path, ".pgir")) == 0;
    return is_pgir || check_not_a_source(job, path);
}

static bool opt(Job *job) {
    Passes passes;
    if (!parse_passes(job, "", "", &passes)) return false;
    Program *program = load_source(job);
    if (!program || !run_passes(job, passes, program)) return false;
    if (job->options.view) return emit_view(job, program);

    const char *path = job->options.output;
    if (!path || strcmp(path, "-") == 0) {
        pgir_print(&job->out, program);
        return true;
    }
    Staging *staging = staging_create(job->arena);
    return check_output(job, path) && pgir_stage(staging, path, program, job->diag) &&
           staging_commit(staging, job->diag);
}

const Command command_opt = {
    .name = "opt",
    .synopsis = "PROGRAM [--passes 'a,b{key=value}'] [-o out.pgir]",
    .summary = "Runs the given passes, if any, and writes the program as text",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_STEP | FLAGS_PASSES | FLAGS_WATCH | FLAGS_CROSS |
             FLAGS_OUTPUT | FLAGS_OPT,
    .run = opt,
};
