/* What is known of a value before the program runs: that it is constant or invariant, or, for
 * the small integer tensors of shape arithmetic, each of its elements as a Dim. */
#include <string.h>

#include "ir/core/internal.h"

/* Generating a value this large in its consumer's loop beats storing it with the weights. */
enum { LARGEST_STORED_EXPANSION = 1 << 14 };

const Tensor *value_constant(const Value *value) {
    const Op *op = value->op;
    if (!op) return NULL;
    if (op->param) return param_is_constant(op->param) ? &op->param->tensor : NULL;
    return op_is(op, "constant") ? &op->attrs[0].tensor : NULL;
}

bool value_is_invariant(const Value *value) { return value->invariant; }

bool value_known_elements(const Value *value, Dim elements[MAX_KNOWN], int *count) {
    if (!value->known) return false;
    *count = (int)dims_product(value->type.shape).constant;
    memcpy(elements, value->known, sizeof(Dim) * (size_t)*count);
    return true;
}

static bool is_invariant(const Op *op) {
    if (op->param) return !param_is_mutable(op->param);
    if (op_class(op) == CLASS_COLLECTIVE) return false;
    if (op->body || op_is(op, "unpack") || op_is(op, "check")) return false;
    for (int i = 0; i < op->operand_count; i++)
        if (!op->operands[i].value->invariant) return false;
    for (int i = 0; i < op->attr_count; i++)
        if (op->attrs[i].kind == ATTR_DIMS && !dims_are_constant(op->attrs[i].dims)) return false;
    for (int i = 0; i < op->result_count; i++)
        if (!dims_are_constant(op->results[i]->type.shape)) return false;
    return !(op_is(op, "broadcast") || op_is(op, "iota")) ||
           dims_product(op->results[0]->type.shape).constant <= LARGEST_STORED_EXPANSION;
}

static Dim unknown(void) { return dim_of(INT64_MIN); }

static Dim element_of(const Value *value, Dims index) {
    return value->known[dims_flatten(index, value->type.shape).constant];
}

static Dim operand_element(const Op *op, int operand, Dims index) {
    const Value *value = op_operand(op, operand);
    return value ? element_of(value, dims_broadcast_index(index, value->type.shape)) : unknown();
}

/* 1 or 0 if `a < b` is decided for every size. */
static Dim is_less(Dim a, Dim b) {
    if (dim_proves_lt(a, b)) return dim_of(1);
    return dim_proves_le(b, a) ? dim_of(0) : unknown();
}

static Dim differs(Dim a, Dim b) {
    if (dim_equal(a, b)) return dim_of(0);
    return dim_proves_lt(a, b) || dim_proves_lt(b, a) ? dim_of(1) : unknown();
}

/* `div` and `rem` round toward zero and Dims round down; they agree when nothing is negative. */
static Dim divided(Scalar scalar, Dim x, Dim y) {
    if (dim_is_constant(x) && dim_is_constant(y) && y.constant)
        return dim_of(scalar == SCALAR_DIV ? x.constant / y.constant : x.constant % y.constant);
    if (!dim_proves_le(dim_of(0), x) || !dim_proves_le(dim_of(1), y)) return unknown();
    return scalar == SCALAR_DIV ? dim_div(x, y) : dim_mod(x, y);
}

/* The functions that reductions use too. */
static Dim combined(Scalar scalar, Dim x, Dim y) {
    switch (scalar) {
    case SCALAR_ADD: return dim_add(x, y);
    case SCALAR_MUL: return dim_mul(x, y);
    case SCALAR_MIN: return dim_min(x, y);
    case SCALAR_MAX: return dim_max(x, y);
    default: return unknown();
    }
}

static Dim elementwise_element(const Op *op, Dims index) {
    Dim x = operand_element(op, 0, index), y = operand_element(op, 1, index);
    bool logical = op->results[0]->type.dtype == BOOL;
    switch (op->def->scalar) {
    case SCALAR_NEG: return dim_times(x, -1);
    case SCALAR_ABS: return dim_max(x, dim_times(x, -1));
    case SCALAR_SUB: return dim_sub(x, y);
    case SCALAR_DIV:
    case SCALAR_REM: return divided(op->def->scalar, x, y);
    case SCALAR_LT: return is_less(x, y);
    case SCALAR_LE: return is_less(x, dim_plus(y, 1));
    case SCALAR_NE: return differs(x, y);
    case SCALAR_EQ: return dim_sub(dim_of(1), differs(x, y));
    case SCALAR_NOT: return logical ? dim_sub(dim_of(1), x) : unknown();
    case SCALAR_AND: return logical ? dim_min(x, y) : unknown();
    case SCALAR_OR: return logical ? dim_max(x, y) : unknown();
    case SCALAR_XOR: return logical ? differs(x, y) : unknown();
    case SCALAR_SELECT: return operand_element(op, x.constant ? 1 : 2, index);
    case SCALAR_CAST: return logical ? differs(x, dim_of(0)) : x;
    case SCALAR_CHECK: return dim_is(y, 1) ? x : unknown();
    default: return combined(op->def->scalar, x, y);
    }
}

static Dim concat_element(const Op *op, Dims index) {
    int axis = (int)op_int(op, "axis"), part = 0;
    while (index.at[axis].constant >= value_dim(op_operand(op, part), axis).constant)
        index.at[axis] = dim_sub(index.at[axis], value_dim(op_operand(op, part++), axis));
    return element_of(op_operand(op, part), index);
}

static Dim gather_element(const Op *op, Dims index) {
    const Value *x = op_operand(op, 0), *indices = op_operand(op, 1);
    int axis = (int)op_int(op, "axis"), end = axis + value_rank(indices);
    Dim chosen = element_of(indices, dims_slice(index, axis, end));
    if (!dim_is_constant(chosen) || chosen.constant < 0 ||
        chosen.constant >= value_dim(x, axis).constant)
        return unknown();
    Dims outer = dims_join(dims_slice(index, 0, axis), DIMS(chosen));
    return element_of(x, dims_join(outer, dims_slice(index, end, index.count)));
}

/* Only of a vector, such as a shape. */
static Dim reduced_element(const Op *op) {
    const Value *x = op_operand(op, 0);
    if (value_rank(x) != 1 || op_ints(op, "axes").count != 1 || dim_is(value_dim(x, 0), 0))
        return unknown();
    Dim total = x->known[0];
    for (int i = 1; i < value_dim(x, 0).constant; i++)
        total = combined(op->def->scalar, total, x->known[i]);
    return total;
}

static Dim result_element(const Op *op, int position) {
    Dims index = dims_unflatten(dim_of(position), op->results[0]->type.shape);
    const Tensor *data = value_constant(op->results[0]);
    if (data) return data->data ? dim_of(tensor_get_int(data, position)) : unknown();
    if (op_is(op, "dims")) return op_dims(op, "values").at[position];
    if (op_is(op, "iota")) return index.at[op_int(op, "axis")];
    if (op_is(op, "concat")) return concat_element(op, index);
    if (op_is(op, "gather")) return gather_element(op, index);
    if (op_class(op) == CLASS_ELEMENTWISE) return elementwise_element(op, index);
    if (op_class(op) == CLASS_REDUCE) return reduced_element(op);
    if (op_class(op) != CLASS_VIEW) return unknown();
    index = op->def->index(op, index);
    return dims_are_constant(index) ? element_of(op_operand(op, 0), index) : unknown();
}

static bool fits_32_bits(int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }

/* Arithmetic on open sizes is taken to fit in 32 bits if it does at their typical values; anything
 * that would wrap is left to run time. */
static bool fits(Dim element, DType dtype) {
    if (!dim_is_valid(element)) return false;
    if (dtype == I64) return true;
    if (dtype == BOOL) return dim_is_constant(element);
    return fits_32_bits(element.constant) && fits_32_bits(dim_typical(element));
}

static const Dim *track_elements(const Op *op) {
    Type type = op->results[0]->type;
    if (type.dtype != I32 && type.dtype != I64 && type.dtype != BOOL) return NULL;
    int64_t count = dims_product(type.shape).constant;
    if (!dims_are_constant(type.shape) || count > MAX_KNOWN) return NULL;
    for (int i = 0; i < op->operand_count; i++)
        if (!op->operands[i].value->known) return NULL;

    Dim elements[MAX_KNOWN];
    for (int i = 0; i < count; i++) {
        elements[i] = result_element(op, i);
        if (!fits(elements[i], type.dtype)) return NULL;
    }
    return arena_copy(op->parent->function->program->arena, elements, sizeof(Dim) * (size_t)count);
}

bool op_derive_facts(Op *op) {
    if (op->result_count == 0) return false;
    Value *first = op->results[0];
    bool invariant = is_invariant(op);
    const Dim *known = op->result_count == 1 && !op->body ? track_elements(op) : NULL;
    size_t size = known ? sizeof(Dim) * (size_t)dims_product(first->type.shape).constant : 0;
    bool same = known && first->known ? !memcmp(known, first->known, size) : known == first->known;
    if (same && invariant == first->invariant) return false;
    first->known = known;
    for (int i = 0; i < op->result_count; i++) op->results[i]->invariant = invariant;
    return true;
}

void program_refresh_facts(Program *program) {
    for (int i = 0; i < program->functions.count; i++)
        FOR_EACH_NESTED_OP (op, program->functions.items[i]) op_derive_facts(op);
}
