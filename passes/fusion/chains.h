/* Values that are a little cheap arithmetic away from one that is in memory anyway. */
#ifndef PGC_PASSES_FUSION_CHAINS_H
#define PGC_PASSES_FUSION_CHAINS_H

#include "passes/fusion/grouping.h"

/* Computing one of this length costs less than a load. */
enum { SHORT_CHAIN = 4 };

typedef struct Chain {
    const Value *root; /* all that it reads, apart from small operands */
    int length;        /* in ops, itself included; 0 if it is no chain */
} Chain;

/* Fills `chains`, which is by op id, for the block's ops. */
void find_chains(Chain *chains, const Block *block, Scope scope);

#endif
