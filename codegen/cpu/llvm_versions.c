/* All that differs between the versions of LLVM that pgc builds with. */
#include <llvm/Config/llvm-config.h>

#include "codegen/cpu/lower.h"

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
