/* Which values may differ from rank to rank. The ranks hold the same params, and the same inputs of
 * rank 0; all other inputs, and the open sizes, are each rank's own. */
#ifndef PGC_PASSES_PARALLEL_LOCALITY_H
#define PGC_PASSES_PARALLEL_LOCALITY_H

#include "passes/pass.h"

/* By value id, for the values of the function's body as it stands. */
const bool *find_local_values(Arena *arena, const Function *function);

#endif
