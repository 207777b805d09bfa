/* What a launch hands to its kernel, in words: the addresses of its buffers or, for an op of
 * CLASS_C_KERNEL, a KernelCall. */
#ifndef PGC_CODEGEN_C_CALL_H
#define PGC_CODEGEN_C_CALL_H

#include "codegen/loops/loop.h"

#define WORDS(type) ((int)(sizeof(type) / sizeof(int64_t)))
#define FIELD(type, field) ((int)(offsetof(type, field) / sizeof(int64_t)))

/* The operands, then the results. */
int launch_buffer_count(const Op *op);
const Value *launch_buffer(const Op *op, int index);
int launch_words(const Op *op);
/* The word that holds that buffer's address. */
int launch_buffer_word(const Op *op, int index);

/* Fills in all of `call` but those addresses. */
void emit_c_call(LoopFunction *f, const Op *op, Inst *call);

#endif
