/* Kernels that only add to the end of what a loop carries, as tapes and tensor arrays do. Launched,
 * such a kernel would copy all the earlier rounds in each round. */
#ifndef PGC_CODEGEN_APPEND_H
#define PGC_CODEGEN_APPEND_H

#include "ir/core/graph.h"

/* Two of the kernel's operands: the loop's argument, which nothing else reads, and what follows it
 * in the next round. */
typedef struct Append {
    const Value *carried, *entry;
} Append;

/* All NULL for any other op, and for NULL. */
Append op_as_append(const Op *op);

#endif
