/* Choosing what is written straight into a concat; ir/core/coalesced.h says when it may be. */
#ifndef PGC_PASSES_MEMORY_HOLDING_H
#define PGC_PASSES_MEMORY_HOLDING_H

#include "passes/pass.h"

/* Has each concat that is marked `coalesce` hold the operands that it can. */
void hold_parts(PassContext *context, const Function *function);

#endif
