/* Dropping values, and computing them again where they are next needed. */
#ifndef PGC_PASSES_MEMORY_EVICTION_H
#define PGC_PASSES_MEMORY_EVICTION_H

#include "passes/pass.h"

typedef struct Eviction {
    int64_t limit; /* of the live bytes */
    int most_repeats;
    /* Drop only what stays unused for long, and takes just one pass over a value that is kept. */
    bool only_cheap;
} Eviction;

/* Repeats kernels of the function's body to keep within the limit, as far as that is possible, and
 * returns how many. It reads the ties, and leaves no memory plan. */
int evict_values(PassContext *context, Function *function, Eviction rules);

#endif
