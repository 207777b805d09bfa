/* The built-in passes, and the default pipeline. */
#ifndef PGC_PASSES_BUILT_IN_H
#define PGC_PASSES_BUILT_IN_H

#include "passes/pass.h"

/* In a fixed order; NULL past the last. */
const Pass *built_in_pass(int index);

/* A stretch of the default pipeline, and the point after it at which plugins may add passes. */
typedef struct Stage {
    const char *passes, *point;
} Stage;

/* Ends in a zeroed row. */
extern const Stage default_stages[];

#endif
