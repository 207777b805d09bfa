/* The loss and the accuracy on held-out data. */
#include <math.h>

#include "tools/pgc/train/session.h"

typedef struct Tally {
    int64_t right, counted;
} Tally;

/* True for integer labels [d...] or [d..., 1], with scores [d..., classes]. */
static bool are_classes_of(const Tensor *labels, const Tensor *scores) {
    int last = scores->shape.count - 1;
    if (!scores->data || last < 1 || scores->shape.at[last] < 2 || !dtype_is_integer(labels->dtype))
        return false;
    for (int axis = 0; axis < last; axis++)
        if (axis >= labels->shape.count || labels->shape.at[axis] != scores->shape.at[axis])
            return false;
    return tensor_count(labels) * scores->shape.at[last] == tensor_count(scores);
}

static int64_t best_class(const Tensor *scores, int64_t first, int64_t classes) {
    int64_t best = 0;
    for (int64_t i = 1; i < classes; i++)
        if (tensor_get_float(scores, first + i) > tensor_get_float(scores, first + best)) best = i;
    return best;
}

/* A label that is no class is one that the loss ignores. */
static void count_right(const Tensor *labels, const Tensor *scores, Tally *tally) {
    if (!are_classes_of(labels, scores)) return;
    int64_t classes = scores->shape.at[scores->shape.count - 1];
    for (int64_t i = 0, count = tensor_count(labels); i < count; i++) {
        int64_t label = tensor_get_int(labels, i);
        tally->counted += label >= 0 && label < classes;
        tally->right += label == best_class(scores, i * classes, classes);
    }
}

bool session_evaluate(Session *s) {
    Score score = {s->step};
    Tally tally = {0};
    for (int64_t i = 0; i < batches_in_epoch(s->held_out_batches); i++) {
        const Tensor *inputs = batch_at(s->held_out_batches, i);
        Tensor outputs[2];
        double loss = 0;
        if (!session_call(s, "evaluate", inputs, outputs, &loss))
            return diag_context(s->job->diag, "evaluating");
        score.loss += loss * (double)batch_rows(s->held_out_batches, i) / (double)s->held_out.rows;
        if (s->held_out.label >= 0) count_right(&inputs[s->held_out.label], &outputs[1], &tally);
    }
    score.accuracy = tally.counted ? (double)tally.right / (double)tally.counted : NAN;
    VEC_PUSH(s->job->arena, &s->scores, score);
    const char *accuracy =
        tally.counted ? arena_printf(s->job->arena, "  accuracy %.2f%%", 100 * score.accuracy) : "";
    progress_print(&s->progress, "held out, after step %lld:  loss %.6g%s", (long long)s->step,
                   score.loss, accuracy);
    return true;
}
