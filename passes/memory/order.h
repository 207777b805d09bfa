/* An order of the kernels that keeps few bytes alive. */
#ifndef PGC_PASSES_MEMORY_ORDER_H
#define PGC_PASSES_MEMORY_ORDER_H

#include "passes/pass.h"

/* Reorders the function's body, unless that would not help, and leaves it without a memory plan.
 * The pass must have SKIP_VARS_OPTION, since orders are compared with their values tied. */
void order_for_memory(PassContext *context, Function *function);
/* False, with a remark, if some op is not yet in a kernel. */
bool expect_kernels(PassContext *context, const Function *function);

#endif
