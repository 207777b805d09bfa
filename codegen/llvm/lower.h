/* Translating one function of the loop IR into LLVM IR. */
#ifndef PGC_CODEGEN_LLVM_LOWER_H
#define PGC_CODEGEN_LLVM_LOWER_H

#include <llvm-c/Core.h>

#include "codegen/loops/simt.h"

typedef struct Lowering Lowering;

/* What differs between machines. */
typedef struct Backend {
    void (*add_attributes)(const Lowering *l);
    /* It passes what it has no form of its own for to `lower_common`. */
    LLVMValueRef (*lower_inst)(Lowering *l, const Inst *inst);
    const char *math_prefix; /* of the names of libm's functions */
    /* Indices are computed in 32 bits where they fit, and there is no exact remainder of floats. */
    bool is_gpu;
} Backend;

void lower_to_llvm(LLVMModuleRef module, const LoopFunction *source, const Backend *backend,
                   const Target *target);

/* A list of instructions. What was computed in it may be reused until it ends. */
typedef struct Scope {
    bool ended;
} Scope;

/* What a symbol was before the host loaded it anew. */
typedef struct Rebound {
    int id;
    LLVMValueRef before;
} Rebound;

struct Lowering {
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
    const Backend *backend;
    const Target *target;
};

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

/* `value` is NULL for a load. */
LLVMValueRef llvm_plain_access(const Lowering *l, const Inst *inst, LLVMTypeRef type,
                               LLVMValueRef address, unsigned alignment, LLVMValueRef value);
void llvm_add_flag(LLVMValueRef function, const char *name);
void llvm_remove_flag(LLVMValueRef function, const char *name);
/* What is built between these two runs if the condition holds. */
LLVMBasicBlockRef llvm_begin_if(const Lowering *l, LLVMValueRef condition);
void llvm_end_if(const Lowering *l, LLVMBasicBlockRef after);

LLVMValueRef lower_common(Lowering *l, const Inst *inst);
void bind_symbol(Lowering *l, Dim symbol, LLVMValueRef value);
/* Undoes all but the first `kept` of `rebound`. */
void restore_symbols(Lowering *l, int kept);
/* I64, or I32 where that is enough and faster. */
DType index_dtype(const Lowering *l, Dim d);
LLVMValueRef lower_dim(Lowering *l, Dim d, DType dtype);
/* `base` plus `offset` elements: a pointer, or a vector of them. */
LLVMValueRef lower_address(Lowering *l, LLVMValueRef base, DType element, Dim offset);
LLVMValueRef lower_arithmetic(const Lowering *l, const Inst *inst);
LLVMValueRef lower_memory(Lowering *l, const Inst *inst);
LLVMValueRef lower_table(const Lowering *l, const Inst *inst, unsigned address_space);

/* ---- What depends on LLVM's version ---- */

/* If LLVM was built without it, opening a unit reports that. */
void llvm_initialise_nvptx(void);
LLVMValueRef llvm_barrier(const Lowering *l);
/* Tells the GPU's assembler the size of a block, from which follows how many registers it has. */
void llvm_limit_threads(const Lowering *l, int threads);
/* Or else the assembler spills a few, if another block then fits on a multiprocessor. */
void llvm_allow_all_registers(const Lowering *l);
/* The masked intrinsics. `value` is NULL for a load. */
LLVMValueRef llvm_masked_access(const Lowering *l, LLVMTypeRef type, LLVMValueRef address,
                                unsigned alignment, LLVMValueRef mask, LLVMValueRef value);

#endif
