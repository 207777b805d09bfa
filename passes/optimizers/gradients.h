/* The gradients of a group of updates, in one buffer. */
#ifndef PGC_PASSES_OPTIMIZERS_GRADIENTS_H
#define PGC_PASSES_OPTIMIZERS_GRADIENTS_H

#include "passes/optimizers/updates.h"

/* A vector in which they lie as their params do when those are coalesced, with zeros between. */
Value *coalesce_gradients(PassContext *context, const Group *group);

#endif
