/* The program as text, before or after passes. */
#include <stdio.h>
#include <string.h>

#include "ir/formats/text/text.h"
#include "ir/support/diff.h"
#include "tools/pgc/watch/watch.h"

enum { CONTEXT_LINES = 3 };

typedef VEC(const Pass *) PassSet;

typedef struct Printer {
    const WatchOptions *options;
    PassSet before, after;
    Text old, new; /* for --print-changed; each is written over, pass after pass */
} Printer;

static bool contains(PassSet set, const Pass *pass) {
    for (int i = 0; i < set.count; i++)
        if (set.items[i] == pass) return true;
    return false;
}

static void print_banner(const char *when, const PassRun *run, const char *remark) {
    print_line("// *** IR Dump %s %s (%d)%s ***", when, run->text, run->position, remark);
}

static const char *render(Text *text, const Program *program) {
    text->length = 0;
    pgir_print(text, program);
    return text->data;
}

static void print_program(Printer *p, const char *when, const PassRun *run) {
    print_banner(when, run, "");
    (void)fputs(render(&p->new, run->program), stderr);
}

static void print_difference(const Printer *p, const PassRun *run) {
    Arena *arena = arena_create();
    Text out = text_create(arena);
    text_printf(&out, "--- before %s\n+++ after %s\n", run->pass->name, run->pass->name);
    diff_print(&out, diff_lines(arena, p->old.data, p->new.data, DIFF_IGNORE_NUMBERING),
               CONTEXT_LINES);
    print_banner("After", run, "");
    (void)fputs(out.data, stderr);
    arena_destroy(arena);
}

static void before_pass(void *self, const PassRun *run) {
    Printer *p = self;
    if (p->options->changed) render(&p->old, run->program);
    if (p->options->changed && run->position == 1)
        (void)fprintf(stderr, "// *** IR Dump At Start ***\n%s", p->old.data);
    if (contains(p->before, run->pass)) print_program(p, "Before", run);
}

static void after_pass(void *self, const PassRun *run) {
    Printer *p = self;
    int changed = p->options->changed;
    bool differs = changed && strcmp(p->old.data, render(&p->new, run->program)) != 0;
    if (differs && changed == CHANGED_DIFF) print_difference(p, run);
    if (p->options->after_all || contains(p->after, run->pass) ||
        (differs && changed == CHANGED_WHOLE))
        print_program(p, "After", run);
    else if (changed && !differs)
        print_banner("After", run, " omitted because no change");
}

static bool find_passes(Job *job, const char *flag, Names lists, PassSet *set) {
    for (int i = 0; i < lists.count; i++) {
        for (const char *at = lists.items[i];; at++) {
            size_t length = strcspn(at, ",");
            const Pass *pass =
                registry_find_pass(job->registry, arena_strndup(job->arena, at, length), job->diag);
            if (!pass) return diag_context(job->diag, "%s", flag);
            VEC_PUSH(job->arena, set, pass);
            at += length;
            if (!*at) break;
        }
    }
    return true;
}

bool watch_ir(Job *job) {
    const WatchOptions *options = &job->options.watch;
    if (!options->before.count && !options->after.count && !options->after_all && !options->changed)
        return true;
    Printer *p = NEW(job->arena, Printer);
    *p = (Printer){options, .old = text_create(job->arena), .new = text_create(job->arena)};
    instruments_observe(&job->instruments, (Observer){p, before_pass, after_pass});
    return find_passes(job, "--print-before", options->before, &p->before) &&
           find_passes(job, "--print-after", options->after, &p->after);
}
