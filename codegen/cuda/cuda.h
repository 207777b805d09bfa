/* The GPU back end: from the loop IR, through LLVM's NVPTX target, to PTX. */
#ifndef PGC_CODEGEN_CUDA_CUDA_H
#define PGC_CODEGEN_CUDA_CUDA_H

#include "codegen/host.h"

/* One module as text, which a 0 follows: LLVM's IR for EMIT_LLVM, and else PTX. */
MUST_USE bool compile_for_cuda(Arena *arena, const LoopFunctions *kernels, const Target *target,
                               Emit emit, Bytes *text, Diag *diag);

#endif
