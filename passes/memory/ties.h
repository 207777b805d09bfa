/* Choosing what is written over what; ir/core/in_place.h says when it may be. */
#ifndef PGC_PASSES_MEMORY_TIES_H
#define PGC_PASSES_MEMORY_TIES_H

#include "passes/pass.h"

/* An option of every pass that calls `tie_values`. */
#define SKIP_VARS_OPTION \
    {"mem_opt_skip_vars", OPTION_STRING, "", "values and params that keep memory of their own"}

/* Updates state in place, and ties results to the operands that die with them. The function must
 * have no memory plan. A trial neither counts as a rewrite nor makes remarks. */
void tie_values(PassContext *context, Function *function, bool is_trial);

#endif
