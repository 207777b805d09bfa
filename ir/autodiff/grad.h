/* Reverse-mode differentiation. Gradients are ordinary ops, so they can be differentiated again. */
#ifndef PGC_IR_AUTODIFF_GRAD_H
#define PGC_IR_AUTODIFF_GRAD_H

#include "ir/core/builder.h"

/* For each field, zero is the default. */
typedef struct GradOptions {
    /* One for each output, of its type; NULL, or an empty list, stands for ones. */
    Values grad_outputs;
    /* No gradient flows through these. */
    Values no_grad_set;
    /* An input on which no output depends gets NULL, instead of being an error. */
    bool allow_unused;
    /* Composites get the gradient of their decomposition, even those that have a rule. */
    bool ignore_custom_rules;
} GradOptions;

/* Builds the gradient of the outputs with respect to each input, where the builder stands. All the
 * values are floats of the builder's block, and one read of a param stands for all of them.
 * `options` may be NULL. After an error, every gradient is poison.
 *
 * Some forward ops are built a second time, for `cse` to merge. Of the ops that exist, only loops
 * change: they carry more, to record their rounds. */
Values ir_grad(Builder *b, Values outputs, Values inputs, const GradOptions *options);

#endif
