/* Seeded weights for a program that came without any. */
#ifndef PGC_IR_FORMATS_RANDOM_PARAMS_H
#define PGC_IR_FORMATS_RANDOM_PARAMS_H

#include "ir/ir.h"

/* A reader adds each absent weight as a bound or mutable param whose data is NULL, and calls this
 * once the program is built. A bound one becomes a constant. Each gets data that depends on `seed`
 * and its name, scaled by how the program uses it, so that activations keep a size near 1. False if
 * one is too large. */
MUST_USE bool fill_random_params(Program *program, uint64_t seed, Diag *diag);

#endif
