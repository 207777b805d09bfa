/* The loop IR's functions and control flow in LLVM IR. */
#include "codegen/llvm/lower.h"

static void lower_list(Lowering *l, InstList list);

static LLVMBasicBlockRef new_block(const Lowering *l, const char *name) {
    return LLVMAppendBasicBlockInContext(l->context, l->function, name);
}

/* Keeps the blocks in the order of the source, for whoever reads the IR. */
static void continue_in(const Lowering *l, LLVMBasicBlockRef block) {
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(l->b));
    LLVMPositionBuilderAtEnd(l->b, block);
}

static DType counter_dtype(const Lowering *l, const Inst *loop) {
    bool wide = index_dtype(l, loop->dim) == I64 || index_dtype(l, loop->end) == I64 ||
                (loop->operand_count && index_dtype(l, loop->operands[0]->dim) == I64);
    return wide ? I64 : I32;
}

/* Tested at the bottom, which is the form that LLVM's loop passes and the hardware like. */
static void lower_loop(Lowering *l, const Inst *loop) {
    DType dtype = counter_dtype(l, loop);
    LLVMValueRef first = lower_dim(l, loop->dim, dtype), end = lower_dim(l, loop->end, dtype);
    LLVMValueRef step = loop->operand_count ? lower_dim(l, loop->operands[0]->dim, dtype) : NULL;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(l->b), body = new_block(l, "loop"),
                      after = new_block(l, "done");
    if (dim_proves_lt(loop->dim, loop->end))
        LLVMBuildBr(l->b, body);
    else
        LLVMBuildCondBr(l->b, LLVMBuildICmp(l->b, LLVMIntSLT, first, end, ""), body, after);

    continue_in(l, body);
    LLVMValueRef index = LLVMBuildPhi(l->b, llvm_type(l, dtype, 1), "");
    bind_symbol(l, loop->symbol, index);
    lower_list(l, loop->body);
    /* A last long step may pass the largest signed number, but not the largest unsigned one. */
    LLVMValueRef next = step ? LLVMBuildNUWAdd(l->b, index, step, "")
                             : LLVMBuildNSWAdd(l->b, index, llvm_int(l, dtype, 1, 1), "");
    LLVMAddIncoming(index, (LLVMValueRef[]){first, next},
                    (LLVMBasicBlockRef[]){before, LLVMGetInsertBlock(l->b)}, 2);
    LLVMBuildCondBr(l->b, LLVMBuildICmp(l->b, step ? LLVMIntULT : LLVMIntNE, next, end, ""), body,
                    after);
    continue_in(l, after);
}

LLVMBasicBlockRef llvm_begin_if(const Lowering *l, LLVMValueRef condition) {
    LLVMBasicBlockRef body = new_block(l, "then"), after = new_block(l, "after");
    LLVMBuildCondBr(l->b, condition, body, after);
    continue_in(l, body);
    return after;
}

void llvm_end_if(const Lowering *l, LLVMBasicBlockRef after) {
    LLVMBuildBr(l->b, after);
    continue_in(l, after);
}

static void lower_when(Lowering *l, const Inst *when) {
    LLVMBasicBlockRef after = llvm_begin_if(l, llvm_operand(l, when, 0));
    lower_list(l, when->body);
    llvm_end_if(l, after);
}

static void lower_while(Lowering *l, const Inst *loop) {
    LLVMBasicBlockRef test = new_block(l, "test"), body = new_block(l, "round"),
                      after = new_block(l, "done");
    LLVMBuildBr(l->b, test);
    continue_in(l, test);
    LLVMBuildCondBr(l->b, LLVMBuildLoad2(l->b, llvm_type(l, BOOL, 1), llvm_operand(l, loop, 0), ""),
                    body, after);
    continue_in(l, body);
    lower_list(l, loop->body);
    LLVMBuildBr(l->b, test);
    continue_in(l, after);
}

static LLVMValueRef lane_numbers(const Lowering *l, int lanes) {
    LLVMValueRef *numbers = NEW_ARRAY(l->arena, LLVMValueRef, lanes);
    for (int i = 0; i < lanes; i++) numbers[i] = llvm_int(l, I64, 1, i);
    return LLVMConstVector(numbers, (unsigned)lanes);
}

static LLVMValueRef lower_call(const Lowering *l, const Inst *call) {
    LLVMValueRef *arguments = NEW_ARRAY(l->arena, LLVMValueRef, call->operand_count);
    for (int i = 0; i < call->operand_count; i++) arguments[i] = llvm_operand(l, call, i);
    return llvm_call(l, call->name, llvm_type(l, NO_VALUE, 1), arguments, call->operand_count);
}

/* The function may be defined in another module, or later in this one. */
static LLVMValueRef find_function(const Lowering *l, const char *name, const DType *parameters,
                                  int count) {
    LLVMValueRef function = LLVMGetNamedFunction(l->module, name);
    if (function) return function;
    LLVMTypeRef *types = NEW_ARRAY(l->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++) types[i] = llvm_type(l, parameters[i], 1);
    function =
        LLVMAddFunction(l->module, name,
                        LLVMFunctionType(llvm_type(l, NO_VALUE, 1), types, (unsigned)count, false));
    LLVMSetVisibility(function, LLVMHiddenVisibility);
    return function;
}

LLVMValueRef lower_common(Lowering *l, const Inst *inst) {
    static const DType kernel_parameters[] = {POINTER, POINTER, POINTER, I64, I64};
    switch (inst->kind) {
    case INST_PARAMETER: return LLVMGetParam(l->function, (unsigned)inst->integer);
    case INST_CONSTANT:
        if (dtype_is_float(inst->dtype))
            return LLVMConstReal(llvm_type(l, inst->dtype, 1), inst->real);
        return llvm_int(l, inst->dtype, 1, inst->integer);
    case INST_FUNCTION:
        return find_function(l, inst->name, kernel_parameters, COUNT_OF(kernel_parameters));
    case INST_INDEX: return lower_dim(l, inst->dim, I64);
    case INST_LET: bind_symbol(l, inst->symbol, llvm_operand(l, inst, 0)); return NULL;
    case INST_LANE: bind_symbol(l, inst->symbol, lane_numbers(l, inst->lanes)); return NULL;
    case INST_SCALAR:
    case INST_FMA:
    case INST_SHIFT:
    case INST_BITCAST:
    case INST_WEAVE:
    case INST_PERMUTE:
    case INST_PART: return lower_arithmetic(l, inst);
    case INST_CALL: return lower_call(l, inst);
    case INST_LOOP: lower_loop(l, inst); return NULL;
    case INST_WHILE: lower_while(l, inst); return NULL;
    case INST_WHEN: lower_when(l, inst); return NULL;
    default: return lower_memory(l, inst);
    }
}

static void lower_list(Lowering *l, InstList list) {
    Scope *outer = l->scope;
    int rebound = l->rebound.count;
    l->scope = NEW(l->arena, Scope);
    for (const Inst *inst = list.first; inst; inst = inst->next)
        l->values[inst->id] = l->backend->lower_inst(l, inst);
    l->scope->ended = true;
    l->scope = outer;
    restore_symbols(l, rebound);
}

void lower_to_llvm(LLVMModuleRef module, const LoopFunction *source, const Backend *backend,
                   const Target *target) {
    Arena *arena = arena_create();
    LLVMContextRef context = LLVMGetModuleContext(module);
    Lowering l = {arena,
                  source,
                  context,
                  module,
                  .b = LLVMCreateBuilderInContext(context),
                  LLVMCreateBuilderInContext(context),
                  NEW_ARRAY(arena, LLVMValueRef, source->inst_count),
                  map_create(arena),
                  map_create(arena),
                  .backend = backend,
                  target};
    l.function =
        find_function(&l, source->name, source->parameters.items, source->parameters.count);
    llvm_add_flag(l.function, "nounwind");
    backend->add_attributes(&l);
    LLVMPositionBuilderAtEnd(l.entry, new_block(&l, "entry"));
    LLVMBasicBlockRef start = new_block(&l, "start");
    LLVMPositionBuilderAtEnd(l.b, start);
    lower_list(&l, source->body);
    LLVMBuildRetVoid(l.b);
    LLVMBuildBr(l.entry, start);
    LLVMDisposeBuilder(l.b);
    LLVMDisposeBuilder(l.entry);
    arena_destroy(arena);
}
