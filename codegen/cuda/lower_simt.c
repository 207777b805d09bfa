/* Kernels, threads and blocks in NVPTX's dialect of LLVM IR. */
#include "codegen/cuda/lower.h"

static void begin_kernel(const Lowering *l) {
    LLVMSetVisibility(l->function, LLVMDefaultVisibility);
    LLVMSetFunctionCallConv(l->function, LLVMPTXKernelCallConv);
    llvm_add_flag(l->function, "convergent");
    LLVMAddTargetDependentFunctionAttr(l->function, "denormal-fp-math-f32",
                                       "preserve-sign,preserve-sign");
    llvm_limit_threads(l, l->source->threads);
    if (l->source->must_not_spill) llvm_allow_all_registers(l);
}

LLVMValueRef llvm_pointer_in(const Lowering *l, LLVMValueRef pointer, AddressSpace space) {
    return LLVMBuildAddrSpaceCast(l->b, pointer, LLVMPointerTypeInContext(l->context, space), "");
}

static LLVMValueRef generic(const Lowering *l, LLVMValueRef pointer) {
    return LLVMBuildAddrSpaceCast(l->b, pointer, llvm_type(l, POINTER, 1), "");
}

static LLVMValueRef read_register(const Lowering *l, const char *name) {
    name = arena_printf(l->arena, "llvm.nvvm.read.ptx.sreg.%s.x", name);
    return LLVMBuildZExt(l->b, llvm_call_intrinsic(l, name, NULL, 0, NULL, 0), llvm_type(l, I64, 1),
                         "");
}

/* All of it is dynamic: one array, whose size the launch gives. */
static LLVMValueRef lower_shared(Lowering *l, int64_t first) {
    static const char name[] = "pgc_shared";
    LLVMValueRef array = LLVMGetNamedGlobal(l->module, name);
    if (!array) {
        LLVMTypeRef type = LLVMArrayType2(llvm_type(l, U8, 1), 0);
        array = LLVMAddGlobalInAddressSpace(l->module, type, name, SPACE_SHARED);
        LLVMSetAlignment(array, SHARED_ALIGNMENT);
    }
    return lower_address(l, generic(l, array), U8, dim_of(first));
}

/* The instruction moves 32 bits, so anything else goes as an integer, a word at a time. */
static LLVMValueRef lower_shuffle(const Lowering *l, const Inst *inst) {
    LLVMValueRef x = llvm_operand(l, inst, 0);
    int bits = inst->lanes * (inst->dtype == BOOL ? 1 : 8 * dtype_size(inst->dtype));
    int words = (bits + 31) / 32;
    LLVMTypeRef exact = LLVMIntTypeInContext(l->context, (unsigned)bits),
                padded = LLVMIntTypeInContext(l->context, 32 * (unsigned)words),
                split = LLVMVectorType(llvm_type(l, I32, 1), (unsigned)words);
    LLVMValueRef all = x;
    if (bits % 32) all = LLVMBuildZExt(l->b, LLVMBuildBitCast(l->b, x, exact, ""), padded, "");
    all = LLVMBuildBitCast(l->b, all, split, "");
    for (int i = 0; i < words; i++) {
        LLVMValueRef word = llvm_int(l, I32, 1, i);
        LLVMValueRef arguments[] = {
            llvm_int(l, I32, 1, -1), LLVMBuildExtractElement(l->b, all, word, ""),
            llvm_int(l, I32, 1, inst->integer), llvm_int(l, I32, 1, WARP_SIZE - 1)};
        LLVMValueRef other = llvm_call_intrinsic(l, "llvm.nvvm.shfl.sync.bfly.i32", NULL, 0,
                                                 arguments, COUNT_OF(arguments));
        all = LLVMBuildInsertElement(l->b, all, other, word, "");
    }
    if (bits % 32) all = LLVMBuildTrunc(l->b, LLVMBuildBitCast(l->b, all, padded, ""), exact, "");
    return LLVMBuildBitCast(l->b, all, LLVMTypeOf(x), "");
}

/* A kernel's only call is that of a failing check. The first to claim the record fills it in. */
static void lower_failure(Lowering *l, const Inst *call) {
    LLVMValueRef record = llvm_operand(l, call, 0);
    LLVMValueRef before =
        LLVMBuildAtomicRMW(l->b, LLVMAtomicRMWBinOpXchg, record, llvm_int(l, I64, 1, 1),
                           LLVMAtomicOrderingMonotonic, false);
    LLVMBasicBlockRef after = llvm_begin_if(l, LLVMBuildIsNull(l->b, before, ""));
    for (int i = 1; i < call->operand_count; i++)
        LLVMBuildStore(l->b, llvm_operand(l, call, i), lower_address(l, record, I64, dim_of(i)));
    llvm_end_if(l, after);
}

static LLVMValueRef lower_for_gpu(Lowering *l, const Inst *inst) {
    switch (inst->kind) {
    case INST_THREAD: return read_register(l, "tid");
    case INST_BLOCK: return read_register(l, "ctaid");
    case INST_BLOCK_COUNT: return read_register(l, "nctaid");
    case INST_SHARED: return lower_shared(l, inst->integer);
    case INST_BARRIER: return llvm_barrier(l);
    case INST_SHUFFLE: return lower_shuffle(l, inst);
    case INST_TABLE: return generic(l, lower_table(l, inst, SPACE_GLOBAL));
    case INST_LOAD:
    case INST_GATHER:
    case INST_STORE:
    case INST_SCATTER: return lower_gpu_access(l, inst);
    case INST_COPY_ASYNC:
    case INST_COMMIT_COPIES:
    case INST_AWAIT_COPIES:
    case INST_LOAD_MATRICES:
    case INST_TO_TF32:
    case INST_MMA_TF32:
    case INST_MMA_BF16: return lower_matrix(l, inst);
    case INST_CALL: lower_failure(l, inst); return NULL;
    case INST_PREFETCH: return NULL;
    default: return lower_common(l, inst);
    }
}

const Backend cuda_backend = {begin_kernel, lower_for_gpu, LIBDEVICE_PREFIX, .is_gpu = true};
