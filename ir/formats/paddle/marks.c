/* Where the backward pass starts, and where each weight's gradient is whole but not yet clipped or
 * regularised. What is in doubt stays unmarked, and `data_parallel` then refuses the program. */
#include "ir/formats/paddle/parallel.h"
#include "ir/formats/paddle/training.h"
#include "ir/ops/collectives.h"

static void set_mark(Variable *variable, const SourceOp *op, const char *name) {
    variable->marked_after = op;
    variable->mark = name;
}

/* ---- The seed ---- */

/* The place of the op that fills the first gradient op's seed, or -1. Some ops have a plain op as
 * their gradient, and those may stand between the two. */
static int find_seed(const Source *source, Variable **seed) {
    static const char *const fills[] = {"fill_constant", "fill_any_like", "full", "full_like"};
    static const char *const links[] = {"scale", "assign", "cast"};
    int at = 0;
    while (at < source->ops.count && !source->ops.items[at].pairing) at++;
    if (at == source->ops.count || !source->ops.items[at].pairing->seeds.count) return -1;
    *seed = source->ops.items[at].pairing->seeds.items[0].gradient;
    while (--at >= 0) {
        const SourceOp *op = &source->ops.items[at];
        if (!variables_hold(source_writes(source->arena, op), *seed)) continue;
        if (source_op_among(op, fills, COUNT_OF(fills))) return at;
        Variables read = slot_named(op->inputs, "X", 0);
        if (!source_op_among(op, links, COUNT_OF(links)) || read.count != 1) return -1;
        *seed = read.items[0];
    }
    return -1;
}

static int count_among(Variables variables, const bool *set) {
    int count = 0;
    for (int i = 0; i < variables.count; i++) count += set[variables.items[i]->id];
    return count;
}

/* By variable: whether it follows from the seed. NULL if there is more than one backward pass. */
static const bool *follow_seed(const Source *source, int start, const Variable *seed) {
    bool *follows = NEW_ARRAY(source->arena, bool, source->variables.count);
    follows[seed->id] = true;
    for (int i = start + 1; i < source->ops.count; i++) {
        const SourceOp *op = &source->ops.items[i];
        bool reads = count_among(source_reads(source->arena, op), follows) > 0;
        if (op->pairing && (!reads || op->pairing->forward > start)) return NULL;
        Variables written = source_writes(source->arena, op);
        for (int k = 0; reads && k < written.count; k++)
            follows[written.items[k]->id] |= !written.items[k]->is_weight;
    }
    return follows;
}

/* ---- The gradients ---- */

/* A legacy program says which ops are the backward pass, and names each gradient. */
static void mark_by_role(const Source *source, const SourceOp *op) {
    int64_t role = source_integer(op, "op_role", 0);
    if ((role & (ROLE_BACKWARD | ROLE_OPTIMIZE)) != ROLE_BACKWARD) return;
    Variables written = source_writes(source->arena, op);
    for (int i = 0; i < written.count; i++) {
        const Variable *weight = owner_by_name(source, written.items[i]);
        if (weight && weight->is_trainable) set_mark(written.items[i], op, weight->name);
    }
}

/* A sum of parts takes over their marks. One that adds a decay does not follow from the seed. */
static void mark_by_flow(const Source *source, const SourceOp *op, const bool *follows) {
    static const char *const sums[] = {"sum", "add_n", "grad_add", "add"};
    for (int i = 0; op->pairing && i < op->pairing->wants.count; i++) {
        Variable *part = op->pairing->wants.items[i].gradient;
        if (part->gradient_of->is_trainable) set_mark(part, op, part->gradient_of->name);
    }
    Variables parts = source_reads(source->arena, op), whole = source_writes(source->arena, op);
    if (!source_op_among(op, sums, COUNT_OF(sums)) || whole.count != 1 ||
        count_among(parts, follows) != parts.count)
        return;
    const char *name = NULL;
    for (int i = 0; i < parts.count; i++) {
        if (!parts.items[i]->mark) continue;
        name = parts.items[i]->mark;
        set_mark(parts.items[i], NULL, NULL);
    }
    if (name) set_mark(whole.items[0], op, name);
}

void plan_marks(Source *source) {
    Variable *seed = NULL;
    int start = source->updates && !exchanges_gradients(source) ? find_seed(source, &seed) : -1;
    const bool *follows = start < 0 ? NULL : follow_seed(source, start, seed);
    if (!follows) return;
    const SourceOp *fill = &source->ops.items[start];
    bool has_roles = source->format == FORMAT_LEGACY && source_integer(fill, "op_role", 0) != 0;
    for (int i = start + 1; i < source->ops.count; i++) {
        if (has_roles)
            mark_by_role(source, &source->ops.items[i]);
        else
            mark_by_flow(source, &source->ops.items[i], follows);
    }
    set_mark(seed, fill, seed->name);
}

void mark_results(Import *im, const SourceOp *op) {
    if (!im->source->updates) return;
    Variables written = source_writes(im->arena, op);
    for (int i = 0; i < written.count; i++) {
        const Variable *variable = written.items[i];
        Value **value = &im->bindings[variable->id].value;
        if (variable->marked_after == op && *value && !value_is_poison(*value))
            *value = ir_gradient_of(im->b, *value, variable->mark);
    }
}
