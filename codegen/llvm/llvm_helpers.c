/* Types, constants and calls in LLVM's C API. */
#include <string.h>

#include "codegen/llvm/lower.h"

static LLVMTypeRef scalar_type(const Lowering *l, DType dtype) {
    if (dtype == POINTER) return LLVMPointerTypeInContext(l->context, 0);
    if (dtype == NO_VALUE) return LLVMVoidTypeInContext(l->context);
    if (dtype == F32) return LLVMFloatTypeInContext(l->context);
    if (dtype == F64) return LLVMDoubleTypeInContext(l->context);
    return LLVMIntTypeInContext(l->context, dtype == BOOL ? 1 : 8 * (unsigned)dtype_size(dtype));
}

LLVMTypeRef llvm_type(const Lowering *l, DType dtype, int lanes) {
    return lanes == 1 ? scalar_type(l, dtype)
                      : LLVMVectorType(scalar_type(l, dtype), (unsigned)lanes);
}

LLVMValueRef llvm_int(const Lowering *l, DType dtype, int lanes, int64_t value) {
    LLVMTypeRef type = scalar_type(l, dtype);
    uint64_t bits = (uint64_t)value & (UINT64_MAX >> (64 - LLVMGetIntTypeWidth(type)));
    return llvm_stretch(l, LLVMConstInt(type, bits, false), lanes);
}

int llvm_lanes(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 1;
}

LLVMValueRef llvm_stretch(const Lowering *l, LLVMValueRef value, int lanes) {
    if (lanes == 1 || llvm_lanes(value) > 1) return value;
    LLVMValueRef poison = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), (unsigned)lanes));
    LLVMValueRef first = LLVMBuildInsertElement(l->b, poison, value, llvm_int(l, I32, 1, 0), "");
    return LLVMBuildShuffleVector(l->b, first, poison, LLVMConstNull(llvm_type(l, I32, lanes)), "");
}

LLVMValueRef llvm_operand(const Lowering *l, const Inst *inst, int index) {
    return llvm_stretch(l, l->values[inst->operands[index]->id], inst->lanes);
}

LLVMValueRef llvm_call_intrinsic(const Lowering *l, const char *name, LLVMTypeRef *overloads,
                                 int overload_count, LLVMValueRef *arguments, int count) {
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    LLVMValueRef callee =
        LLVMGetIntrinsicDeclaration(l->module, id, overloads, (size_t)overload_count);
    return LLVMBuildCall2(l->b, LLVMGlobalGetValueType(callee), callee, arguments, (unsigned)count,
                          "");
}

LLVMValueRef llvm_call(const Lowering *l, const char *name, LLVMTypeRef result,
                       LLVMValueRef *arguments, int count) {
    LLVMTypeRef *types = NEW_ARRAY(l->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result, types, (unsigned)count, false);
    LLVMValueRef callee = LLVMGetNamedFunction(l->module, name);
    if (!callee) callee = LLVMAddFunction(l->module, name, type);
    return LLVMBuildCall2(l->b, type, callee, arguments, (unsigned)count, "");
}

static unsigned flag_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

void llvm_add_flag(LLVMValueRef function, const char *name) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, flag_kind(name), 0));
}

void llvm_remove_flag(LLVMValueRef function, const char *name) {
    LLVMRemoveEnumAttributeAtIndex(function, (LLVMAttributeIndex)LLVMAttributeFunctionIndex,
                                   flag_kind(name));
}
