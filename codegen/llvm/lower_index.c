/* Computing Dims. Terms are added in the order of their loops, so that the partial sums that an
 * inner loop does not change can be moved out of it. */
#include "codegen/llvm/lower.h"
#include "ir/core/dim_terms.h"

/* A sum in two parts, either of which may be NULL. */
typedef struct Parts {
    LLVMValueRef uniform, varying;
    const Scope *scope;
} Parts;

void bind_symbol(Lowering *l, Dim symbol, LLVMValueRef value) {
    int id = dim_symbol_id(symbol);
    void **slot = map_slot(l->symbols, &id, sizeof id);
    if (*slot) {
        VEC_PUSH(l->arena, &l->rebound, (Rebound){id, *slot});
        l->computed = map_create(l->arena);
    }
    *slot = value;
}

void restore_symbols(Lowering *l, int kept) {
    while (l->rebound.count > kept) {
        Rebound last = l->rebound.items[--l->rebound.count];
        *map_slot(l->symbols, &last.id, sizeof last.id) = last.before;
    }
}

static Parts *recall(Lowering *l, const void *what, DType dtype) {
    uintptr_t key[] = {(uintptr_t)what, dtype};
    void **slot = map_slot(l->computed, key, sizeof key);
    if (!*slot || ((Parts *)*slot)->scope->ended) {
        *slot = NEW(l->arena, Parts);
        ((Parts *)*slot)->scope = l->scope;
    }
    return *slot;
}

DType index_dtype(const Lowering *l, Dim d) {
    return l->backend->is_gpu && loop_dim_fits_i32(d) ? I32 : I64;
}

static LLVMValueRef resize(const Lowering *l, LLVMValueRef x, DType dtype) {
    return x ? LLVMBuildIntCast2(l->b, x, llvm_type(l, dtype, llvm_lanes(x)), true, "") : NULL;
}

static int wider(LLVMValueRef x, LLVMValueRef y) {
    return llvm_lanes(x) > 1 ? llvm_lanes(x) : llvm_lanes(y);
}

/* Either operand may be NULL, for none. */
static LLVMValueRef combine(const Lowering *l, LLVMOpcode opcode, LLVMValueRef x, LLVMValueRef y) {
    if (!x || !y) return x ? x : y;
    int lanes = wider(x, y);
    x = llvm_stretch(l, x, lanes);
    return LLVMBuildBinOp(l->b, opcode, x, llvm_stretch(l, y, lanes), "");
}

static LLVMValueRef extreme(const Lowering *l, const char *name, LLVMValueRef x, LLVMValueRef y) {
    int lanes = wider(x, y);
    LLVMValueRef arguments[2];
    arguments[0] = llvm_stretch(l, x, lanes);
    arguments[1] = llvm_stretch(l, y, lanes);
    return llvm_call_intrinsic(l, name, (LLVMTypeRef[]){LLVMTypeOf(arguments[0])}, 1, arguments, 2);
}

/* Vector units multiply by a reciprocal in 32 bits, but not in 64. */
static LLVMValueRef narrow_division(const Lowering *l, LLVMValueRef x, int64_t y) {
    int lanes = llvm_lanes(x);
    x = LLVMBuildTrunc(l->b, x, llvm_type(l, I32, lanes), "");
    x = LLVMBuildUDiv(l->b, x, llvm_int(l, I32, lanes, y), "");
    return LLVMBuildZExt(l->b, x, llvm_type(l, I64, lanes), "");
}

static bool fits_32_bits(Dim d) {
    return dim_proves_le(dim_of(0), d) && dim_proves_le(d, dim_of(INT32_MAX));
}

/* For a negative x, the floor of x / y is ~(~x / y). */
static LLVMValueRef floor_division(const Lowering *l, const Atom *atom, DType dtype, LLVMValueRef x,
                                   LLVMValueRef y) {
    if (dtype == I64 && llvm_lanes(x) > 1 && dim_is_constant(atom->right) &&
        fits_32_bits(atom->right) && fits_32_bits(atom->left))
        return narrow_division(l, x, atom->right.constant);
    if (!dim_is_constant(atom->right)) y = extreme(l, "llvm.smax", y, llvm_int(l, dtype, 1, 1));
    if (dim_proves_le(dim_of(0), atom->left)) return combine(l, LLVMUDiv, x, y);
    LLVMValueRef sign = combine(l, LLVMAShr, x, llvm_int(l, dtype, 1, 8 * dtype_size(dtype) - 1));
    return combine(l, LLVMXor, combine(l, LLVMUDiv, combine(l, LLVMXor, x, sign), y), sign);
}

/* In a type of its own. Sums and products may wrap on the way, but an atom's operands may not. */
static LLVMValueRef lower_atom(Lowering *l, const Atom *atom) {
    if (atom->name) return map_find(l->symbols, &atom->id, sizeof atom->id);
    Parts *known = recall(l, atom, I64);
    if (known->uniform) return known->uniform;
    DType dtype = index_dtype(l, atom->left) == I32 ? index_dtype(l, atom->right) : I64;
    LLVMValueRef x = lower_dim(l, atom->left, dtype), y = lower_dim(l, atom->right, dtype);
    if (atom->kind == ATOM_DIV)
        known->uniform = floor_division(l, atom, dtype, x, y);
    else
        known->uniform = extreme(l, atom->kind == ATOM_MIN ? "llvm.smin" : "llvm.smax", x, y);
    return known->uniform;
}

static Parts lower_sum(Lowering *l, const DimSum *sum, DType dtype) {
    if (!sum) return (Parts){0};
    Parts *parts = recall(l, sum, dtype);
    if (parts->uniform || parts->varying) return *parts;
    for (int i = 0; i < sum->count; i++) {
        Term term = sum->terms[i];
        LLVMValueRef product =
            term.coefficient == 1 ? NULL : llvm_int(l, dtype, 1, term.coefficient);
        for (int j = 0; j < term.product->degree; j++)
            product = combine(l, LLVMMul, product,
                              resize(l, lower_atom(l, term.product->atoms[j]), dtype));
        LLVMValueRef *part = llvm_lanes(product) > 1 ? &parts->varying : &parts->uniform;
        *part = combine(l, LLVMAdd, *part, product);
    }
    return *parts;
}

LLVMValueRef lower_dim(Lowering *l, Dim d, DType dtype) {
    DType own = index_dtype(l, d);
    Parts parts = lower_sum(l, d.sum, own);
    LLVMValueRef constant = d.constant || !d.sum ? llvm_int(l, own, 1, d.constant) : NULL;
    return resize(
        l, combine(l, LLVMAdd, combine(l, LLVMAdd, parts.uniform, constant), parts.varying), dtype);
}

/* The constant is added on its own, where it can become part of the instruction. */
LLVMValueRef lower_address(Lowering *l, LLVMValueRef base, DType element, Dim offset) {
    Parts parts = lower_sum(l, offset.sum, index_dtype(l, offset));
    LLVMValueRef steps[] = {resize(l, parts.uniform, I64),
                            offset.constant ? llvm_int(l, I64, 1, offset.constant) : NULL,
                            resize(l, parts.varying, I64)};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (steps[i]) base = LLVMBuildGEP2(l->b, llvm_type(l, element, 1), base, &steps[i], 1, "");
    return base;
}
