#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "codegen/codegen.h"
#include "ir/support/memory.h"
#include "ir/support/suggest.h"
#include "tools/pgc/training.h"
#include "tools/pgc/views.h"
#include "tools/pgc/watch/watch.h"

enum { STATUS_OK, STATUS_FAILED, STATUS_BAD_USAGE };

static const char about_programs[] =
    "PROGRAM is a Paddle .pdmodel or __model__, a Paddle 3 .json, an .onnx model, a folder or\n"
    "path prefix of these, or pgc's text form .pgir. `run`, `train` and `bench` also take a\n"
    "compiled .so.\n";

static void print_overview(Text *out) {
    text_puts(out, "usage: pgc COMMAND PROGRAM [FLAGS]\n\n"
                   "Compiles static-graph programs to fast, standalone libraries.\n\n");
    for (int i = 0; commands[i]; i++)
        text_printf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    text_printf(out, "\n%s`pgc COMMAND --help` lists a command's flags.\n", about_programs);
}

static void print_help(Text *out, const Command *command) {
    text_printf(out, "usage: pgc %s %s\n\n%s\n\n", command->name, command->synopsis,
                command->summary);
    options_print_help(out, command->flags);
    if (command == &command_opt) {
        text_puts(out, "\n");
        registry_describe(out, NULL);
    }
    text_printf(out, "\n%sWith one input, NAME= may be left out.\n", about_programs);
}

static const Command *find_command(Job *job, const char *name) {
    Suggestion nearest = suggestion_for(name);
    for (int i = 0; commands[i]; i++) {
        if (strcmp(name, commands[i]->name) == 0) return commands[i];
        suggestion_consider(&nearest, commands[i]->name);
    }
    check_usage(job, diag_error(job->diag, "unknown command '%s'%s", name,
                                suggestion_text(job->arena, &nearest)));
    return NULL;
}

static bool print_pipeline(Job *job, const Command *command) {
    bool compiles = (command->flags & FLAGS_CODEGEN) && !job->options.interpret;
    Passes passes;
    const Pipeline *training = training_passes(job, NULL);
    if (!training || !parse_passes(job, compiles ? "default" : "", "", &passes)) return false;
    Text rest = text_create(job->arena);
    pipeline_print(&rest, passes.chosen);
    pipeline_print(&job->out, training);
    text_printf(&job->out, "%s%s\n", job->out.length && rest.length ? "," : "", rest.data);
    return true;
}

static bool run_on_program(Job *job, const Command *command) {
    if ((command->flags & FLAGS_WATCH) && !check_usage(job, watch_begin(job))) return false;
    return begin_report(job) && command->run(job) && save_report(job);
}

static bool run_command(Job *job, const Command *command, char *const *arguments) {
    const Options *options = &job->options;
    if (!job_configure(job, arguments, command->flags)) return false;
    if (options->help)
        print_help(&job->out, command);
    else if (options->print_passes)
        registry_describe(&job->out, job->registry);
    else if (options->watch.pipeline)
        return print_pipeline(job, command);
    else if (options->program)
        return run_on_program(job, command);
    else
        return check_usage(job, diag_error(job->diag, "expected a PROGRAM, found none"));
    return true;
}

/* `arguments` follow the program's own name. `*command` is set once it is known. */
static bool dispatch(Job *job, char *const *arguments, const Command **command) {
    const char *word = arguments[0];
    if (!word) return check_usage(job, diag_error(job->diag, "expected a command, found none"));
    if (strcmp(word, "--version") == 0) {
        text_puts(&job->out, "pgc " PGC_VERSION "\n");
        return true;
    }
    bool wants_help = !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
    if (wants_help && !arguments[1]) {
        print_overview(&job->out);
        return true;
    }
    job->options.help = wants_help;
    *command = find_command(job, arguments[wants_help]);
    return *command && run_command(job, *command, arguments + 1);
}

static bool print_output(const Job *job) {
    if (fwrite(job->out.data, 1, job->out.length, stdout) == job->out.length && fflush(stdout) == 0)
        return true;
    return diag_error(job->diag, "cannot write to standard output: %s", strerror(errno));
}

static void leave_for_want_of_memory(void) {
    (void)fputs("pgc: error: out of memory\n", stderr);
    _exit(STATUS_FAILED);
}

int main(int argc, char **argv) {
    when_out_of_memory = leave_for_want_of_memory;
    Arena *arena = arena_create();
    Job job = {.arena = arena, .diag = NEW(arena, Diag), .out = text_create(arena)};
    job.instruments.arena = arena;
    const Command *command = NULL;
    bool ok = dispatch(&job, argv + (argc > 0), &command) && print_output(&job);
    print_lines("error", job.diag);
    if (job.is_bad_usage)
        note("see `pgc %s%s--help`", command ? command->name : "", command ? " " : "");
    arena_destroy(arena);
    if (ok) return STATUS_OK;
    return job.is_bad_usage ? STATUS_BAD_USAGE : STATUS_FAILED;
}
