#include "passes/pass.h"

/* Terminates: a composite decomposes only into ops simpler than itself. */
static bool decompose(PassContext *context, Builder *b, Op *op, Value **results) {
    (void)context;
    if (op_class(op) != CLASS_COMPOSITE) return false;
    op_def(op)->decompose(b, op, results);
    return true;
}

const Pass pass_prim_decompose = {
    .name = "prim_decompose",
    .help = "Replaces composite ops by primitives",
    .rules = (const Rule[]){{"decompose", .rewrite_all = decompose}, {0}},
};
