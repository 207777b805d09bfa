/* Memory that a kernel borrows while it runs, for what is too large for its stack. */
#ifndef PGC_RUNTIME_CPU_SCRATCH_H
#define PGC_RUNTIME_CPU_SCRATCH_H

#include "runtime/generated.h"

typedef struct Scratch Scratch;

/* A piece of SCRATCH_BYTES for each thread; what is never touched takes no memory. NULL if there is
 * no room. */
Scratch *pgc_scratch_create(int threads);
void pgc_scratch_destroy(Scratch *scratch);

/* The piece that this thread had last, if it is free, since that is in its cache. If a caller's
 * pool runs more kernels at once than there are pieces, this waits for one. */
void *pgc_scratch_take(Scratch *scratch);
void pgc_scratch_put_back(Scratch *scratch, const void *piece);

#endif
