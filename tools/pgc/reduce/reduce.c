/* pgc reduce: shrinks a program for as long as a test succeeds on it. */
#include <stdio.h>
#include <string.h>

#include "ir/formats/text/text.h"
#include "ir/formats/text/weights.h"
#include "ir/support/folder.h"
#include "tools/pgc/check/evaluate.h"
#include "tools/pgc/reduce/reductions.h"
#include "tools/pgc/reduce/shell.h"

enum { SHOWN_LOG_BYTES = 2000 };

static const double default_timeout = 60;

typedef struct Reducer {
    Job *job;
    const char *output;
    const char *best, *candidate, *log; /* scratch files */
    const char *command;
    Passes tidying;
    Map *tried; /* the text of each candidate */
    Bulk bulk;  /* of the best */
    int tests;
    bool must_run;    /* the interpreter could run the original */
    bool has_weights; /* there is a weights file of ours beside the output */
} Reducer;

static bool save(const Reducer *r, const Program *program, const char *path) {
    Staging *staging = staging_create(program_arena(program));
    return pgir_stage(staging, path, program, r->job->diag) &&
           staging_commit(staging, r->job->diag);
}

static bool keep(Reducer *r, const Program *program) {
    if (!save(r, program, r->best) || !save(r, program, r->output)) return false;
    Arena *arena = program_arena(program);
    bool has_weights = large_params(arena, program).count > 0;
    if (r->has_weights && !has_weights) (void)remove(weights_path(arena, r->output));
    r->has_weights = has_weights;
    r->bulk = program_bulk(program);
    return true;
}

static Outcome run_test(Reducer *r) {
    double seconds = r->job->options.timeout;
    r->tests++;
    return shell_run(r->command, r->log, seconds > 0 ? seconds : default_timeout, r->job->diag);
}

/* Whether the candidate can be read and run as `pgc check` would. A test such as `! pgc check`
 * also succeeds on one that cannot, and would lead away from the fault. */
static bool candidate_runs(const Reducer *r) {
    Job job = scratch_job(r->job);
    job.options.program = r->candidate;
    job.options.load = (LoadOptions){.ops = job.options.load.ops};
    job.options.constants = (NamedFiles){0};
    Program *program = load_source(&job);
    const Tensor *inputs = program ? check_inputs_for(&job, program) : NULL;
    bool runs = inputs && interpret_program(&job, program, inputs).at;
    arena_destroy(job.arena);
    return runs;
}

static bool is_new(const Reducer *r, const Program *program) {
    Text text = text_create(program_arena(program));
    pgir_print(&text, program);
    void **slot = map_slot(r->tried, text.data, text.length);
    bool was_tried = *slot != NULL;
    *slot = r->tried;
    return !was_tried;
}

static bool is_better(Reducer *r, Program *program) {
    return bulk_is_less(program_bulk(program), r->bulk) && is_new(r, program) &&
           save(r, program, r->candidate) && run_test(r) == OUTCOME_SUCCEEDED &&
           (!r->must_run || candidate_runs(r));
}

/* Tries the reduction on its places [first, end) in the best program. `*count` is how many places
 * there were. */
static bool attempt(Reducer *r, const Reduction *reduction, int first, int end, int *count) {
    Job job = scratch_job(r->job);
    Program *program =
        load_program(job.arena, r->best, &(LoadOptions){.ops = job.options.load.ops}, r->job->diag);
    Edit edit = program ? edit_create(program) : (Edit){0};
    Selection selection = {&edit, first, end};
    if (program) reduction->select(&selection, program);
    *count = selection.count;
    bool gained = first < end && first < *count && edit_apply(&edit, program) &&
                  run_passes(&job, r->tidying, program) && is_better(r, program) &&
                  keep(r, program);
    arena_destroy(job.arena);
    if (gained) note("test %d: %s; ops left: %d", r->tests, reduction->name, r->bulk.ops);
    return gained;
}

static int count_places(Reducer *r, const Reduction *reduction) {
    int count = 0;
    attempt(r, reduction, 0, 0, &count);
    return count;
}

/* Tries runs of half the places, then of a quarter, and so on down to single ones. */
static bool reduce_by(Reducer *r, const Reduction *reduction) {
    bool gained = false;
    int count = count_places(r, reduction);
    int length = reduction->runs == RUNS_SINGLE ? 2 : count;
    while (count) {
        length = ((length < count ? length : count) + 1) / 2;
        for (int first = 0; first < count && diag_ok(r->job->diag);) {
            if (reduction->runs == RUNS_LAST && length < count) first = count - length;
            if (attempt(r, reduction, first, first + length, &count)) {
                gained = true;
                count = count_places(r, reduction);
                if (reduction->runs == RUNS_LAST) first = 0;
            } else {
                first += length;
            }
        }
        if (length == 1) break;
    }
    return gained;
}

static bool test_original(Reducer *r, const Program *program) {
    Job *job = r->job;
    Outcome outcome = save(r, program, r->candidate) ? run_test(r) : OUTCOME_ERROR;
    if (outcome == OUTCOME_SUCCEEDED || outcome == OUTCOME_ERROR) return diag_ok(job->diag);
    diag_error(job->diag, "%s: the test must succeed on the original, but it %s",
               job->options.program, outcome == OUTCOME_FAILED ? "failed" : "ran past --timeout");
    Bytes log = {0};
    if (!file_map(job->arena, r->log, &log, job->diag) || !log.size) return false;
    size_t shown = log.size < SHOWN_LOG_BYTES ? log.size : SHOWN_LOG_BYTES;
    char *rest = arena_strndup(job->arena, (const char *)log.data + log.size - shown, shown);
    while (rest && *rest) diag_error(job->diag, "the test said: %s", strsep(&rest, "\n"));
    return false;
}

static bool begin(Reducer *r) {
    Job *job = r->job;
    const char *folder = folder_create_scratch(job->arena, NULL, job->diag);
    if (!folder || !parse_passes(job, "", "dce", &r->tidying)) return false;
    r->best = path_join(job->arena, folder, "best.pgir");
    r->candidate = path_join(job->arena, folder, "candidate.pgir");
    r->log = path_join(job->arena, folder, "log");
    r->command = shell_command(job->arena, job->options.test, r->candidate);
    const Program *original = load_source(job);
    if (!original || !test_original(r, original) || !keep(r, original)) return false;
    note("the test succeeds on the original; ops: %d", r->bulk.ops);
    r->must_run = candidate_runs(r);
    if (!r->must_run)
        note("the interpreter cannot run it on seeded inputs; if the test only sees that, give "
             "--shape or --const");
    return true;
}

static bool reduce(Job *job) {
    const Options *options = &job->options;
    if (!options->test)
        return check_usage(job, diag_error(job->diag, "expected --test COMMAND, found none"));
    Reducer r = {job, options->output ? options->output : "reduced.pgir",
                 .tried = map_create(job->arena)};
    if (!check_not_a_source(job, r.output) || !begin(&r)) return false;
    int original_ops = r.bulk.ops;
    for (bool gained = true; gained && diag_ok(job->diag);) {
        gained = false;
        for (int i = 0; reduction_at(i) && diag_ok(job->diag); i++)
            gained |= reduce_by(&r, reduction_at(i));
    }
    if (!diag_ok(job->diag))
        return diag_error(job->diag, "the best program so far is in %s", r.output);
    text_printable(&job->out, r.output);
    text_printf(&job->out, ": after %d tests, from %d ops down to %d\n", r.tests, original_ops,
                r.bulk.ops);
    return true;
}

const Command command_reduce = {
    .name = "reduce",
    .synopsis = "PROGRAM --test COMMAND [-o reduced.pgir]",
    .summary = "Shrinks the program for as long as a shell command succeeds on it",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_OUTPUT | FLAGS_REDUCE,
    .run = reduce,
};
