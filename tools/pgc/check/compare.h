/* Telling a wrong tensor from one that was rounded differently. */
#ifndef PGC_TOOLS_PGC_CHECK_COMPARE_H
#define PGC_TOOLS_PGC_CHECK_COMPARE_H

#include "ir/ir.h"

typedef struct Comparison {
    double error;           /* the largest of any element */
    const char *difference; /* NULL if that is within the tolerance */
} Comparison;

/* A float's error is relative to its expected size plus the tensor's root mean square. Types,
 * integers, infinities and the places of NaNs must be the same. */
Comparison compare_tensors(Arena *arena, const Tensor *found, const Tensor *expected,
                           double tolerance);

/* For the narrowest type of float that the program computes in. */
double default_tolerance(const Program *program);

#endif
