/* The matrix product. */
#include "ir/core/kernel.h"
#include "ir/ops/families.h"

bool expect_precision(Builder *b, const Op *op) {
    const char *name = op_string(op, "precision");
    const Value *x = op_operand(op, 0);
    Precision precision = contraction_precision(op);
    DType dtype = precision == PRECISION_BF16 ? BF16 : F32;
    if (!*name) return true;
    if (precision == PRECISION_FP32)
        ir_error(b, "%s: expected the precision tf32 or bf16, found '%s'", op_name(op), name);
    else if (op_is_depthwise_conv(op))
        ir_error(b, "conv: a depthwise one takes no precision");
    else if (value_dtype(x) != dtype)
        ir_error(b, "%s: expected %s operands for the precision %s, found %s", op_name(op),
                 dtype_name(dtype), name, ir_type_name(b, x));
    else
        return true;
    return false;
}

DType contraction_dtype(const Op *op) {
    return contraction_precision(op) == PRECISION_FP32 ? value_dtype(op_operand(op, 0)) : F32;
}

static void infer_matmul(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *y = op_operand(op, 1);
    Dims left = value_shape(x), right = value_shape(y);
    if (!expect_number(b, op, x) || !expect_same_dtype(b, op, x, y) || !expect_precision(b, op))
        return;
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
    results[0] = (Type){contraction_dtype(op),
                        dims_join(batch, DIMS(left.at[left.count - 2], right.at[right.count - 1]))};
}

static Value *transposed(Builder *b, Value *x) {
    int rank = value_rank(x);
    if (value_is_poison(x)) return x;
    Ints perm = ints_range(0, rank);
    perm.at[rank - 2] = rank - 1;
    perm.at[rank - 1] = rank - 2;
    return ir_transpose(b, x, perm);
}

/* The rows of all of x's matrices, as one. */
static Value *stacked(Builder *b, Value *x) {
    int last = value_rank(x) - 1;
    Dim rows = dims_product(dims_slice(value_shape(x), 0, last));
    return ir_reshape(b, x, DIMS(rows, value_dim(x, last)));
}

static void matmul_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *y = op_operand(op, 1), *dy = g->dy[0];
    g->dx[0] = ir_matmul(b, dy, transposed(b, y));
    /* For a matrix that the whole batch shares, one product also sums over the batch. */
    if (dim_is(dims_product(dims_slice(value_shape(y), 0, value_rank(y) - 2)), 1)) {
        x = stacked(b, x);
        dy = stacked(b, dy);
    }
    g->dx[1] = ir_matmul(b, transposed(b, x), dy);
}

const OpDef matmul_ops[] = {
    {"matmul", "[batch..., m, k] by [batch..., k, n]", CLASS_CONTRACTION, .operands = 2,
     .attrs = ATTR_DEFS({"precision", ATTR_STRING, ATTR_DEFAULTED}), .infer = infer_matmul,
     .grad = matmul_gradient},
    {0},
};

Value *ir_matmul(Builder *b, Value *x, Value *y) { return ir_binary(b, "matmul", x, y); }
