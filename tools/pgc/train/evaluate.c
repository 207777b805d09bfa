/* The loss and the accuracy on held-out data. */
#include <math.h>

#include "tools/pgc/train/session.h"

/* Sums over rows. */
enum { LOSS, WEIGHT, RIGHT, COUNTED, TALLIES };

typedef struct Classes {
    int64_t count, stride; /* among the scores */
} Classes;

/* For integer labels in the shape of the scores, but for one axis that they lack or have as 1. Else
 * there are none. */
static Classes find_classes(const Tensor *labels, const Tensor *scores) {
    if (!scores->data || !dtype_is_integer(labels->dtype)) return (Classes){0};
    Classes classes = {0, 1};
    int missing = scores->shape.count - labels->shape.count, axis = 1;
    if (missing != 0 && missing != 1) return (Classes){0};
    while (axis < labels->shape.count && labels->shape.at[axis] == scores->shape.at[axis]) axis++;
    if (axis >= scores->shape.count || scores->shape.at[axis] < 2) return (Classes){0};
    classes.count = scores->shape.at[axis];
    for (axis++; axis < scores->shape.count; axis++) {
        if (labels->shape.at[axis - missing] != scores->shape.at[axis]) return (Classes){0};
        classes.stride *= scores->shape.at[axis];
    }
    return tensor_count(labels) * classes.count == tensor_count(scores) ? classes : (Classes){0};
}

static int64_t best_class(const Tensor *scores, Classes classes, int64_t label) {
    int64_t step = classes.stride, best = 0;
    int64_t first = (label / step * step * classes.count) + (label % step);
    for (int64_t i = 1; i < classes.count; i++)
        if (tensor_get_float(scores, first + (i * step)) >
            tensor_get_float(scores, first + (best * step)))
            best = i;
    return best;
}

/* A label that is no class is one that the loss ignores. Returns the number of terms in the loss's
 * mean, which takes in the ignored ones only if they are negative. */
static double count_right(const Tensor *labels, const Tensor *scores, Classes classes,
                          double *tally) {
    double terms = 0;
    for (int64_t i = 0, count = tensor_count(labels); i < count; i++) {
        int64_t label = tensor_get_int(labels, i);
        terms += label < classes.count;
        tally[COUNTED] += label >= 0 && label < classes.count;
        tally[RIGHT] += label == best_class(scores, classes, i);
    }
    return terms;
}

static bool tally_own_rows(const Session *s, double *tally) {
    for (int64_t i = 0; i < batches_in_epoch(s->held_out_batches); i++) {
        const Tensor *inputs = batch_at(s->held_out_batches, i);
        Tensor outputs[2];
        double loss = 0, weight = (double)own_rows(s->held_out_batches, i);
        if (!session_call(s, "evaluate", inputs, outputs, &loss))
            return diag_context(s->job->diag, "evaluating");
        const Tensor *labels = s->held_out.label >= 0 ? &inputs[s->held_out.label] : NULL;
        Classes classes = labels ? find_classes(labels, &outputs[1]) : (Classes){0};
        if (classes.count) weight = count_right(labels, &outputs[1], classes, tally);
        if (weight > 0) tally[LOSS] += loss * weight;
        tally[WEIGHT] += weight;
    }
    return true;
}

bool session_evaluate(Session *s) {
    double tally[TALLIES] = {0};
    if (!ranks_all(&s->ranks, tally_own_rows(s, tally)) || !ranks_sum(&s->ranks, tally, TALLIES))
        return false;
    Score score = {s->step, tally[LOSS] / fmax(tally[WEIGHT], 1),
                   tally[COUNTED] > 0 ? tally[RIGHT] / tally[COUNTED] : NAN};
    VEC_PUSH(s->job->arena, &s->scores, score);
    const char *accuracy =
        tally[COUNTED] > 0 ? arena_printf(s->job->arena, "  accuracy %.2f%%", 100 * score.accuracy)
                           : "";
    progress_print(&s->progress, "held out, after step %lld:  loss %.6g%s", (long long)s->step,
                   score.loss, accuracy);
    return true;
}
