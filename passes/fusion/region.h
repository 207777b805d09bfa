/* What the named fusions share. Each is only a pattern: its ops become one region and the ops of
 * their gradients another. A region is a `run_program` whose ops all have one origin, so that
 * `fusion_group` treats them as a single source op and its gradient. */
#ifndef PGC_PASSES_FUSION_REGION_H
#define PGC_PASSES_FUSION_REGION_H

#include "passes/pass.h"

typedef VEC(Op *) Ops;

typedef struct Match {
    Arena *arena;
    Ops ops;              /* from the last to the first, each reading the next one's result */
    const char *obstacle; /* set if the pattern is there, but must be left */
} Match;

typedef struct Pattern {
    const char *name; /* the region's origin; it starts with `fused_` */
    /* Whether the pattern ends at `last`. */
    bool (*match)(Match *m, Op *last);
} Pattern;

void fuse_pattern(PassContext *context, Function *function, Pattern pattern);

#endif
