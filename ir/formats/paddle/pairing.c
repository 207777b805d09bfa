/* Finding the forward op of each gradient op. Neither format records it. */
#include <string.h>

#include "ir/formats/paddle/training.h"

#define GRAD "@GRAD"

const char *forward_type(Arena *arena, const char *type) {
    if (strcmp(type, "cross_entropy_grad2") == 0) return "cross_entropy2";
    size_t length = strlen(type), suffix = strlen("_grad");
    bool is_gradient = length > suffix && strcmp(type + length - suffix, "_grad") == 0;
    return is_gradient ? arena_strndup(arena, type, length - suffix) : NULL;
}

/* ---- Legacy programs: by the names of slots and variables ---- */

static int find_slot(Slots slots, const char *name, size_t length) {
    for (int i = 0; i < slots.count; i++)
        if (strlen(slots.items[i].name) == length && !strncmp(slots.items[i].name, name, length))
            return i;
    return -1;
}

/* A gradient op repeats some slots of its forward op. */
static bool repeats_faithfully(const Slot *slot, Slots forward) {
    int found = find_slot(forward, slot->name, strlen(slot->name));
    return found < 0 || slot->variables.count == 0 ||
           same_variables(slot->variables, forward.items[found].variables);
}

/* That of `v` is `v@GRAD`, with more after it if it is a part, and `grad/` before it on a second
 * pass. A seed that the user gave may have any name. */
static bool may_be_gradient_of(const Variable *gradient, const Variable *variable) {
    const char *name = gradient->name;
    size_t length = strlen(variable->name);
    while (strncmp(name, variable->name, length) != 0 ||
           strncmp(name + length, GRAD, strlen(GRAD)) != 0) {
        if (strncmp(name, "grad/", strlen("grad/")) != 0) return !strstr(name, GRAD);
        name += strlen("grad/");
    }
    return true;
}

const Variable *owner_by_name(const Source *source, const Variable *gradient) {
    const char *suffix = strstr(gradient->name, GRAD);
    if (!suffix || strcmp(suffix, GRAD) != 0) return NULL;
    return map_find(source->by_name, gradient->name, (size_t)(suffix - gradient->name));
}

/* It is at the gradient's own place, or later if the list of gradients has left some out. */
static int find_owner(const Variable *gradient, Variables variables, int place) {
    for (int i = place; i < variables.count; i++)
        if (may_be_gradient_of(gradient, variables.items[i])) return i;
    return -1;
}

/* Links the variables of a slot `S@GRAD` to those of the forward op's slot `S`. */
static bool link_slot(Arena *arena, const Slot *slot, Slots forward, Links *links) {
    int found = find_slot(forward, slot->name, strcspn(slot->name, "@"));
    if (forward.count == 1) found = 0; /* meshgrid's has another name */
    for (int i = 0; i < slot->variables.count; i++) {
        Variable *gradient = slot->variables.items[i];
        if (strcmp(gradient->name, "@EMPTY@") == 0) continue;
        int item = found < 0 ? -1 : find_owner(gradient, forward.items[found].variables, i);
        if (item < 0) return false;
        VEC_PUSH(arena, links, (Link){found, item, gradient});
    }
    return true;
}

static bool link_by_name(Arena *arena, const SourceOp *op, const SourceOp *forward, Pairing *pair) {
    for (int i = 0; i < op->inputs.count; i++) {
        const Slot *slot = &op->inputs.items[i];
        if (strstr(slot->name, GRAD) ? !link_slot(arena, slot, forward->outputs, &pair->seeds)
                                     : !repeats_faithfully(slot, forward->inputs) ||
                                           !repeats_faithfully(slot, forward->outputs))
            return false;
    }
    for (int i = 0; i < op->outputs.count; i++)
        if (!link_slot(arena, &op->outputs.items[i], forward->inputs, &pair->wants)) return false;
    return true;
}

/* ---- PIR: by values, attributes and types ---- */

/* One of the two may know a size that the other leaves open. */
static bool are_alike(Variables a, Variables b) {
    for (int i = 0; i < a.count && a.count == b.count; i++) {
        Ints x = a.items[i]->shape, y = b.items[i]->shape;
        if (!a.items[i]->element || !b.items[i]->element) continue;
        if (x.count != y.count) return false;
        for (int axis = 0; axis < x.count; axis++)
            if (x.at[axis] >= 0 && y.at[axis] >= 0 && x.at[axis] != y.at[axis]) return false;
    }
    return a.count == b.count;
}

static bool holds_floats(Variables variables) {
    const Element *element = variables.count ? variables.items[0]->element : NULL;
    return element && element->dtype != DTYPE_COUNT && dtype_is_float(element->dtype);
}

static bool share_attributes(const SourceOp *op, const SourceOp *forward) {
    for (int i = 0; i < op->attrs.count; i++) {
        const SourceAttr *own = &op->attrs.items[i], *other = source_attr(forward, own->name);
        if (!other || own->kind != other->kind || attr_is_harmless(own->name)) continue;
        if (own->kind == SOURCE_TEXT && strcmp(own->text, other->text) != 0) return false;
        Attr first = attr_tensor("", own->numbers), second = attr_tensor("", other->numbers);
        if (own->kind == SOURCE_NUMBERS && !attr_equal(&first, &second)) return false;
    }
    return true;
}

static int find_variables(Slots slots, int first, Variables variables) {
    for (int i = first; i < slots.count; i++)
        if (same_variables(slots.items[i].variables, variables)) return i;
    return -1;
}

static void link_all(Arena *arena, int slot, Variables gradients, Links *links) {
    for (int i = 0; i < gradients.count; i++)
        if (gradients.items[i]->element)
            VEC_PUSH(arena, links, (Link){slot, i, gradients.items[i]});
}

/* The operands are some of the forward op's, in order, some of its results, and the seeds. */
static bool link_seeds(Arena *arena, const SourceOp *op, const SourceOp *forward, Pairing *pair) {
    Slots results = forward->outputs;
    int operand = 0, result = strcmp(forward->type, "cross_entropy_with_softmax") == 0;
    for (int i = 0; i < op->inputs.count; i++) {
        Variables variables = op->inputs.items[i].variables;
        if (variables.count == 0) continue;
        int found = find_variables(forward->inputs, operand, variables);
        if (found >= 0) operand = found + 1;
        if (found >= 0 || find_variables(results, 0, variables) >= 0) continue;
        while (result < results.count && (!holds_floats(results.items[result].variables) ||
                                          !are_alike(variables, results.items[result].variables)))
            result++;
        if (result >= results.count || !holds_floats(variables)) return false;
        link_all(arena, result++, variables, &pair->seeds);
    }
    return true;
}

static bool may_get_gradient(const SourceOp *forward, int slot) {
    Variables variables = forward->inputs.items[slot].variables;
    bool is_statistic = strstr(forward->type, "batch_norm") && (slot == 1 || slot == 2);
    return !is_statistic && (variables.count == 0 || holds_floats(variables));
}

/* The results are the gradients of the forward op's floats, in order. */
static bool link_wants(Arena *arena, const SourceOp *op, const SourceOp *forward, Pairing *pair) {
    for (int i = 0, slot = 0; i < op->outputs.count; i++, slot++) {
        Variables gradients = op->outputs.items[i].variables;
        while (slot < forward->inputs.count && !may_get_gradient(forward, slot)) slot++;
        if (gradients.count == 1 && !gradients.items[0]->element) continue;
        if (slot >= forward->inputs.count ||
            !are_alike(gradients, forward->inputs.items[slot].variables))
            return false;
        link_all(arena, slot, gradients, &pair->wants);
    }
    return true;
}

/* Where the op that wrote a seed has been paired, it is known whose gradient that is. */
static bool seeds_belong(const SourceOp *forward, const Pairing *pair) {
    for (int i = 0; i < pair->seeds.count; i++) {
        const Link *seed = &pair->seeds.items[i];
        const Variable *owner = seed->gradient->gradient_of;
        if (owner && owner != forward->outputs.items[seed->slot].variables.items[seed->item])
            return false;
    }
    return true;
}

static bool link_by_value(Arena *arena, const SourceOp *op, const SourceOp *forward,
                          Pairing *pair) {
    return share_attributes(op, forward) && link_seeds(arena, op, forward, pair) &&
           link_wants(arena, op, forward, pair) && seeds_belong(forward, pair);
}

/* ---- The search ---- */

/* Ops that overwrite a variable can look alike. Their gradients come in the reverse order, so the
 * last of those that have been taken least often is the one. */
static Pairing find_forward(const Source *source, int position, const char *type, int *taken) {
    const SourceOp *op = &source->ops.items[position];
    Pairing best = {-1};
    for (int i = position - 1; i >= 0 && (best.forward < 0 || taken[best.forward] > 0); i--) {
        const SourceOp *forward = &source->ops.items[i];
        if (!source_op_is(forward, type) || (best.forward >= 0 && taken[i] >= taken[best.forward]))
            continue;
        Pairing pair = {i};
        if (source->format == FORMAT_PIR ? link_by_value(source->arena, op, forward, &pair)
                                         : link_by_name(source->arena, op, forward, &pair))
            best = pair;
    }
    if (best.forward >= 0) taken[best.forward]++;
    return best;
}

bool pair_gradients(Source *source) {
    int *taken = NEW_ARRAY(source->arena, int, source->ops.count);
    bool found = false;
    for (int i = 0; i < source->ops.count; i++) {
        SourceOp *op = &source->ops.items[i];
        const char *type = forward_type(source->arena, op->type);
        if (!type) continue;
        Pairing pair = find_forward(source, i, type, taken);
        op->pairing = arena_copy(source->arena, &pair, sizeof pair);
        for (int k = 0; k < pair.wants.count; k++) {
            SourceOp *forward = &source->ops.items[pair.forward];
            Link want = pair.wants.items[k];
            want.gradient->gradient_of =
                forward->inputs.items[want.slot].variables.items[want.item];
            VEC_PUSH(source->arena, &forward->wanted, want);
        }
        found = true;
    }
    return found;
}
