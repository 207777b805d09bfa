#include "ir/formats/paddle/node.h"

#include <string.h>

static bool has_output(const SourceOp *op, const char *name) {
    for (int i = 0; i < op->outputs.count; i++) {
        const Slot *slot = &op->outputs.items[i];
        if (!slot->name || (strcmp(slot->name, name) == 0 && slot->variables.count)) return true;
    }
    return false;
}

Value *node_results_in(Node *n, const char *slots, Values results) {
    VEC(Value *) present = {0};
    for (int i = 0; i < results.count; i++) {
        size_t length = strcspn(slots, " ");
        if (has_output(paddle_node(n)->source, arena_strndup(n->arena, slots, length)))
            VEC_PUSH(n->arena, &present, results.at[i]);
        slots += length + (slots[length] == ' ');
    }
    return node_results(n, (Values){present.items, present.count});
}

const Variable *node_declared(const Node *n) {
    return paddle_node(n)->outputs.count && paddle_node(n)->outputs.items[0]->element
               ? paddle_node(n)->outputs.items[0]
               : NULL;
}

bool arg_channels_last(Node *n) {
    enum { FIRST_WITH_CHANNELS_LAST = 6 };
    return arg_choice(n, "data_format", "NCHW|NCDHW|NCW|NCL|NC|AnyLayout|NHWC|NDHWC|NWC|NLC") >=
           FIRST_WITH_CHANNELS_LAST;
}
