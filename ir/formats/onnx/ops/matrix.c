/* Matrix products and determinants. */
#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/einsum.h"

static Value *matmul(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_matmul_or_dot(n->b, x, arg_value(n, "y"));
}

static Value *gemm(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "a"), *y = arg_value(n, "b"), *bias = arg_optional(n, "c");
    if (!node_check_rank(n, x, 1, MAX_RANK) || !node_check_rank(n, y, 2, 2)) return node_skip(n);
    double alpha = arg_float(n, "alpha", 1), beta = arg_float(n, "beta", 1);
    x = transposed_if(b, x, arg_bool(n, "transA", false));
    y = transposed_if(b, y, arg_bool(n, "transB", false));

    Value *z = widened(b, ir_matmul_or_dot(b, x, y));
    if (alpha != trunc(alpha) || beta != trunc(beta)) z = as_real(b, z);
    z = times(b, z, alpha);
    if (bias && beta != 0) z = ir_add(b, z, times(b, cast_like(b, bias, z), beta));
    return cast_like(b, z, x);
}

/* Each row is multiplied by the matrices of the groups that it has chosen. */
static Value *grouped_matmul(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *weights = arg_value(n, "weights");
    Value *groups = arg_value(n, "group_indices"), *bias = arg_optional(n, "bias");
    if (!node_check_rank(n, x, 2, 2) || !node_check_rank(n, weights, 3, 3) ||
        !node_check_rank(n, groups, 2, 2))
        return node_skip(n);
    groups = checked_below(b, ir_cast(b, groups, I64), value_dim(weights, 0),
                           "expected the number of a group");

    weights = ir_gather(b, transposed_if(b, weights, arg_bool(n, "transB", false)), groups, 0);
    Value *z =
        drop_axes(b, ir_matmul(b, insert_axis(b, insert_axis(b, x, 1), 1), weights), INTS(2));
    return bias ? ir_add(b, z, ir_gather(b, bias, groups, 0)) : z;
}

static Value *einsum(Node *n) {
    Values operands = arg_values(n, "x");
    if (!arg_required(n, "equation")) return node_skip(n);
    return ir_einsum(n->b, arg_string(n, "equation", ""), operands);
}

/* ---- Determinants ---- */

/* Each row costs a few kernels. */
enum { LARGEST_DETERMINANT = 64 };

static Value *first_of(Builder *b, Value *x, int axis) {
    return ir_slice_axis(b, x, axis, dim_of(0), 1, dim_of(1));
}

static Value *rest_of(Builder *b, Value *x, int axis) {
    if (value_is_poison(x)) return x;
    return ir_slice_axis(b, x, axis, dim_of(1), 1, dim_plus(value_dim(x, axis), -1));
}

/* A step of Gaussian elimination, about the largest element of the first column. It leaves a matrix
 * that is smaller by one, and returns the ratio of the two determinants. */
static Value *eliminate(Builder *b, Value **matrix) {
    Value *x = *matrix;
    int down = value_rank(x) - 2, across = down + 1;
    Value *sizes = ir_unary(b, "abs", first_of(b, x, across));
    Value *place = ir_op(b, "arg_max", VALUES(sizes), ATTRS(attr_int("axis", down)));
    Value *is_chosen =
        ir_binary(b, "eq", places_along(b, value_dim(x, down), down, across + 1), place);
    Value *chosen = sum_over(b, only_where(b, x, is_chosen), INTS(down));
    Value *pivot = first_of(b, chosen, across);

    Value *others = rest_of(b, ir_select(b, is_chosen, first_of(b, x, down), x), down);
    Value *divisor = replaced(b, pivot, is_zero(b, pivot), 1);
    Value *multiples = ir_mul(b, ir_div(b, first_of(b, others, across), divisor), chosen);
    *matrix = rest_of(b, ir_sub(b, others, multiples), across);
    Value *opposite = negated(b, pivot);
    return ir_select(b, is_zero(b, place), pivot, opposite);
}

static Value *determinant(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *matrix = as_real(b, x);
    if (!node_check_rank(n, x, 2, MAX_RANK)) return node_skip(n);
    int down = value_rank(x) - 2;
    Dim size = value_dim(x, down);
    if (!dim_is_constant(size) || size.constant > LARGEST_DETERMINANT ||
        !dim_equal(size, value_dim(x, down + 1)))
        return node_error(n, "expected square matrices of a fixed size up to %d, found %s",
                          LARGEST_DETERMINANT, ir_type_name(b, x));
    Dims batch = dims_slice(value_shape(x), 0, down);
    if (size.constant == 0) return ir_full(b, (Type){value_dtype(x), batch}, 1);

    Value *product = number_like(b, matrix, 1);
    for (int64_t row = 1; row < size.constant && !value_is_poison(matrix); row++)
        product = ir_mul(b, product, eliminate(b, &matrix));
    return cast_like(b, ir_reshape(b, ir_mul(b, product, matrix), batch), x);
}

const OnnxImporter onnx_matrix_importers[] = {
    {"Det", 11, determinant},
    {"Einsum(x...)", 12, einsum},
    {"Gemm(a, b, c)", 1, gemm},
    {"GroupedMatMul(x, weights, group_indices, bias)", 29, grouped_matmul},
    {"MatMul", 1, matmul},
    {0},
};
