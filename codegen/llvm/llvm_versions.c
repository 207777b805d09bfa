/* All that differs between the versions of LLVM that pgc builds with. */
#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <string.h>
#if __has_include(<llvm/Config/Targets.h>)
#include <llvm/Config/Targets.h>
#endif

#include "codegen/llvm/lower.h"

/* From 22 on, alignment is an attribute of the pointer and no longer an argument. Without one,
 * an access is taken to have the least alignment, which is as fast. */
enum { ALIGNMENT_IS_AN_ARGUMENT = LLVM_VERSION_MAJOR < 22 };

LLVMValueRef llvm_masked_access(const Lowering *l, LLVMTypeRef type, LLVMValueRef address,
                                unsigned alignment, LLVMValueRef mask, LLVMValueRef value) {
    static const char *const names[2][2] = {{"llvm.masked.load", "llvm.masked.store"},
                                            {"llvm.masked.gather", "llvm.masked.scatter"}};
    LLVMValueRef arguments[4];
    int count = 0;
    if (value) arguments[count++] = value;
    arguments[count++] = address;
    if (ALIGNMENT_IS_AN_ARGUMENT) arguments[count++] = llvm_int(l, I32, 1, alignment);
    arguments[count++] = mask;
    if (!value) arguments[count++] = LLVMConstNull(type);
    return llvm_call_intrinsic(l, names[llvm_lanes(address) > 1][value != NULL],
                               (LLVMTypeRef[]){type, LLVMTypeOf(address)}, 2, arguments, count);
}

void llvm_initialise_nvptx(void) {
#if LLVM_HAS_NVPTX_TARGET
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
#endif
}

LLVMValueRef llvm_barrier(const Lowering *l) {
    if (LLVM_VERSION_MAJOR < 21)
        return llvm_call_intrinsic(l, "llvm.nvvm.barrier0", NULL, 0, NULL, 0);
    LLVMValueRef number = llvm_int(l, I32, 1, 0);
    return llvm_call_intrinsic(l, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, 0, &number, 1);
}

/* What is now an attribute of the function used to be an annotation of the module. */
static void annotate_kernel(const Lowering *l, const char *attribute, const char *key, int number) {
    if (LLVM_VERSION_MAJOR >= 21) {
        LLVMAddTargetDependentFunctionAttr(l->function, attribute,
                                           arena_printf(l->arena, "%d", number));
        return;
    }
    LLVMMetadataRef fields[] = {LLVMValueAsMetadata(l->function),
                                LLVMMDStringInContext2(l->context, key, strlen(key)),
                                LLVMValueAsMetadata(llvm_int(l, I32, 1, number))};
    LLVMMetadataRef node = LLVMMDNodeInContext2(l->context, fields, COUNT_OF(fields));
    LLVMAddNamedMetadataOperand(l->module, "nvvm.annotations",
                                LLVMMetadataAsValue(l->context, node));
}

void llvm_limit_threads(const Lowering *l, int threads) {
    annotate_kernel(l, "nvvm.maxntid", "maxntidx", threads);
}

void llvm_allow_all_registers(const Lowering *l) {
    annotate_kernel(l, "nvvm.minctasm", "minctasm", 1);
}
