/* The CPU back end: from the loop IR, through LLVM, to objects or text. */
#ifndef PGC_CODEGEN_CPU_CPU_H
#define PGC_CODEGEN_CPU_CPU_H

#include "codegen/host.h"

/* Adds to `code->parts`. */
MUST_USE bool compile_for_cpu(Arena *arena, const LoopFunctions *functions, const Target *target,
                              Emit emit, MachineCode *code, Diag *diag);

#endif
