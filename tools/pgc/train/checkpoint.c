/* Saving, resuming, and bringing all ranks to one step. Where training stands in the data is a note
 * in the checkpoint, and no part of the state: a skipped step moves on in the data, yet changes no
 * state. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/pgc/train/session.h"

static const char step_key[] = "step=";

/* All that decides which rows a step gets. */
static const char *describe_order(const Session *s) {
    const Order *order = &s->order;
    Text text = text_create(s->job->arena);
    text_printf(&text, " rows=%lld batch=%lld", (long long)s->data.rows, (long long)order->batch);
    if (order->shuffles) text_printf(&text, " seed=%llu", (unsigned long long)order->seed);
    if (order->drops_last) text_puts(&text, " drop-last");
    return text.data;
}

bool session_save(Session *s) {
    if (s->ranks.rank) return true;
    const char *position =
        arena_printf(s->job->arena, "%s%lld%s", step_key, (long long)s->step, describe_order(s));
    return s->learner->save(s->learner, s->options->save, position);
}

static bool take_position(Session *s, const char *position) {
    const char *path = s->options->resume;
    char *order = NULL;
    errno = 0;
    if (strncmp(position, step_key, strlen(step_key)) == 0)
        s->step = strtoll(position + strlen(step_key), &order, 10);
    if (!order || errno || s->step < 0 || *order != ' ')
        return diag_error(s->job->diag, "%s: expected a position such as 'step=1 ...', found '%s'",
                          path, position);
    if (strcmp(order, describe_order(s)) != 0)
        note("%s was trained with%s; the batches now differ, with%s", path, order,
             describe_order(s));
    return true;
}

bool session_resume(Session *s) {
    const char *path = s->options->resume, *save = s->options->save, *position = NULL;
    if (s->ranks.rank) return true;
    /* So that one command serves for the first run and for every later one. */
    if (save && strcmp(save, path) == 0 && !is_file(path)) {
        note("%s does not exist yet, so training starts afresh", path);
        return true;
    }
    if (!s->learner->load(s->learner, path, &position)) return false;
    if (position) return take_position(s, position);
    note("%s was not saved by `pgc train`, so steps count from 0", path);
    return true;
}

bool session_join(Session *s) {
    const TrainOptions *o = s->options;
    const char *plan = arena_printf(
        s->job->arena, "steps=%lld%s lr=%.17g schedule=%d warmup=%d held-out=%lld eval-every=%d",
        (long long)s->last_step, describe_order(s), s->rate, o->schedule, o->warmup,
        s->held_out_batches ? (long long)s->held_out.rows : 0, o->eval_every);
    double step = (double)s->step;
    if (!ranks_match(&s->ranks, "data or flags", plan) || !ranks_sum(&s->ranks, &step, 1))
        return false;
    s->step = (int64_t)step;
    return s->learner->join(s->learner, &s->ranks);
}

static bool is_data_file(const Options *options, const char *path) {
    const NamedFiles *lists[] = {&options->inputs, &options->train.eval_inputs,
                                 &options->constants};
    for (int k = 0; k < COUNT_OF(lists); k++)
        for (int i = 0; i < lists[k]->count; i++)
            if (is_same_file(path, lists[k]->items[i].path)) return true;
    return is_same_file(path, options->train.label) ||
           is_same_file(path, options->train.eval_label);
}

bool check_can_save(Job *job) {
    const char *path = job->options.train.save;
    if (is_directory(path)) return diag_error(job->diag, "--save: %s is a folder", path);
    if (is_data_file(&job->options, path))
        return diag_error(job->diag, "--save: %s holds the data; choose another path", path);
    Arena *arena = arena_create();
    bool ok = check_not_a_source(job, path) && staging_add(staging_create(arena), path, job->diag);
    arena_destroy(arena);
    return ok;
}
