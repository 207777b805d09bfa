/* Seeded random programs, for comparing one way of running them with another.
 *
 * Floats hold only whole numbers, small enough that every sum is exact in any order. So two runs
 * must agree on every element, and no tolerance can hide a fault. */
#ifndef PGC_TESTS_CODEGEN_RANDOM_PROGRAM_H
#define PGC_TESTS_CODEGEN_RANDOM_PROGRAM_H

#include "ir/ir.h"

Program *random_program(Arena *arena, unsigned seed);
/* One that also gives the gradient of each float input. Those are whole numbers too. */
Program *random_program_with_gradients(Arena *arena, unsigned seed);
/* One for finite differences: all its floats are f64, and they are not whole. */
Program *random_program_in_f64(Arena *arena, unsigned seed);

/* Inputs for the program. In run 0 its open sizes are at their largest; in later runs they may be
 * too small for its requirements. */
Tensor *random_inputs(Arena *arena, const Program *program, unsigned seed, unsigned run);

#endif
