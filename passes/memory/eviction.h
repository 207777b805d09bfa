/* Dropping values, and computing them again where they are next needed. */
#ifndef PGC_PASSES_MEMORY_EVICTION_H
#define PGC_PASSES_MEMORY_EVICTION_H

#include "passes/pass.h"

/* Repeats kernels of the function's body, at most `most`, to keep the live bytes within `limit` as
 * far as that is possible, and returns how many. It reads the ties, and leaves no memory plan. */
int evict_values(PassContext *context, Function *function, int64_t limit, int most);

#endif
