#include "passes/pass.h"

/* Terminates: a composite decomposes only into ops simpler than itself. */
static Value *decompose(PassContext *context, Builder *b, Op *op) {
    (void)context;
    Value *result = NULL;
    if (op_class(op) == CLASS_COMPOSITE) op_def(op)->decompose(b, op, &result);
    return result;
}

const Pass pass_prim_decompose = {
    .name = "prim_decompose",
    .help = "Replaces composite ops by primitives",
    .rules = (const Rule[]){{"decompose", NULL, decompose}, {0}},
};
