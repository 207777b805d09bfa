/* What a command is, and what it works with. */
#ifndef PGC_TOOLS_PGC_COMMAND_H
#define PGC_TOOLS_PGC_COMMAND_H

#include "passes/instruments.h"
#include "passes/registry.h"
#include "tools/pgc/options.h"

typedef struct Report Report;
typedef struct Statistics Statistics;
typedef struct Dumps Dumps;

/* One run of one command. */
typedef struct Job {
    Arena *arena;
    Options options;
    Target target;
    VEC(Target) fallbacks;   /* the rest of a --cpu list, from the most demanding to the least */
    Instruments instruments; /* `run_passes` runs under these */
    Report *report;          /* NULL unless one is asked for */
    Registry *registry;
    Statistics *statistics; /* likewise */
    Dumps *dumps;           /* likewise */
    bool writes_reproducer;
    bool executes;      /* the command runs the program */
    bool is_in_library; /* it prints nothing that it was not asked to */
    Diag *diag;
    Text out;          /* printed when the command has succeeded */
    bool is_bad_usage; /* the error is in the command line, not in a file */
} Job;

typedef struct Command {
    const char *name;
    const char *synopsis;
    const char *summary;
    unsigned flags; /* FlagGroups */
    bool (*run)(Job *job);
} Command;

extern const Command command_compile, command_run, command_bench, command_opt, command_inspect,
    command_check, command_reduce, command_train;
/* The list ends in NULL. */
extern const Command *const commands[];

/* Returns `ok`; a failure counts as bad usage. */
static inline bool check_usage(Job *job, bool ok) {
    job->is_bad_usage |= !ok;
    return ok;
}

/* Reads the flags of `groups`, finds the target and loads the plugins. `arguments` end in NULL. */
MUST_USE bool job_configure(Job *job, char *const *arguments, unsigned groups);

/* Each line of `diag` on standard error, after "pgc: KIND: ". */
void print_lines(const char *kind, const Diag *diag);
/* A line on standard error, about something that is not an error. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
