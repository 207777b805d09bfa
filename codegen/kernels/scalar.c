#include "codegen/kernels/scalar.h"

#include <math.h>

static bool cannot_be_nan(const Inst *x) {
    return !dtype_is_float(x->dtype) || (x->kind == INST_CONSTANT && !isnan(x->real));
}

/* One compare and select, which is one instruction, already passes on a NaN in y. */
static Inst *emit_extreme(LoopFunction *f, Scalar scalar, Inst *x, Inst *y) {
    if (cannot_be_nan(y) && !cannot_be_nan(x)) return emit_extreme(f, scalar, y, x);
    Inst *x_wins =
        scalar == SCALAR_MIN ? loop_binary(f, SCALAR_LT, x, y) : loop_binary(f, SCALAR_LT, y, x);
    Inst *result = loop_select(f, x_wins, x, y);
    return cannot_be_nan(x) ? result : loop_select(f, loop_binary(f, SCALAR_NE, x, x), x, result);
}

/* The machine traps on a divisor of 0, and on the lowest integer over -1. */
static Inst *emit_integer_division(LoopFunction *f, Scalar scalar, Inst *x, Inst *y) {
    if (y->kind == INST_CONSTANT && y->integer > 0) return loop_binary(f, scalar, x, y);
    Inst *by_zero = loop_with(f, SCALAR_EQ, y, 0);
    Inst *by_minus_one = y->dtype == U8 ? loop_int(f, BOOL, false) : loop_with(f, SCALAR_EQ, y, -1);
    Inst *traps = loop_binary(f, SCALAR_OR, by_zero, by_minus_one);
    Inst *result = loop_binary(f, scalar, x, loop_select(f, traps, loop_int(f, y->dtype, 1), y));
    if (scalar == SCALAR_REM) return result;
    result = loop_select(f, by_minus_one, loop_unary(f, SCALAR_NEG, x), result);
    return loop_select(f, by_zero, loop_int(f, y->dtype, 0), result);
}

Inst *emit_combine(LoopFunction *f, Scalar scalar, Inst *x, Inst *y) {
    if (scalar == SCALAR_MIN || scalar == SCALAR_MAX) return emit_extreme(f, scalar, x, y);
    if ((scalar == SCALAR_DIV || scalar == SCALAR_REM) && !dtype_is_float(x->dtype))
        return emit_integer_division(f, scalar, x, y);
    return loop_binary(f, scalar, x, y);
}

Inst *emit_identity(LoopFunction *f, Scalar scalar, DType dtype) {
    dtype = register_dtype(dtype);
    if (scalar != SCALAR_MIN && scalar != SCALAR_MAX)
        return loop_number(f, dtype, scalar == SCALAR_MUL);
    double infinity = scalar == SCALAR_MIN ? INFINITY : -INFINITY;
    if (dtype_is_float(dtype)) return loop_number(f, dtype, infinity);
    Tensor saturated = {dtype, .data = &(int64_t){0}};
    tensor_set_float(&saturated, 0, infinity);
    return loop_int(f, dtype, tensor_get_int(&saturated, 0));
}

static Inst *emit_unary(LoopFunction *f, Scalar scalar, Inst *x) {
    if (x->dtype == F32 && scalar == SCALAR_EXP) return emit_exp(f, x);
    if (x->dtype == F32 && scalar == SCALAR_LOG) return emit_log(f, x);
    if (x->dtype == F32 && scalar == SCALAR_TANH) return emit_tanh(f, x);
    if (x->dtype == F32 && scalar == SCALAR_ERF) return emit_erf(f, x);
    return loop_unary(f, scalar, x);
}

Inst *emit_scalar(LoopFunction *f, Scalar scalar, Inst *const *operands, DType dtype) {
    Inst *x = operands[0];
    if (scalar == SCALAR_SELECT) return loop_select(f, x, operands[1], operands[2]);
    if (scalar == SCALAR_CAST)
        x = loop_cast(f, x, register_dtype(dtype));
    else
        x = operands[1] ? emit_combine(f, scalar, x, operands[1]) : emit_unary(f, scalar, x);
    return round_to(f, x, dtype);
}
