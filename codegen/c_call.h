/* The host's side of an op that has a C kernel: it fills a KernelCall, and launches the kernel
 * with that in place of its buffers and the number of its check in place of the open sizes. */
#ifndef PGC_CODEGEN_C_CALL_H
#define PGC_CODEGEN_C_CALL_H

#include "codegen/loops/loop.h"

/* How many eight-byte words the call of `op` takes. */
int c_call_words(const Op *op);
/* Writes the call to `call`. `buffers` has the address of each operand, then of each result. */
void emit_c_call(LoopFunction *f, const Op *op, Inst *const *buffers, Inst *call);

#endif
