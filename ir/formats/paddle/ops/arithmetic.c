/* Functions of several tensors, element by element, and matrix products. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/einsum.h"
#include "ir/ops/expressions.h"

typedef struct Pair {
    Value *x, *y;
} Pair;

/* Legacy ops put the operand of lower rank at `axis`; -1 is NumPy's rule. */
static Pair aligned_operands(Node *n) {
    Pair pair;
    pair.x = arg_value(n, "x");
    pair.y = arg_value(n, "y");
    int64_t axis = arg_int(n, "axis", -1);
    bool x_is_lower = value_rank(pair.x) < value_rank(pair.y);
    Value **lower = x_is_lower ? &pair.x : &pair.y;
    int rank = value_rank(x_is_lower ? pair.y : pair.x);
    if (axis == -1) return pair;

    Dims shape = value_shape(*lower);
    if (axis < 0) axis += rank - shape.count + 1;
    /* Paddle 1 let trailing sizes of 1 overhang. */
    while (shape.count > 0 && axis > rank - shape.count && dim_is(shape.at[shape.count - 1], 1))
        shape.count--;
    if (axis < 0 || axis > rank - shape.count)
        *lower = node_error(n, "%s does not fit at axis %lld of a tensor of rank %d",
                            ir_type_name(n->b, *lower), (long long)axis, rank);
    else
        *lower = ir_align(n->b, ir_reshape(n->b, *lower, shape), (int)axis, rank);
    return pair;
}

static Value *binary(Node *n) {
    Pair pair = aligned_operands(n);
    return ir_op(n->b, n->op, VALUES(pair.x, pair.y), NO_ATTRS);
}

static Value *swapped(Node *n) {
    Pair pair = aligned_operands(n);
    return ir_binary(n->b, n->op, pair.y, pair.x);
}

static Value *logical(Node *n) {
    Pair pair = aligned_operands(n);
    Value *x = ir_cast(n->b, pair.x, BOOL);
    return ir_binary(n->b, n->op, x, ir_cast(n->b, pair.y, BOOL));
}

/* Where one operand is NaN, the other. In a tie the gradient goes to x, so that comes second. */
static Value *extreme_number(Node *n) {
    Builder *b = n->b;
    Pair pair = aligned_operands(n);
    Value *x = ir_select(b, ir_binary(b, "eq", pair.x, pair.x), pair.x, pair.y);
    return ir_binary(b, n->op, ir_select(b, ir_binary(b, "eq", pair.y, pair.y), pair.y, x), x);
}

static Value *all_equal(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *y = arg_value(n, "y");
    if (!dims_equal(value_shape(x), value_shape(y)))
        return node_error(n, "unsupported operands whose shapes may differ");
    Value *same = merge_axes(b, ir_cast(b, ir_binary(b, "eq", x, y), U8), 0, value_rank(x));
    return ir_cast(b, drop_axes(b, ir_reduce(b, "reduce_min", same, INTS(0)), INTS(0)), BOOL);
}

static Value *integer_power(Node *n, Value *x) {
    double exponent = arg_float(n, "y", 1);
    if (!(exponent >= 0 && exponent <= INT32_MAX) || exponent != (int)exponent)
        return node_error(n, "unsupported power %g of integers", exponent);
    return ir_whole_power(n->b, x, (int)exponent);
}

static Value *power(Node *n) {
    Value *x = arg_value(n, "x");
    if (arg_given(n, "y") && arg_is(n, "y", 2)) return ir_mul(n->b, x, x);
    if (!dtype_is_float(value_dtype(x)) && !value_is_poison(x)) return integer_power(n, x);
    return ir_binary(n->b, "pow", x, arg_scalar(n, "y", value_dtype(x), 1));
}

/* Paddle raises integers in f64. */
static Value *elementwise_power(Node *n) {
    Builder *b = n->b;
    Pair pair = aligned_operands(n);
    DType dtype = value_dtype(pair.x);
    if (dtype_is_float(dtype)) return ir_binary(b, "pow", pair.x, pair.y);
    Value *base = ir_cast(b, pair.x, F64);
    return ir_cast(b, ir_binary(b, "pow", base, ir_cast(b, pair.y, F64)), dtype);
}

static Value *lerp(Node *n) {
    Value *x = arg_value(n, "x"), *span = ir_sub(n->b, arg_value(n, "y"), x);
    return ir_add(n->b, x, ir_mul(n->b, arg_value(n, "weight"), span));
}

static Value *apply_unless(Node *n, const char *op, Value *x, const char *name, double neutral) {
    if (arg_is(n, name, neutral)) return x;
    return ir_binary(n->b, op, x, arg_scalar(n, name, value_dtype(x), neutral));
}

/* Even a bias of 0 is added to floats: it turns -0 into 0, and Paddle writes -x as a scale. */
static Value *add_bias(Node *n, Value *x) {
    if (!dtype_is_float(value_dtype(x)) || value_constant(x))
        return apply_unless(n, "add", x, "bias", 0);
    return ir_add(n->b, x, arg_scalar(n, "bias", value_dtype(x), 0));
}

static Value *scale(Node *n) {
    Value *x = arg_value(n, "x");
    if (arg_bool(n, "bias_after_scale", true))
        return add_bias(n, apply_unless(n, "mul", x, "scale", 1));
    return apply_unless(n, "mul", add_bias(n, x), "scale", 1);
}

static Value *add_all(Node *n) {
    Values terms = arg_values(n, "x");
    Value *total = terms.at[0];
    for (int i = 1; i < terms.count; i++) total = ir_add(n->b, total, terms.at[i]);
    return total;
}

static Value *where(Node *n) {
    Value *condition = arg_value(n, "condition"), *x = arg_value(n, "x");
    return ir_select(n->b, condition, x, arg_value(n, "y"));
}

/* The gradient of select_input. Where Paddle leaves a result unwritten, this has zeros. */
static Value *select_output(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *chosen = arg_scalar(n, "mask", I64, 0);
    Value **results = NEW_ARRAY(n->arena, Value *, paddle_node(n)->outputs.count);
    for (int i = 0; i < paddle_node(n)->outputs.count; i++) {
        Value *is_chosen = ir_binary_number(b, "eq", chosen, i);
        results[i] = ir_select(b, is_chosen, x, ir_scalar(b, value_dtype(x), 0));
    }
    return node_results(n, (Values){results, paddle_node(n)->outputs.count});
}

static Value *masked_fill(Node *n) {
    Value *x = arg_value(n, "x"), *mask = arg_value(n, "mask");
    return ir_select(n->b, mask, ir_cast(n->b, arg_value(n, "value"), value_dtype(x)), x);
}

static Value *broadcast_all(Node *n) {
    Values all = arg_values(n, "x");
    Value *widest = ir_cast(n->b, all.at[0], BOOL); /* only its shape is used */
    for (int i = 1; i < all.count; i++)
        widest = ir_binary(n->b, "or", widest, ir_cast(n->b, all.at[i], BOOL));
    if (value_is_poison(widest)) return widest;
    Value **results = NEW_ARRAY(n->arena, Value *, all.count);
    for (int i = 0; i < all.count; i++)
        results[i] = ir_broadcast(n->b, all.at[i], value_shape(widest));
    return node_results(n, (Values){results, all.count});
}

/* Without y, the two halves of x's last axis serve as x and y. */
static Value *swiglu(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *y = arg_optional(n, "y");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);
    if (!y) {
        int last = value_rank(x) - 1;
        Dim size = value_dim(x, last), half = dim_div(size, dim_of(2));
        ir_require(b, dim_times(half, 2), RELATION_EQUAL, size, "the two halves of the last axis");
        y = ir_slice_axis(b, x, last, half, 1, half);
        x = ir_slice_axis(b, x, last, dim_of(0), 1, half);
    }
    return ir_mul(b, ir_op(b, "silu", VALUES(x), NO_ATTRS), y);
}

/* ---- Matrix products ---- */

static Value *matmul(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *y = arg_value(n, "y");
    x = transposed_if(b, x, arg_bool(n, "transpose_x", false));
    y = transposed_if(b, y, arg_bool(n, "transpose_y", false));
    return apply_unless(n, "mul", ir_matmul_or_dot(b, x, y), "alpha", 1);
}

/* The first matmul transposes a vector too, which makes an outer product of it. */
static Value *matmul_v1(Node *n) {
    bool turns_x = arg_bool(n, "transpose_x", false) && value_rank(arg_value(n, "x")) == 1;
    bool turns_y = arg_bool(n, "transpose_y", false) && value_rank(arg_value(n, "y")) == 1;
    Value *product = matmul(n);
    return turns_x || turns_y ? node_refuse(n, "unsupported transposition of a vector") : product;
}

static Value *add_product(Node *n) {
    Value *product = matmul(n);
    return ir_add(n->b, product, apply_unless(n, "mul", arg_value(n, "input"), "beta", 1));
}

static Value *dot(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *products = ir_mul(b, x, arg_value(n, "y"));
    if (!node_check_rank(n, products, 1, 2)) return ir_poison(b);
    Ints last = INTS(value_rank(products) - 1);
    return drop_axes(b, ir_reduce(b, "reduce_sum", products, last), last);
}

static Value *as_matrix(Builder *b, Value *x, int row_axes) {
    return merge_axes(b, merge_axes(b, x, row_axes, value_rank(x)), 0, row_axes);
}

static Value *flattened_matmul(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *y = arg_value(n, "y");
    int x_split = arg_axis(n, "x_num_col_dims", 1, value_rank(x));
    int y_split = arg_axis(n, "y_num_col_dims", 1, value_rank(y));
    Dims shape = dims_join(dims_slice(value_shape(x), 0, x_split),
                           dims_slice(value_shape(y), y_split, value_rank(y)));
    Value *left = as_matrix(b, x, x_split);
    return ir_reshape(b, ir_matmul(b, left, as_matrix(b, y, y_split)), shape);
}

static Value *einsum(Node *n) {
    Values operands = arg_values(n, "x");
    return ir_einsum(n->b, arg_string(n, "equation", ""), operands);
}

const Importer arithmetic_importers[] = {
    {binary, "add", "elementwise_add|grad_add", "add"},
    {binary, "sub", "elementwise_sub", "subtract"},
    {binary, "mul", "elementwise_mul", "multiply"},
    {binary, "div", "elementwise_div", "divide"},
    {binary, "min", "elementwise_min", "minimum"},
    {binary, "max", "elementwise_max", "maximum"},
    {elementwise_power, NULL, "elementwise_pow", "elementwise_pow"},
    {binary, "mod", "elementwise_mod", "remainder"},
    {binary, "floor_div", "elementwise_floordiv", "floor_divide"},
    {binary, "and", "bitwise_and", "bitwise_and"},
    {binary, "or", "bitwise_or", "bitwise_or"},
    {binary, "xor", "bitwise_xor", "bitwise_xor"},
    {binary, "eq", "equal", "equal"},
    {binary, "ne", "not_equal", "not_equal"},
    {binary, "lt", "less_than", "less_than"},
    {binary, "le", "less_equal", "less_equal"},
    {swapped, "lt", "greater_than", "greater_than"},
    {swapped, "le", "greater_equal", "greater_equal"},
    {logical, "and", "logical_and", "logical_and"},
    {logical, "or", "logical_or", "logical_or"},
    {logical, "xor", "logical_xor", "logical_xor"},
    {extreme_number, "max", "elementwise_fmax", "fmax"},
    {extreme_number, "min", "elementwise_fmin", "fmin"},
    {all_equal, NULL, "equal_all", "equal_all"},
    {broadcast_all, NULL, "broadcast_tensors", "broadcast_tensors"},
    {masked_fill, NULL, NULL, "masked_fill(x, mask, value)"},
    {swiglu, NULL, NULL, "swiglu"},
    {lerp, NULL, "lerp(weight: Weight)", "lerp(x, y, weight)"},
    {add_all, NULL, "sum", "add_n"},
    {power, NULL, "pow(y: FactorTensor|factor)", "pow(x)"},
    {scale, NULL, "scale(scale: ScaleTensor|scale)", "scale(x, scale)"},
    {where, NULL, "where(condition: Condition)", "where(condition, x, y)"},
    {select_output, NULL, "select_output(mask: Mask)"},
    {add_product, NULL, "addmm(input: Input, alpha: Alpha, beta: Beta)", "addmm(input, x, y)"},
    {einsum, NULL, "einsum(x: Operands)", "einsum(x)"},
    {dot, NULL, "dot", "dot"},
    {matmul, NULL, "mv(y: Vec)", "mv"},
    {flattened_matmul, NULL, "mul", "matmul_with_flatten"},
    {matmul, NULL, "matmul_v2|bmm(transpose_x: trans_x, transpose_y: trans_y)", "matmul|bmm"},
    {matmul_v1, NULL, "matmul(transpose_x: transpose_X, transpose_y: transpose_Y)"},
    {0},
};
