/* Saving a failure for replay. A run that succeeds pays nothing for this: after a failure the
 * program is read again, and the passes are run again with the verifier after each. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/formats/text/text.h"
#include "ir/formats/text/weights.h"
#include "tools/pgc/watch/watch.h"

/* The last pass to begin, and what it was given. */
typedef struct Suspect {
    Arena *arena;
    const Instruments *instruments;
    const char *pass;
    Text program;
    Safetensors weights;
    int64_t limit; /* what was left of the bisect limit; negative if there is none */
} Suspect;

static void before_pass(void *self, const PassRun *run) {
    Suspect *suspect = self;
    const Instruments *instruments = suspect->instruments;
    suspect->pass = arena_strdup(suspect->arena, run->text);
    suspect->program.length = 0;
    pgir_print(&suspect->program, run->program);
    suspect->weights = large_params(suspect->arena, run->program);
    bool is_limited = instruments->bisect && instruments->limit >= 0 && !run->required;
    suspect->limit = is_limited ? instruments->limit - instruments->rewrite_count : -1;
}

/* True if the failure came again. `job` is a copy, with instruments and errors of its own. */
static bool replay(Job *job, Passes passes, Suspect *suspect) {
    Instruments *instruments = &job->instruments;
    *instruments = (Instruments){job->arena, .verify_each = true, .bisect = instruments->bisect,
                                 .limit = instruments->limit};
    *suspect = (Suspect){job->arena, instruments, .program = text_create(job->arena)};
    instruments_observe(instruments, (Observer){suspect, before_pass});
    Program *program = load_source(job);
    return program && !apply_passes(job, passes, program) && suspect->pass;
}

/* As one word of a shell command. */
static void append_word(Text *out, const char *flag, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    text_printf(out, " %s%s", flag, quote);
    for (const char *at = word; *at; at++)
        text_printable(out, *at == '\'' ? "'\\''" : (const char[]){*at, '\0'});
    text_puts(out, quote);
}

static const char *replay_command(const Job *job, const Suspect *suspect, const char *path) {
    Text command = text_create(job->arena);
    text_puts(&command, "pgc opt");
    append_word(&command, "", path);
    for (int i = 0; i < job->options.plugins.count; i++)
        append_word(&command, "--load-pass-plugin=", job->options.plugins.items[i]);
    append_word(&command, "--passes=", suspect->pass);
    if (suspect->limit >= 0) text_printf(&command, " --opt-bisect-limit=%" PRId64, suspect->limit);
    text_printf(&command, " --verify-each %s", target_flags(job));
    return command.data;
}

static const char *choose_path(Job *job) {
    const char *path = job->options.watch.reproducer, *parent = getenv("TMPDIR");
    if (path) return check_not_a_source(job, path) ? path : NULL;
    char *folder =
        arena_printf(job->arena, "%s/pgc-reproducer-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(folder)) return path_join(job->arena, folder, "reproducer.pgir");
    diag_error(job->diag, "%s: cannot create a folder: %s", folder, strerror(errno));
    return NULL;
}

static bool save(Job *job, const Suspect *suspect, const char *path, const char *command) {
    const char *text = arena_printf(
        job->arena, "// The program before the pass that failed. To replay:\n// %s\n%s", command,
        suspect->program.data);
    const char *beside = weights_path(job->arena, path);
    Safetensors weights = suspect->weights;
    Staging *staging = staging_create(job->arena);
    if (weights.count &&
        !(check_not_a_source(job, beside) &&
          safetensors_stage(staging, beside, weights.items, weights.count, job->diag)))
        return false;
    return staging_write(staging, path, &(Bytes){(const unsigned char *)text, strlen(text)}, 1,
                         job->diag) &&
           staging_commit(staging, job->diag);
}

void write_reproducer(Job *job, Passes passes) {
    Job again = *job;
    again.diag = NEW(job->arena, Diag);
    Suspect suspect;
    if (!replay(&again, passes, &suspect)) return;
    /* These errors name the first pass to go wrong, which may be earlier than was noticed. */
    *job->diag = *again.diag;
    const char *path = choose_path(job);
    const char *command = path ? replay_command(job, &suspect, path) : NULL;
    if (path && save(job, &suspect, path, command))
        diag_error(job->diag, "a reproducer was written; replay it with: %s", command);
    else
        diag_error(job->diag, "no reproducer could be written");
}
