/* Element types that are stored differently from how they are computed: bool, f16 and bf16.
 * The 16-bit floats are converted with integer operations, which vectorise on every target and
 * need no helper library. */
#include "codegen/kernels/scalar.h"

enum { SIGN_16 = 0x8000, EXPONENT_SHIFT = 23, DROPPED_BITS = 13, REBIAS = (127 - 15) << 23 };

DType register_dtype(DType dtype) { return dtype == F16 || dtype == BF16 ? F32 : dtype; }

DType memory_dtype(DType dtype) {
    if (dtype == BOOL) return U8;
    return dtype == F16 || dtype == BF16 ? I16 : dtype;
}

static Inst *from_f16(LoopFunction *f, Inst *half) {
    Inst *size = loop_with(f, SCALAR_AND, half, SIGN_16 - 1);
    Inst *normal = loop_with(f, SCALAR_ADD, loop_shift(f, size, DROPPED_BITS), REBIAS);
    Inst *special = loop_with(f, SCALAR_ADD, normal, REBIAS); /* all ones in the exponent */
    Inst *tiny = loop_bitcast(f, loop_with(f, SCALAR_MUL, loop_cast(f, size, F32), 0x1p-24), I32);
    Inst *bits = loop_select(f, loop_with(f, SCALAR_LT, size, 0x7c00), normal, special);
    bits = loop_select(f, loop_with(f, SCALAR_LT, size, 0x400), tiny, bits);
    Inst *sign = loop_shift(f, loop_with(f, SCALAR_AND, half, SIGN_16), 16);
    return loop_bitcast(f, loop_binary(f, SCALAR_OR, bits, sign), F32);
}

/* Drops the low bits, rounding halves to even. */
static Inst *round_off(LoopFunction *f, Inst *bits, int dropped) {
    Inst *odd = loop_with(f, SCALAR_AND, loop_shift(f, bits, -dropped), 1);
    Inst *raised = loop_with(f, SCALAR_ADD, bits, (1 << (dropped - 1)) - 1);
    return loop_shift(f, loop_binary(f, SCALAR_ADD, raised, odd), -dropped);
}

static Inst *to_f16(LoopFunction *f, Inst *x) {
    Inst *size = loop_unary(f, SCALAR_ABS, x);
    Inst *normal =
        round_off(f, loop_with(f, SCALAR_SUB, loop_bitcast(f, size, I32), REBIAS), DROPPED_BITS);
    /* Adding a half leaves the multiples of 2^-24, rounded, in the low bits. */
    Inst *tiny = loop_bitcast(f, loop_with(f, SCALAR_ADD, size, 0.5), I32);
    tiny = loop_with(f, SCALAR_SUB, tiny, 126 << EXPONENT_SHIFT);
    Inst *half = loop_select(f, loop_with(f, SCALAR_LT, size, 0x1p-14), tiny, normal);
    Inst *finite = loop_with(f, SCALAR_LT, size, 65520);
    half = loop_select(f, finite, half, loop_int(f, I32, 0x7c00));
    Inst *is_nan = loop_binary(f, SCALAR_NE, x, x);
    half = loop_select(f, is_nan, loop_int(f, I32, 0x7e00), half);
    Inst *sign = loop_with(f, SCALAR_AND, loop_shift(f, loop_bitcast(f, x, I32), -16), SIGN_16);
    return loop_binary(f, SCALAR_OR, half, sign);
}

static Inst *to_bf16(LoopFunction *f, Inst *x) {
    Inst *bits = loop_bitcast(f, x, I32);
    Inst *quiet = loop_with(f, SCALAR_OR, loop_shift(f, bits, -16), 0x40);
    Inst *rounded = round_off(f, bits, 16);
    return loop_select(f, loop_binary(f, SCALAR_NE, x, x), quiet, rounded);
}

Inst *from_memory(LoopFunction *f, Inst *bits, DType dtype) {
    if (dtype == F16) return from_f16(f, loop_cast(f, bits, I32));
    if (dtype == BF16) return loop_bitcast(f, loop_shift(f, loop_cast(f, bits, I32), 16), F32);
    return loop_cast(f, bits, dtype);
}

Inst *to_memory(LoopFunction *f, Inst *x, DType dtype) {
    if (dtype == F16) x = to_f16(f, x);
    if (dtype == BF16) x = to_bf16(f, x);
    return loop_cast(f, x, memory_dtype(dtype));
}

Inst *round_to(LoopFunction *f, Inst *x, DType dtype) {
    return register_dtype(dtype) == dtype ? x : from_memory(f, to_memory(f, x, dtype), dtype);
}

Inst *round_to_tf32(LoopFunction *f, Inst *x) {
    Inst *raised = loop_with(f, SCALAR_ADD, loop_bitcast(f, x, I32), 1 << (TF32_DROPPED_BITS - 1));
    Inst *rounded =
        loop_bitcast(f, loop_with(f, SCALAR_AND, raised, -(1 << TF32_DROPPED_BITS)), F32);
    return loop_select(f, loop_binary(f, SCALAR_NE, x, x), x, rounded);
}
