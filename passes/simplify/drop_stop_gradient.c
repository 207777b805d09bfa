/* Once no more gradients will be taken, `stop_gradient` only stands in the way of fusion. */
#include "passes/pass.h"

static Value *drop(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    return op_operand(op, 0);
}

const Pass pass_drop_stop_gradient = {
    .name = "drop_stop_gradient",
    .help = "Removes each stop_gradient; no gradient may be taken after it",
    .rules = (const Rule[]){{"drop", "stop_gradient", drop}, {0}},
};
