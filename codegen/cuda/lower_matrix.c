/* The instructions of codegen/loops/matrix.h, each of which is one of NVPTX's intrinsics. */
#include "codegen/cuda/lower.h"

enum { WORDS = 4, FACTORS = 6 };

/* As it is: `llvm_operand` would stretch a scalar. */
static LLVMValueRef operand(const Lowering *l, const Inst *inst, int index) {
    return l->values[inst->operands[index]->id];
}

static LLVMValueRef call(const Lowering *l, const char *name, LLVMValueRef *arguments, int count) {
    return llvm_call_intrinsic(l, name, NULL, 0, arguments, count);
}

static LLVMValueRef struct_as_vector(const Lowering *l, const Inst *inst, LLVMValueRef fields) {
    LLVMValueRef vector = LLVMGetPoison(llvm_type(l, inst->dtype, WORDS));
    for (unsigned i = 0; i < WORDS; i++) {
        LLVMValueRef field = LLVMBuildExtractValue(l->b, fields, i, "");
        vector = LLVMBuildInsertElement(l->b, vector, field, llvm_int(l, I32, 1, i), "");
    }
    return vector;
}

/* Only a whole vector may bypass L1. With a source size of 0, nothing is read. */
static LLVMValueRef lower_copy(const Lowering *l, const Inst *inst) {
    bool is_masked = inst->operand_count > 2;
    LLVMValueRef arguments[3];
    arguments[0] = llvm_pointer_in(l, operand(l, inst, 0), SPACE_SHARED);
    arguments[1] = llvm_pointer_in(l, operand(l, inst, 1), SPACE_GLOBAL);
    if (is_masked)
        arguments[2] =
            LLVMBuildSelect(l->b, operand(l, inst, 2), llvm_int(l, I32, 1, inst->integer),
                            llvm_int(l, I32, 1, 0), "");
    const char *name = arena_printf(l->arena, "llvm.nvvm.cp.async.%s.shared.global.%d%s",
                                    inst->integer == GPU_VECTOR_BYTES ? "cg" : "ca",
                                    (int)inst->integer, is_masked ? ".s" : "");
    return call(l, name, arguments, inst->operand_count);
}

static LLVMValueRef lower_load_matrices(const Lowering *l, const Inst *inst) {
    const char *name = inst->integer ? "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16"
                                     : "llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16";
    LLVMValueRef row = llvm_pointer_in(l, operand(l, inst, 0), SPACE_SHARED);
    LLVMValueRef words = llvm_call_intrinsic(l, name, (LLVMTypeRef[]){LLVMTypeOf(row)}, 1, &row, 1);
    return struct_as_vector(l, inst, words);
}

static LLVMValueRef lower_mma(const Lowering *l, const Inst *inst, const char *name) {
    LLVMValueRef arguments[FACTORS + WORDS];
    for (int i = 0; i < FACTORS; i++) arguments[i] = operand(l, inst, i);
    for (int i = 0; i < WORDS; i++)
        arguments[FACTORS + i] =
            LLVMBuildExtractElement(l->b, operand(l, inst, FACTORS), llvm_int(l, I32, 1, i), "");
    return struct_as_vector(l, inst, call(l, name, arguments, COUNT_OF(arguments)));
}

LLVMValueRef lower_matrix(const Lowering *l, const Inst *inst) {
    switch (inst->kind) {
    case INST_COPY_ASYNC: return lower_copy(l, inst);
    case INST_COMMIT_COPIES: return call(l, "llvm.nvvm.cp.async.commit.group", NULL, 0);
    case INST_AWAIT_COPIES:
        return call(l, "llvm.nvvm.cp.async.wait.group",
                    (LLVMValueRef[]){llvm_int(l, I32, 1, inst->integer)}, 1);
    case INST_LOAD_MATRICES: return lower_load_matrices(l, inst);
    case INST_TO_TF32:
        return call(l, "llvm.nvvm.f2tf32.rna", (LLVMValueRef[]){operand(l, inst, 0)}, 1);
    case INST_MMA_TF32: return lower_mma(l, inst, "llvm.nvvm.mma.m16n8k8.row.col.tf32");
    default: return lower_mma(l, inst, "llvm.nvvm.mma.m16n8k16.row.col.bf16");
    }
}
