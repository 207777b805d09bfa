#ifndef PGC_PASSES_PLUGIN_INTERNAL_H
#define PGC_PASSES_PLUGIN_INTERNAL_H

#include "passes/registry.h"

typedef struct Placed {
    const char *passes;
    Placement placement;
    const char *anchor;
} Placed;

struct Registry {
    Arena *arena;
    Diag *diag;
    OpSet *ops;
    VEC(const Pass *) passes;
    VEC(Placed) placed;
    VEC(Bytes) plugin_files;
};

#endif
