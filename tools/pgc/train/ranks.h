/* The processes that share one run of `pgc train`. Without --data-parallel there is just this one.
 * Every rank calls these functions, in the same order. */
#ifndef PGC_TOOLS_PGC_TRAIN_RANKS_H
#define PGC_TOOLS_PGC_TRAIN_RANKS_H

#include "runtime/model.h"
#include "tools/pgc/command.h"

typedef struct Ranks {
    Job *job;
    int rank, size;
    pgc_group *host, *on_gpu; /* each may be NULL */
    bool is_broken;           /* they cannot talk any more */
} Ranks;

/* It also gives the job this rank's share of the machine's threads and GPUs. */
MUST_USE bool ranks_open(Job *job, Ranks *ranks);
/* The group for a model's collectives; NULL on an error. */
pgc_group *ranks_group(Ranks *ranks, bool for_gpu);
/* Has just one rank report an error, before any can end and make the launcher kill the rest. */
void ranks_close(Ranks *ranks, bool has_failed);

/* Replaces each number by its sum over the ranks. */
MUST_USE bool ranks_sum(Ranks *ranks, double *numbers, int count);
/* Whether `holds` is true on every rank. */
MUST_USE bool ranks_all(Ranks *ranks, bool holds);
/* Whether all have the same text. If not, the error names `what` they differ in. */
MUST_USE bool ranks_match(Ranks *ranks, const char *what, const char *text);

#endif
