/* Cutting a function in two, where its gradients begin. */
#ifndef PGC_PASSES_AUTODIFF_SPLIT_H
#define PGC_PASSES_AUTODIFF_SPLIT_H

#include "passes/autodiff/signature.h"
#include "passes/autodiff/variables.h"

/* The outputs of `forward` whose names start like this are saved values. runtime/backward.c knows
 * that, and how the two functions fit together. */
#define SAVED_PREFIX "@saved"

typedef struct Cut {
    Function *forward;
    Op *last_forward;  /* NULL if no op is forward's */
    ValueList seeds;   /* its last inputs, which move to backward */
    Outputs gradients; /* of the ops after `last_forward` */
} Cut;

/* Moves the ops after `last_forward` into a new function `backward`, which returns the gradients.
 * It takes the seeds, and then what it needs of forward's inputs and outputs, under their names.
 * Whatever else it needs is added to forward's outputs. */
void split_off_backward(PassContext *context, const Cut *cut);

#endif
