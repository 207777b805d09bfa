/* The general fusion policy: which ops are computed where they are used, and which are stored. */
#ifndef PGC_PASSES_FUSION_GROUPING_H
#define PGC_PASSES_FUSION_GROUPING_H

#include "passes/pass.h"

/* Which ops may share a kernel. */
typedef enum Scope {
    SCOPE_OP,     /* only those that compute nothing join another: views and sources */
    SCOPE_SOURCE, /* those of one origin */
    SCOPE_ALL,
} Scope;

bool in_scope(Scope scope, const Op *a, const Op *b);

/* By op id: true for an op that is computed inside the kernel of each of its users. */
const bool *choose_inlined_ops(PassContext *context, const Function *function, Scope scope);

#endif
