/* What the loop IR means on a GPU, where that differs from a CPU. Pointers are all generic; LLVM
 * finds the memory that each is in from the cast that made it. */
#ifndef PGC_CODEGEN_CUDA_LOWER_H
#define PGC_CODEGEN_CUDA_LOWER_H

#include "codegen/llvm/lower.h"

typedef enum AddressSpace { SPACE_GLOBAL = 1, SPACE_SHARED = 3 } AddressSpace;

#define LIBDEVICE_PREFIX "__nv_"

extern const Backend cuda_backend;

LLVMValueRef llvm_pointer_in(const Lowering *l, LLVMValueRef pointer, AddressSpace space);
/* A load, store, gather or scatter. */
LLVMValueRef lower_gpu_access(Lowering *l, const Inst *inst);
LLVMValueRef lower_matrix(const Lowering *l, const Inst *inst);

/* Gives the module the functions of CUDA's math library that it calls, if there are any. */
MUST_USE bool link_libdevice(Arena *arena, LLVMModuleRef module, Diag *diag);

#endif
