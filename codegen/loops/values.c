/* Building the loop IR's functions and arithmetic. */
#include "codegen/loops/loop.h"

LoopFunction *loop_function_create(Arena *arena, DimPool *dims, const char *name) {
    LoopFunction *f = NEW(arena, LoopFunction);
    *f = (LoopFunction){arena, dims, name, .first_symbol = dim_pool_symbol_count(dims)};
    VEC_PUSH(arena, &f->open, &f->body);
    return f;
}

Inst *loop_append(LoopFunction *f, Inst inst, Inst *const *operands, int count) {
    inst.id = f->inst_count++;
    inst.operands = NEW_ARRAY(f->arena, Inst *, count);
    bool stretches = inst.lanes == 0;
    if (stretches) inst.lanes = 1;
    for (int i = 0; i < count; i++) {
        if (!operands[i]) continue;
        inst.operands[inst.operand_count++] = operands[i];
        if (stretches && operands[i]->lanes > inst.lanes) inst.lanes = operands[i]->lanes;
    }
    if (!dim_is_valid(inst.dim) || !dim_is_valid(inst.end)) f->overflowed = true;
    InstList *list = f->open.items[f->open.count - 1];
    Inst *copy = arena_copy(f->arena, &inst, sizeof inst);
    *(list->last ? &list->last->next : &list->first) = copy;
    list->last = copy;
    return copy;
}

Inst *loop_parameter(LoopFunction *f, DType dtype) {
    VEC_PUSH(f->arena, &f->parameters, dtype);
    return loop_append(f, (Inst){INST_PARAMETER, dtype, .integer = f->parameters.count - 1}, NULL,
                       0);
}

Inst *loop_int(LoopFunction *f, DType dtype, int64_t value) {
    return loop_append(f, (Inst){INST_CONSTANT, dtype, .integer = value}, NULL, 0);
}

Inst *loop_number(LoopFunction *f, DType dtype, double value) {
    if (!dtype_is_float(dtype)) return loop_int(f, dtype, (int64_t)value);
    return loop_append(f, (Inst){INST_CONSTANT, dtype, .real = value}, NULL, 0);
}

Inst *loop_unary(LoopFunction *f, Scalar scalar, Inst *x) {
    return LOOP_APPEND(f, ((Inst){INST_SCALAR, x->dtype, .scalar = scalar}), x);
}

Inst *loop_binary(LoopFunction *f, Scalar scalar, Inst *x, Inst *y) {
    bool compares = scalar >= SCALAR_EQ && scalar <= SCALAR_LE;
    return LOOP_APPEND(f, ((Inst){INST_SCALAR, compares ? BOOL : x->dtype, .scalar = scalar}), x,
                       y);
}

Inst *loop_with(LoopFunction *f, Scalar scalar, Inst *x, double y) {
    return loop_binary(f, scalar, x, loop_number(f, x->dtype, y));
}

Inst *loop_select(LoopFunction *f, Inst *condition, Inst *if_true, Inst *if_false) {
    if (condition->kind == INST_CONSTANT) return condition->integer ? if_true : if_false;
    Inst select = {INST_SCALAR, if_true->dtype, .scalar = SCALAR_SELECT,
                   .read_only = if_true->read_only && if_false->read_only};
    return LOOP_APPEND(f, select, condition, if_true, if_false);
}

Inst *loop_cast(LoopFunction *f, Inst *x, DType to) {
    if (x->dtype == to) return x;
    if (to == BOOL) return loop_with(f, SCALAR_NE, x, 0);
    return LOOP_APPEND(f, ((Inst){INST_SCALAR, to, .scalar = SCALAR_CAST}), x);
}

Inst *loop_bitcast(LoopFunction *f, Inst *x, DType to) {
    return LOOP_APPEND(f, ((Inst){INST_BITCAST, to}), x);
}

Inst *loop_fma(LoopFunction *f, Inst *a, Inst *b, Inst *c) {
    if (!dtype_is_float(a->dtype))
        return loop_binary(f, SCALAR_ADD, loop_binary(f, SCALAR_MUL, a, b), c);
    return LOOP_APPEND(f, ((Inst){INST_FMA, a->dtype}), a, b, c);
}

Inst *loop_shift(LoopFunction *f, Inst *x, int left) {
    return LOOP_APPEND(f, ((Inst){INST_SHIFT, x->dtype, .integer = left}), x);
}

Inst *loop_part(LoopFunction *f, Inst *x, int first, int lanes) {
    if (x->lanes == 1) return x;
    return LOOP_APPEND(f, ((Inst){INST_PART, x->dtype, lanes, .integer = first}), x);
}

Inst *loop_permute(LoopFunction *f, Inst *x, Inst *y, const uint8_t *sources) {
    return LOOP_APPEND(f, ((Inst){INST_PERMUTE, x->dtype, .integer = x->lanes, .data = sources}), x,
                       y);
}

void loop_transpose(LoopFunction *f, Inst **vectors, int count) {
    for (int block = count / 2; block; block /= 2) {
        for (int i = 0; i < count; i++) {
            if (i & block) continue;
            Inst *x = vectors[i], *y = vectors[i + block];
            vectors[i] =
                LOOP_APPEND(f, ((Inst){INST_WEAVE, x->dtype, count, .integer = block}), x, y);
            vectors[i + block] =
                LOOP_APPEND(f, ((Inst){INST_WEAVE, x->dtype, count, .integer = -block}), x, y);
        }
    }
}

Inst *loop_function_address(LoopFunction *f, const char *name) {
    return loop_append(f, (Inst){INST_FUNCTION, POINTER, .name = name}, NULL, 0);
}

void loop_call(LoopFunction *f, const char *name, Inst *const *arguments, int count) {
    loop_append(f, (Inst){INST_CALL, NO_VALUE, 1, .name = name}, arguments, count);
}

bool inst_is_true(const Inst *condition) {
    return condition->kind == INST_CONSTANT && condition->integer;
}

Inst *loop_and(LoopFunction *f, Inst *x, Inst *y) {
    if (x->kind == INST_CONSTANT) return x->integer ? y : x;
    if (y->kind == INST_CONSTANT) return y->integer ? x : y;
    return loop_binary(f, SCALAR_AND, x, y);
}

Inst *loop_not(LoopFunction *f, Inst *x) {
    return x->kind == INST_CONSTANT ? loop_int(f, BOOL, !x->integer) : loop_unary(f, SCALAR_NOT, x);
}
