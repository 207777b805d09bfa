/* The second half of the general fusion policy: joining kernels that go over the same elements. */
#ifndef PGC_PASSES_FUSION_MERGING_H
#define PGC_PASSES_FUSION_MERGING_H

#include "passes/fusion/grouping.h"

/* Merges only kernels that were made after the op numbered `first_new`. */
void merge_kernels(PassContext *context, Function *function, Scope scope, int first_new);

#endif
