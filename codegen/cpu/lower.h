/* Translating one function of the loop IR into LLVM IR. */
#ifndef PGC_CODEGEN_CPU_LOWER_H
#define PGC_CODEGEN_CPU_LOWER_H

#include <llvm-c/Core.h>

#include "codegen/loops/loop.h"

void lower_to_llvm(LLVMModuleRef module, const LoopFunction *source, const Target *target);

/* A list of instructions. What was computed in it may be reused until it ends. */
typedef struct Scope {
    bool ended;
} Scope;

/* What a symbol was before the host loaded it anew. */
typedef struct Rebound {
    int id;
    LLVMValueRef before;
} Rebound;

typedef struct Lowering {
    Arena *arena;
    const LoopFunction *source;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMValueRef function;
    LLVMBuilderRef b;
    LLVMBuilderRef entry; /* for allocas */
    LLVMValueRef *values; /* by instruction id */
    Map *symbols;         /* by symbol id */
    Map *computed;        /* sums and atoms of Dims */
    Scope *scope;
    VEC(Rebound) rebound;
} Lowering;

LLVMTypeRef llvm_type(const Lowering *l, DType dtype, int lanes);
LLVMValueRef llvm_int(const Lowering *l, DType dtype, int lanes, int64_t value);
int llvm_lanes(LLVMValueRef value);
/* A scalar as a vector; anything else as it is. */
LLVMValueRef llvm_stretch(const Lowering *l, LLVMValueRef value, int lanes);
/* Operand `index`, as wide as the instruction. */
LLVMValueRef llvm_operand(const Lowering *l, const Inst *inst, int index);
LLVMValueRef llvm_call_intrinsic(const Lowering *l, const char *name, LLVMTypeRef *overloads,
                                 int overload_count, LLVMValueRef *arguments, int count);
/* Calls a function of the runtime or of libm, declaring it from the arguments. */
LLVMValueRef llvm_call(const Lowering *l, const char *name, LLVMTypeRef result,
                       LLVMValueRef *arguments, int count);

void bind_symbol(Lowering *l, Dim symbol, LLVMValueRef value);
/* Undoes all but the first `kept` of `rebound`. */
void restore_symbols(Lowering *l, int kept);
LLVMValueRef lower_dim(Lowering *l, Dim d);
/* `base` plus `offset` elements: a pointer, or a vector of them. */
LLVMValueRef lower_address(Lowering *l, LLVMValueRef base, DType element, Dim offset);
LLVMValueRef lower_arithmetic(const Lowering *l, const Inst *inst);
LLVMValueRef lower_memory(Lowering *l, const Inst *inst);

/* The masked intrinsics, whose form depends on LLVM's version. `value` is NULL for a load. */
LLVMValueRef llvm_masked_access(const Lowering *l, LLVMTypeRef type, LLVMValueRef address,
                                unsigned alignment, LLVMValueRef mask, LLVMValueRef value);

#endif
