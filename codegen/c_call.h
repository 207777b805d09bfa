/* What a launch hands to its kernel, in words: the addresses of its buffers or, for an op that
 * runs as C, a KernelCall. */
#ifndef PGC_CODEGEN_C_CALL_H
#define PGC_CODEGEN_C_CALL_H

#include "codegen/loops/loop.h"

#define WORDS(type) ((int)(sizeof(type) / sizeof(int64_t)))
#define FIELD(type, field) ((int)(offsetof(type, field) / sizeof(int64_t)))

/* Whether it is of CLASS_C_KERNEL, and the target has no stage for it. */
bool op_runs_as_c(const Op *op, const Target *target);
/* The operands, then the results. */
int launch_buffer_count(const Op *op);
const Value *launch_buffer(const Op *op, int index);
int launch_words(const Op *op, const Target *target);
/* The word that holds that buffer's address. */
int launch_buffer_word(const Op *op, const Target *target, int index);

/* Fills in all of `call` but those addresses. */
void emit_c_call(LoopFunction *f, const Op *op, Inst *call);

#endif
