/* The general fusion policy: which ops are computed where they are used, and which are stored. */
#ifndef PGC_PASSES_FUSION_GROUPING_H
#define PGC_PASSES_FUSION_GROUPING_H

#include "passes/pass.h"

/* By op id: true for an op that is computed inside the kernel of each of its users. Without
 * `fuse`, those are only the ops that compute nothing: views and sources. */
const bool *choose_inlined_ops(PassContext *context, const Function *function, bool fuse);

#endif
