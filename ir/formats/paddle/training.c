#include "ir/formats/paddle/training.h"

#include <string.h>

#include "ir/formats/paddle/parallel.h"

/* Where PIR has the learning rate among its operands; -1 if the op is no optimizer's. */
static int place_of_rate(const SourceOp *op) {
    static const struct {
        const char *type;
        int place;
    } optimizers[] = {{"sgd_", 1}, {"momentum_", 3}, {"adam_", 2}, {"adamw_", 2}};
    for (int i = 0; i < COUNT_OF(optimizers); i++)
        if (strcmp(op->type, optimizers[i].type) == 0) return optimizers[i].place;
    return slot_named(op->inputs, "Param", -1).count &&
                   slot_named(op->inputs, "LearningRate", -1).count
               ? 0
               : -1;
}

static bool mark_trainable(const Source *source) {
    bool found = false;
    for (int i = 0; i < source->ops.count; i++) {
        const SourceOp *op = &source->ops.items[i];
        if (place_of_rate(op) < 0) continue;
        Variables params = slot_named(op->inputs, "Param", 0);
        for (int k = 0; k < params.count; k++) params.items[k]->is_trainable = true;
        found = true;
    }
    return found;
}

/* The last op that writes each variable, by its id. */
static const SourceOp **find_writers(const Source *source) {
    const SourceOp **writers = NEW_ARRAY(source->arena, const SourceOp *, source->variables.count);
    for (int i = 0; i < source->ops.count; i++) {
        Variables written = source_writes(source->arena, &source->ops.items[i]);
        for (int k = 0; k < written.count; k++)
            writers[written.items[k]->id] = &source->ops.items[i];
    }
    return writers;
}

static void mark_state(const Source *source, const SourceOp *const *writers) {
    for (int i = 0; i < source->ops.count; i++) {
        Variables read = source_reads(source->arena, &source->ops.items[i]);
        for (int k = 0; k < read.count; k++)
            read.items[k]->is_mutable = read.items[k]->is_weight && writers[read.items[k]->id];
    }
}

/* A parameter with a rate of its own gets a multiple of the program's. */
static Variable *unscaled(Variable *rate, const SourceOp *const *writers) {
    const SourceOp *writer = writers[rate->id];
    if (rate->is_weight || !writer || strcmp(writer->type, "scale") != 0) return rate;
    Variables scaled = slot_named(writer->inputs, "X", 0);
    return scaled.count ? scaled.items[0] : rate;
}

/* The one rate that the program leaves to its caller; NULL if there are none, or several. */
static Variable *given_rate(const Source *source, const SourceOp *const *writers) {
    Variable *found = NULL;
    for (int i = 0; i < source->ops.count; i++) {
        const SourceOp *op = &source->ops.items[i];
        if (place_of_rate(op) < 0) continue;
        Variables rates = slot_named(op->inputs, "LearningRate", place_of_rate(op));
        for (int k = 0; k < rates.count; k++) {
            Variable *rate = unscaled(rates.items[k], writers);
            if (!rate->is_weight || writers[rate->id]) continue;
            if (found && found != rate) return NULL;
            found = rate;
        }
    }
    const Variable *namesake = map_get(source->by_name, LEARNING_RATE);
    return namesake && namesake->is_weight && namesake != found ? NULL : found;
}

/* A program that was saved without being exported fetches nothing, but marks its loss. */
static void fetch_loss(Source *source) {
    for (int i = 0; i < source->ops.count && source->outputs.count == 0; i++) {
        const SourceOp *op = &source->ops.items[i];
        Variables results = slot_variables(source->arena, op->outputs);
        if (source_integer(op, "op_role", 0) == ROLE_LOSS && results.count == 1)
            source_add_port(source, &source->outputs, results.items[0]->name, results.items[0], 0);
    }
}

static void mark_started(const Source *source, const Source *startup) {
    const SourceOp **writers = find_writers(startup);
    for (int i = 0; i < startup->variables.count; i++) {
        const Variable *variable = startup->variables.items[i];
        Variable *weight = map_get(source->by_name, variable->name);
        if (writers[i] && weight) weight->is_started = weight->is_weight;
    }
}

/* The first op that computes a gradient or makes an update; NULL if there is none. */
static const SourceOp *end_of_forward(const Source *source) {
    for (int i = 0; i < source->ops.count; i++) {
        const SourceOp *op = &source->ops.items[i];
        if (strstr(op->type, "_grad") || place_of_rate(op) >= 0) return op;
    }
    return NULL;
}

/* Whether all that is fetched comes from the forward pass, and is too large to be a loss. */
static bool only_predicts(const Source *source, const LoadOptions *options) {
    const SourceOp *end = end_of_forward(source), **writers = find_writers(source);
    for (int i = 0; end && i < options->fetches.count; i++) {
        const Variable *fetched = map_get(source->by_name, options->fetches.items[i]);
        if (!fetched || fetched->is_weight || !writers[fetched->id] ||
            writers[fetched->id] >= end ||
            ints_equal(fetched->shape, ints_repeat(fetched->shape.count, 1)))
            return false;
    }
    return end != NULL;
}

bool plan_training(Source *source, const Source *startup, const LoadOptions *options, Diag *diag) {
    if (!startup && options->fetches.count && only_predicts(source, options)) return true;
    source->updates = mark_trainable(source);
    source->trains = pair_gradients(source) || source->updates;
    if (!source->trains)
        return !startup || diag_error(diag, "--startup is for a training program, but this one "
                                            "has no gradient or optimizer ops");
    unfuse_buffers(source);
    plan_marks(source);
    const SourceOp **writers = find_writers(source);
    mark_state(source, writers);
    source->learning_rate = given_rate(source, writers);
    if (source->learning_rate) source->learning_rate->is_mutable = true;
    if (startup) mark_started(source, startup);
    fetch_loss(source);
    return true;
}
