/* Gradients against finite differences. What is differentiated is a weighted sum of the elements of
 * a program's float outputs; the weights are small whole numbers. */
#ifndef PGC_TESTS_IR_AUTODIFF_DIFFERENCES_H
#define PGC_TESTS_IR_AUTODIFF_DIFFERENCES_H

#include "tests/ir/harness.h"

/* Appends an output for each float input: its gradient. */
void append_gradients(Program *program, bool ignore_custom_rules);

typedef struct Probing {
    /* For each input. With one for each element, elements are moved one at a time. */
    int probes;
    /* The tolerance is relative to the larger of 1 and the sum of the sizes of the changes. */
    double step, tolerance;
} Probing;

/* `differentiated` is `program` after `append_gradients`. This decomposes both. Float inputs are
 * f64. Returns how many of the probes changed an output. */
int compare_with_differences(const char *what, Program *program, Program *differentiated,
                             const Tensor *inputs, Probing probing);

#endif
