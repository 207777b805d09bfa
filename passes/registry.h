/* The built-in passes. */
#ifndef PGC_PASSES_REGISTRY_H
#define PGC_PASSES_REGISTRY_H

#include "passes/pass.h"

/* The passes in a fixed order; NULL past the last. */
const Pass *pass_at(int index);

/* What `default` stands for. */
extern const char pipeline_default[];

#endif
