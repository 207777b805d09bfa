/* The remarks of the passes whose names match a regular expression. */
#include <regex.h>

#include "ir/support/suggest.h"
#include "tools/pgc/watch/watch.h"

enum { LONGEST_REGEX_ERROR = 200 };

typedef struct Filter {
    regex_t passes;
    bool missed;
} Filter;

static bool matches(const Filter *filter, const Pass *pass) {
    return regexec(&filter->passes, pass->name, 0, NULL, 0) == 0;
}

/* The op by its name, and by its origin or else its result's name. */
static const char *subject(Arena *arena, const Op *op) {
    if (!op) return "";
    const char *origin = origin_string(arena, op_origin(op));
    if (*origin) return arena_printf(arena, "%s from %s: ", op_name(op), origin);
    const char *name = op_result_count(op) ? value_name(op_result(op, 0)) : NULL;
    return arena_printf(arena, "%s%s%s: ", op_name(op), name ? " %" : "", name ? name : "");
}

static void print_remark(void *self, const Remark *remark) {
    const Filter *filter = self;
    if (remark->missed != filter->missed || !matches(filter, remark->pass)) return;
    Arena *arena = arena_create();
    print_line("%s: %s: %s%s", remark->missed ? "missed" : "remark", remark->pass->name,
               subject(arena, remark->op), remark->message);
    arena_destroy(arena);
}

static void release_regex(void *regex, size_t unused) {
    (void)unused;
    regfree(regex);
}

static bool add_filter(Job *job, const char *flag, const char *pattern, bool missed) {
    if (!pattern) return true;
    Filter *filter = NEW(job->arena, Filter);
    filter->missed = missed;
    int error = regcomp(&filter->passes, pattern, REG_EXTENDED | REG_NOSUB);
    if (error) {
        char reason[LONGEST_REGEX_ERROR];
        regerror(error, &filter->passes, reason, sizeof reason);
        return diag_error(job->diag, "%s: expected a regular expression, found '%s': %s", flag,
                          pattern, reason);
    }
    arena_defer(job->arena, release_regex, &filter->passes, 0);
    instruments_observe(&job->instruments, (Observer){filter, .remark = print_remark});

    Suggestion nearest = suggestion_for(pattern);
    for (int i = 0; registry_pass(job->registry, i); i++) {
        if (matches(filter, registry_pass(job->registry, i))) return true;
        suggestion_consider(&nearest, registry_pass(job->registry, i)->name);
    }
    return diag_error(job->diag, "%s: '%s' matches no pass%s", flag, pattern,
                      suggestion_text(job->arena, &nearest));
}

bool watch_remarks(Job *job) {
    return add_filter(job, "--pass-remarks", job->options.watch.remarks, false) &&
           add_filter(job, "--pass-remarks-missed", job->options.watch.missed, true);
}
