/* The matrix product. */
#include "ir/ops/families.h"

static void infer_matmul(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *y = op_operand(op, 1);
    Dims left = value_shape(x), right = value_shape(y);
    if (!expect_number(b, op, x) || !expect_same_dtype(b, op, x, y)) return;
    if (left.count < 2 || right.count < 2) {
        ir_error(b, "matmul: expected matrices, found %s and %s", ir_type_name(b, x),
                 ir_type_name(b, y));
        return;
    }
    ir_require(b, left.at[left.count - 1], RELATION_EQUAL, right.at[right.count - 2],
               "the columns of %s must match the rows of %s", ir_type_name(b, x),
               ir_type_name(b, y));
    Dims batch = broadcast_shapes(b, dims_slice(left, 0, left.count - 2),
                                  dims_slice(right, 0, right.count - 2));
    results[0] = (Type){value_dtype(x),
                        dims_join(batch, DIMS(left.at[left.count - 2], right.at[right.count - 1]))};
}

const OpDef matmul_ops[] = {
    {"matmul", "[batch..., m, k] by [batch..., k, n]", CLASS_CONTRACTION, .operands = 2,
     .infer = infer_matmul},
    {0},
};

Value *ir_matmul(Builder *b, Value *x, Value *y) { return ir_binary(b, "matmul", x, y); }
