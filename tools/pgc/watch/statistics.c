/* Each pass's time and counters, printed when all have run. */
#include <inttypes.h>
#include <string.h>

#include "tools/pgc/watch/watch.h"

typedef struct Timing {
    const char *pass;
    double seconds;
    int64_t rewrites;
    int ops; /* after the pass */
} Timing;

/* A counter, summed over the runs of its pass. */
typedef struct Total {
    const char *pass;
    Counter counter;
} Total;

struct Statistics {
    Arena *arena;
    const WatchOptions *options;
    VEC(Timing) timings;
    VEC(Total) totals;
};

/* A kernel counts as one. */
static int count_ops(const Program *program) {
    int count = 0;
    for (int i = 0; i < program_function_count(program); i++)
        FOR_EACH_NESTED_OP (op, program_function(program, i)) count += !op_is(op, "return");
    return count;
}

static void add_to_total(Statistics *s, const char *pass, Counter counter) {
    for (int i = 0; i < s->totals.count; i++) {
        Total *total = &s->totals.items[i];
        if (total->pass != pass || strcmp(total->counter.name, counter.name) != 0) continue;
        total->counter.value += counter.value;
        return;
    }
    counter.name = arena_strdup(s->arena, counter.name);
    if (counter.value) VEC_PUSH(s->arena, &s->totals, (Total){pass, counter});
}

static void after_pass(void *self, const PassRun *run) {
    Statistics *s = self;
    VEC_PUSH(s->arena, &s->timings,
             (Timing){run->pass->name, run->seconds, run->rewrites, count_ops(run->program)});
    for (int i = 0; i < run->counters.count; i++)
        add_to_total(s, run->pass->name, run->counters.items[i]);
}

Statistics *watch_statistics(Job *job) {
    const WatchOptions *options = &job->options.watch;
    if (!options->time && !options->stats) return NULL;
    Statistics *s = NEW(job->arena, Statistics);
    *s = (Statistics){job->arena, options};
    instruments_observe(&job->instruments, (Observer){s, .after_pass = after_pass});
    return s;
}

static void print_timings(const Statistics *s) {
    double total = 0;
    for (int i = 0; i < s->timings.count; i++) total += s->timings.items[i].seconds;
    print_line("=== Pass execution timing report ===");
    print_line("%10s %7s %9s %9s  %s", "ms", "share", "rewrites", "ops left", "pass");
    for (int i = 0; i < s->timings.count; i++) {
        Timing t = s->timings.items[i];
        print_line("%10.3f %6.1f%% %9" PRId64 " %9d  %s", t.seconds * 1e3,
                   total > 0 ? 100 * t.seconds / total : 0, t.rewrites, t.ops, t.pass);
    }
    print_line("%10.3f %27s  total", total * 1e3, "");
}

static void print_totals(const Statistics *s) {
    print_line("=== Statistics collected ===");
    for (int i = 0; i < s->totals.count; i++) {
        Total t = s->totals.items[i];
        print_line("%10" PRId64 " %-18s - %s", t.counter.value, t.pass, t.counter.name);
    }
}

void statistics_print(Statistics *statistics) {
    if (statistics->options->stats) print_totals(statistics);
    if (statistics->options->time) print_timings(statistics);
    statistics->timings.count = statistics->totals.count = 0;
}
