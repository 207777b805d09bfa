/* The loop IR's arithmetic in LLVM IR. */
#include "codegen/llvm/lower.h"

/* Functions of floats, by an intrinsic or else lane by lane through libm. */
static const struct {
    const char *intrinsic, *libm;
} functions[SCALAR_CHECK] = {
    [SCALAR_ABS] = {"llvm.fabs"},        [SCALAR_SQRT] = {"llvm.sqrt"},
    [SCALAR_FLOOR] = {"llvm.floor"},     [SCALAR_CEIL] = {"llvm.ceil"},
    [SCALAR_ROUND] = {"llvm.nearbyint"}, [SCALAR_EXP] = {.libm = "exp"},
    [SCALAR_LOG] = {.libm = "log"},      [SCALAR_TANH] = {.libm = "tanh"},
    [SCALAR_ERF] = {.libm = "erf"},      [SCALAR_SIN] = {.libm = "sin"},
    [SCALAR_COS] = {.libm = "cos"},      [SCALAR_POW] = {.libm = "pow"},
};

static bool has_sign(DType dtype) { return dtype != U8 && dtype != BOOL; }

static LLVMOpcode opcode_for(Scalar scalar, DType dtype) {
    bool real = dtype_is_float(dtype);
    switch (scalar) {
    case SCALAR_ADD: return real ? LLVMFAdd : LLVMAdd;
    case SCALAR_SUB: return real ? LLVMFSub : LLVMSub;
    case SCALAR_MUL: return real ? LLVMFMul : LLVMMul;
    case SCALAR_DIV: return real ? LLVMFDiv : has_sign(dtype) ? LLVMSDiv : LLVMUDiv;
    case SCALAR_REM: return real ? LLVMFRem : has_sign(dtype) ? LLVMSRem : LLVMURem;
    case SCALAR_AND: return LLVMAnd;
    case SCALAR_OR: return LLVMOr;
    default: return LLVMXor;
    }
}

static LLVMValueRef call_libm(const Lowering *l, const Inst *inst, const char *name,
                              LLVMValueRef *operands) {
    name = arena_printf(l->arena, "%s%s%s", l->backend->math_prefix, name,
                        inst->dtype == F32 ? "f" : "");
    LLVMTypeRef type = llvm_type(l, inst->dtype, 1);
    if (inst->lanes == 1) return llvm_call(l, name, type, operands, inst->operand_count);
    LLVMValueRef result = LLVMGetPoison(llvm_type(l, inst->dtype, inst->lanes));
    for (int i = 0; i < inst->lanes; i++) {
        LLVMValueRef lane = llvm_int(l, I32, 1, i), arguments[3];
        for (int j = 0; j < inst->operand_count; j++)
            arguments[j] = LLVMBuildExtractElement(l->b, operands[j], lane, "");
        result = LLVMBuildInsertElement(
            l->b, result, llvm_call(l, name, type, arguments, inst->operand_count), lane, "");
    }
    return result;
}

static LLVMValueRef compare(const Lowering *l, Scalar scalar, DType dtype, LLVMValueRef x,
                            LLVMValueRef y) {
    static const LLVMRealPredicate real[] = {LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT, LLVMRealOLE};
    static const LLVMIntPredicate with_sign[] = {LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntSLE};
    static const LLVMIntPredicate without_sign[] = {LLVMIntEQ, LLVMIntNE, LLVMIntULT, LLVMIntULE};
    unsigned which = scalar - SCALAR_EQ;
    if (dtype_is_float(dtype)) return LLVMBuildFCmp(l->b, real[which], x, y, "");
    return LLVMBuildICmp(l->b, has_sign(dtype) ? with_sign[which] : without_sign[which], x, y, "");
}

static LLVMValueRef convert(const Lowering *l, const Inst *inst, LLVMValueRef x) {
    DType from = inst->operands[0]->dtype;
    LLVMTypeRef type = llvm_type(l, inst->dtype, inst->lanes);
    if (dtype_is_float(from) && dtype_is_float(inst->dtype))
        return LLVMBuildFPCast(l->b, x, type, "");
    if (dtype_is_float(inst->dtype))
        return LLVMBuildCast(l->b, has_sign(from) ? LLVMSIToFP : LLVMUIToFP, x, type, "");
    if (!dtype_is_float(from)) return LLVMBuildIntCast2(l->b, x, type, has_sign(from), "");
    return llvm_call_intrinsic(l, has_sign(inst->dtype) ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                               (LLVMTypeRef[]){type, LLVMTypeOf(x)}, 2, &x, 1);
}

static LLVMValueRef integer_abs(const Lowering *l, DType dtype, LLVMValueRef x) {
    if (!has_sign(dtype)) return x;
    LLVMValueRef arguments[] = {x, llvm_int(l, BOOL, 1, false)};
    return llvm_call_intrinsic(l, "llvm.abs", (LLVMTypeRef[]){LLVMTypeOf(x)}, 1, arguments, 2);
}

static LLVMValueRef apply(const Lowering *l, const Inst *inst, LLVMValueRef *x) {
    DType dtype = inst->operands[0]->dtype;
    bool real = dtype_is_float(dtype);
    switch (inst->scalar) {
    case SCALAR_NEG: return real ? LLVMBuildFNeg(l->b, x[0], "") : LLVMBuildNeg(l->b, x[0], "");
    case SCALAR_NOT: return LLVMBuildNot(l->b, x[0], "");
    case SCALAR_EQ:
    case SCALAR_NE:
    case SCALAR_LT:
    case SCALAR_LE: return compare(l, inst->scalar, dtype, x[0], x[1]);
    case SCALAR_SELECT: return LLVMBuildSelect(l->b, x[0], x[1], x[2], "");
    case SCALAR_CAST: return convert(l, inst, x[0]);
    default: break;
    }
    const char *intrinsic = functions[inst->scalar].intrinsic, *libm = functions[inst->scalar].libm;
    if (inst->scalar == SCALAR_ABS && !real) return integer_abs(l, dtype, x[0]);
    if (intrinsic)
        return llvm_call_intrinsic(l, intrinsic, (LLVMTypeRef[]){LLVMTypeOf(x[0])}, 1, x, 1);
    if (inst->scalar == SCALAR_REM && real && l->backend->is_gpu) libm = "fmod";
    if (libm) return call_libm(l, inst, libm, x);
    return LLVMBuildBinOp(l->b, opcode_for(inst->scalar, dtype), x[0], x[1], "");
}

static LLVMValueRef take_part(const Lowering *l, const Inst *inst, LLVMValueRef x) {
    if (inst->lanes == 1)
        return LLVMBuildExtractElement(l->b, x, llvm_int(l, I32, 1, inst->integer), "");
    LLVMValueRef *lanes = NEW_ARRAY(l->arena, LLVMValueRef, inst->lanes);
    for (int i = 0; i < inst->lanes; i++) lanes[i] = llvm_int(l, I32, 1, inst->integer + i);
    return LLVMBuildShuffleVector(l->b, x, LLVMGetPoison(LLVMTypeOf(x)),
                                  LLVMConstVector(lanes, (unsigned)inst->lanes), "");
}

static LLVMValueRef weave(const Lowering *l, const Inst *inst, LLVMValueRef *x) {
    int64_t block = inst->integer < 0 ? -inst->integer : inst->integer;
    LLVMValueRef *lanes = NEW_ARRAY(l->arena, LLVMValueRef, inst->lanes);
    for (int i = 0; i < inst->lanes; i++) {
        int64_t lane = inst->integer < 0 ? i | block : i & ~block;
        lanes[i] = llvm_int(l, I32, 1, i & block ? inst->lanes + lane : lane);
    }
    return LLVMBuildShuffleVector(l->b, x[0], x[1], LLVMConstVector(lanes, (unsigned)inst->lanes),
                                  "");
}

static LLVMValueRef permute(const Lowering *l, const Inst *inst, LLVMValueRef *x) {
    LLVMValueRef *lanes = NEW_ARRAY(l->arena, LLVMValueRef, inst->lanes);
    for (int i = 0; i < inst->lanes; i++)
        lanes[i] = llvm_int(l, I32, 1, ((const uint8_t *)inst->data)[i]);
    return LLVMBuildShuffleVector(l->b, x[0], x[1], LLVMConstVector(lanes, (unsigned)inst->lanes),
                                  "");
}

LLVMValueRef lower_arithmetic(const Lowering *l, const Inst *inst) {
    LLVMValueRef x[3] = {0};
    for (int i = 0; i < inst->operand_count; i++) x[i] = llvm_operand(l, inst, i);
    LLVMTypeRef type = llvm_type(l, inst->dtype, inst->lanes);
    switch (inst->kind) {
    /* Not llvm.fma, which calls libm where there is no such instruction. */
    case INST_FMA: return llvm_call_intrinsic(l, "llvm.fmuladd", &type, 1, x, 3);
    case INST_BITCAST: return LLVMBuildBitCast(l->b, x[0], type, "");
    case INST_PART: return take_part(l, inst, x[0]);
    case INST_WEAVE: return weave(l, inst, x);
    case INST_PERMUTE: return permute(l, inst, x);
    case INST_SHIFT:
        return LLVMBuildBinOp(l->b, inst->integer < 0 ? LLVMLShr : LLVMShl, x[0],
                              llvm_int(l, inst->dtype, inst->lanes,
                                       inst->integer < 0 ? -inst->integer : inst->integer),
                              "");
    default: return apply(l, inst, x);
    }
}
