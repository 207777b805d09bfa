/* Checks that the type rules of several families share. */
#include <inttypes.h>

#include "ir/ops/families.h"

bool expect_axis(Builder *b, const Op *op, int64_t axis, int rank) {
    if (axis >= 0 && axis < rank) return true;
    ir_error(b, "%s: expected an axis in [0, %d), found %" PRId64, op_name(op), rank, axis);
    return false;
}

bool expect_float(Builder *b, const Op *op, const Value *x) {
    if (dtype_is_float(value_dtype(x))) return true;
    ir_error(b, "%s: expected floats, found %s", op_name(op), ir_type_name(b, x));
    return false;
}

bool expect_floats(Builder *b, const Op *op) {
    for (int i = 0; i < op_operand_count(op); i++)
        if (!expect_float(b, op, op_operand(op, i))) return false;
    return true;
}

bool expect_number(Builder *b, const Op *op, const Value *x) {
    if (value_dtype(x) != BOOL) return true;
    ir_error(b, "%s: expected numbers, found %s", op_name(op), ir_type_name(b, x));
    return false;
}

bool expect_same_dtype(Builder *b, const Op *op, const Value *x, const Value *y) {
    if (value_dtype(x) == value_dtype(y)) return true;
    ir_error(b, "%s: expected operands of one element type, found %s and %s", op_name(op),
             ir_type_name(b, x), ir_type_name(b, y));
    return false;
}

bool expect_length(Builder *b, const Op *op, const char *attr, int found, int count) {
    if (found == count) return true;
    ir_error(b, "%s: expected %d items in '%s', found %d", op_name(op), count, attr, found);
    return false;
}

Dim unify_sizes(Builder *b, Dim x, Dim y, int axis) {
    ir_require(b, y, RELATION_EQUAL, x, "the operands must agree on axis %d", axis);
    return dim_is_constant(y) ? y : x;
}

Dims broadcast_shapes(Builder *b, Dims x, Dims y) {
    int rank = x.count > y.count ? x.count : y.count;
    x = dims_join(dims_repeat(rank - x.count, dim_of(1)), x);
    y = dims_join(dims_repeat(rank - y.count, dim_of(1)), y);
    for (int i = 0; i < rank; i++) {
        if (dim_is(x.at[i], 1))
            x.at[i] = y.at[i];
        else if (!dim_is(y.at[i], 1))
            x.at[i] = unify_sizes(b, x.at[i], y.at[i], i);
    }
    return x;
}
