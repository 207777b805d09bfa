/* The loop IR's variables, loads and stores in LLVM IR. */
#include <string.h>

#include "codegen/llvm/lower.h"

enum { PREFETCH_FOR_READING = 0, PREFETCH_INTO_L2 = 2, PREFETCH_DATA = 1 };

static LLVMTypeRef bytes_type(const Lowering *l, int64_t count) {
    return LLVMArrayType2(llvm_type(l, U8, 1), (uint64_t)count);
}

/* It is named after its function, since the text of several modules may be joined. */
LLVMValueRef lower_table(const Lowering *l, const Inst *inst, unsigned address_space) {
    LLVMTypeRef type = bytes_type(l, inst->integer);
    const char *name = arena_printf(l->arena, "%s_%s_%d", l->source->name,
                                    inst->data ? "table" : "zeros", inst->id);
    LLVMValueRef table = LLVMAddGlobalInAddressSpace(l->module, type, name, address_space);
    LLVMSetInitializer(table, inst->data ? LLVMConstStringInContext(l->context, inst->data,
                                                                    (unsigned)inst->integer, true)
                                         : LLVMConstNull(type));
    LLVMSetLinkage(table, LLVMPrivateLinkage);
    LLVMSetGlobalConstant(table, true);
    LLVMSetUnnamedAddress(table, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(table, BUFFER_ALIGNMENT);
    return table;
}

/* Tells LLVM that no store can change what was loaded, so that the load may leave its loops. */
static void mark_invariant(const Lowering *l, LLVMValueRef load) {
    const char *name = "invariant.load";
    LLVMSetMetadata(load, LLVMGetMDKindIDInContext(l->context, name, (unsigned)strlen(name)),
                    LLVMMetadataAsValue(l->context, LLVMMDNodeInContext2(l->context, NULL, 0)));
}

LLVMValueRef llvm_plain_access(const Lowering *l, const Inst *inst, LLVMTypeRef type,
                               LLVMValueRef address, unsigned alignment, LLVMValueRef value) {
    LLVMValueRef access =
        value ? LLVMBuildStore(l->b, value, address) : LLVMBuildLoad2(l->b, type, address, "");
    LLVMSetAlignment(access, alignment);
    if (!value && inst->operands[0]->read_only) mark_invariant(l, access);
    return access;
}

static LLVMValueRef lower_access(const Lowering *l, const Inst *inst, LLVMValueRef address) {
    bool stores = inst->kind == INST_STORE || inst->kind == INST_SCATTER;
    LLVMValueRef value = stores ? llvm_operand(l, inst, 1) : NULL;
    LLVMValueRef mask = inst->operand_count > 1 + stores ? llvm_operand(l, inst, 1 + stores) : NULL;
    LLVMTypeRef type = llvm_type(l, inst->element, inst->lanes);
    unsigned alignment =
        inst->element == POINTER ? sizeof(int64_t) : (unsigned)dtype_size(inst->element);
    if (mask || llvm_lanes(address) > 1)
        return llvm_masked_access(l, type, address, alignment,
                                  mask ? mask : llvm_int(l, BOOL, inst->lanes, true), value);
    return llvm_plain_access(l, inst, type, address, alignment, value);
}

static LLVMValueRef lower_prefetch(const Lowering *l, LLVMValueRef address) {
    LLVMValueRef arguments[] = {address, llvm_int(l, I32, 1, PREFETCH_FOR_READING),
                                llvm_int(l, I32, 1, PREFETCH_INTO_L2),
                                llvm_int(l, I32, 1, PREFETCH_DATA)};
    return llvm_call_intrinsic(l, "llvm.prefetch", (LLVMTypeRef[]){LLVMTypeOf(address)}, 1,
                               arguments, COUNT_OF(arguments));
}

static LLVMValueRef lower_local(const Lowering *l, const Inst *inst) {
    LLVMValueRef local = LLVMBuildAlloca(l->entry, bytes_type(l, inst->integer), "");
    LLVMSetAlignment(local, BUFFER_ALIGNMENT);
    return local;
}

/* Through an empty piece of assembly, which LLVM cannot see into. */
static LLVMValueRef pinned(const Lowering *l, LLVMValueRef address) {
    LLVMTypeRef pointer = LLVMTypeOf(address), type = LLVMFunctionType(pointer, &pointer, 1, false);
    const char *constraints = "=r,0";
    LLVMValueRef code = LLVMGetInlineAsm(type, "", 0, constraints, strlen(constraints), false,
                                         false, LLVMInlineAsmDialectATT, false);
    return LLVMBuildCall2(l->b, type, code, &address, 1, "");
}

LLVMValueRef lower_memory(Lowering *l, const Inst *inst) {
    LLVMValueRef base = inst->operand_count ? l->values[inst->operands[0]->id] : NULL;
    switch (inst->kind) {
    case INST_VARIABLE:
        return LLVMBuildAlloca(l->entry, llvm_type(l, inst->dtype, inst->lanes), "");
    case INST_GET: return LLVMBuildLoad2(l->b, llvm_type(l, inst->dtype, inst->lanes), base, "");
    case INST_SET: return LLVMBuildStore(l->b, llvm_operand(l, inst, 1), base);
    case INST_LOCAL: return lower_local(l, inst);
    case INST_TABLE: return lower_table(l, inst, 0);
    default: break;
    }
    LLVMValueRef address = lower_address(l, base, inst->element, inst->dim);
    if (inst->kind == INST_ADDRESS) return inst->integer ? pinned(l, address) : address;
    return inst->kind == INST_PREFETCH ? lower_prefetch(l, address)
                                       : lower_access(l, inst, address);
}
