/* Loads and stores, in the widest pieces that their alignment allows. A GPU has no masked
 * accesses and no gathers, so those go lane by lane. */
#include "codegen/cuda/lower.h"

typedef struct Pieces {
    Lowering *l;
    const Inst *inst;
    LLVMValueRef address, value, mask; /* `value` is NULL for a load */
    int lanes;                         /* of each */
} Pieces;

static LLVMValueRef lane_of(const Lowering *l, LLVMValueRef x, int lane) {
    if (llvm_lanes(x) == 1) return x;
    return LLVMBuildExtractElement(l->b, x, llvm_int(l, I32, 1, lane), "");
}

/* Copies `count` lanes of `from` into `to`. Either may be a scalar. */
static LLVMValueRef move_lanes(const Lowering *l, LLVMValueRef to, int to_first, LLVMValueRef from,
                               int from_first, int count) {
    if (llvm_lanes(to) == 1) return lane_of(l, from, from_first);
    for (int i = 0; i < count; i++) {
        LLVMValueRef element = lane_of(l, from, from_first + i);
        to = LLVMBuildInsertElement(l->b, to, element, llvm_int(l, I32, 1, to_first + i), "");
    }
    return to;
}

static LLVMValueRef access_piece(const Pieces *p, int first) {
    const Lowering *l = p->l;
    DType element = p->inst->element;
    LLVMValueRef address = lane_of(l, p->address, first), offset = llvm_int(l, I64, 1, first);
    if (first && llvm_lanes(p->address) == 1)
        address = LLVMBuildGEP2(l->b, llvm_type(l, element, 1), address, &offset, 1, "");
    LLVMTypeRef type = llvm_type(l, element, p->lanes);
    LLVMValueRef value =
        p->value ? move_lanes(l, LLVMGetPoison(type), 0, p->value, first, p->lanes) : NULL;
    return llvm_plain_access(l, p->inst, type, address, (unsigned)(p->lanes * dtype_size(element)),
                             value);
}

static LLVMValueRef access_masked_piece(const Pieces *p, int first) {
    const Lowering *l = p->l;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(l->b);
    LLVMBasicBlockRef after = llvm_begin_if(l, lane_of(l, p->mask, first));
    LLVMBasicBlockRef body = LLVMGetInsertBlock(l->b);
    LLVMValueRef access = access_piece(p, first);
    llvm_end_if(l, after);
    if (p->value) return NULL;
    LLVMValueRef result = LLVMBuildPhi(l->b, LLVMTypeOf(access), "");
    LLVMAddIncoming(result, (LLVMValueRef[]){access, LLVMConstNull(LLVMTypeOf(access))},
                    (LLVMBasicBlockRef[]){body, before}, 2);
    return result;
}

static int piece_lanes(const Pieces *p) {
    if (llvm_lanes(p->address) > 1 || (p->mask && llvm_lanes(p->mask) > 1)) return 1;
    int bytes = p->inst->alignment < GPU_VECTOR_BYTES ? p->inst->alignment : GPU_VECTOR_BYTES;
    int most = bytes / dtype_size(p->inst->element);
    return most ? loop_dim_divisor(dim_of(p->inst->lanes), most) : 1;
}

LLVMValueRef lower_gpu_access(Lowering *l, const Inst *inst) {
    bool stores = inst->kind == INST_STORE || inst->kind == INST_SCATTER;
    Pieces p = {l, inst,
                lower_address(l, l->values[inst->operands[0]->id], inst->element, inst->dim)};
    if (stores) p.value = l->values[inst->operands[1]->id];
    if (inst->operand_count > 1 + stores) p.mask = l->values[inst->operands[1 + stores]->id];
    p.lanes = piece_lanes(&p);
    LLVMValueRef result = LLVMGetPoison(llvm_type(l, inst->element, inst->lanes));
    for (int first = 0; first < inst->lanes; first += p.lanes) {
        LLVMValueRef piece = p.mask ? access_masked_piece(&p, first) : access_piece(&p, first);
        if (!stores) result = move_lanes(l, result, first, piece, 0, p.lanes);
    }
    return result;
}
