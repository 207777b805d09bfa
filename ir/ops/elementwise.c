/* Scalar functions, applied to each element. */
#include <string.h>

#include "ir/ops/gradients.h"

/* Operands from `first` on share the result's element type. */
static Type common_type(Builder *b, const Op *op, int first) {
    Type type = {value_dtype(op_operand(op, first))};
    for (int i = 0; i < op_operand_count(op); i++) {
        if (i > first) expect_same_dtype(b, op, op_operand(op, first), op_operand(op, i));
        type.shape = broadcast_shapes(b, type.shape, value_shape(op_operand(op, i)));
    }
    return type;
}

static void expect_bool(Builder *b, const Op *op, const Value *x) {
    if (value_dtype(x) != BOOL)
        ir_error(b, "%s: expected a bool condition, found %s", op_name(op), ir_type_name(b, x));
}

static void infer_floats(Builder *b, const Op *op, Type *results) {
    if (expect_float(b, op, op_operand(op, 0))) results[0] = common_type(b, op, 0);
}

static void infer_numbers(Builder *b, const Op *op, Type *results) {
    if (expect_number(b, op, op_operand(op, 0))) results[0] = common_type(b, op, 0);
}

static void infer_bits(Builder *b, const Op *op, Type *results) {
    results[0] = common_type(b, op, 0);
    if (dtype_is_float(results[0].dtype))
        ir_error(b, "%s: expected bools or integers, found %s", op_name(op),
                 ir_type_name(b, op_operand(op, 0)));
}

static void infer_comparison(Builder *b, const Op *op, Type *results) {
    results[0] = (Type){BOOL, common_type(b, op, 0).shape};
}

static void infer_select(Builder *b, const Op *op, Type *results) {
    expect_bool(b, op, op_operand(op, 0));
    results[0] = common_type(b, op, 1);
}

static void infer_cast(Builder *b, const Op *op, Type *results) {
    (void)b;
    results[0] = (Type){op_dtype(op, "to"), value_shape(op_operand(op, 0))};
}

static void infer_check(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *ok = op_operand(op, 1);
    if (!dtype_is_integer(value_dtype(x)))
        ir_error(b, "check: expected integers, found %s", ir_type_name(b, x));
    expect_bool(b, op, ok);
    results[0] = (Type){value_dtype(x), broadcast_shapes(b, value_shape(x), value_shape(ok))};
}

/* clang-format off */
C_KERNEL(copy_bits,
    static const char *copy_bits(const KernelCall *call) {
        static const int64_t sizes[] = {[F32] = 4, [F64] = 8, [F16] = 2, [BF16] = 2, [I8] = 1,
                                        [I16] = 2, [I32] = 4, [I64] = 8, [U8] = 1, [BOOL] = 1};
        const KernelTensor *x = &call->operands[0];
        if (x->count) memcpy(call->results[0].data, x->data, (size_t)(x->count * sizes[x->dtype]));
        return NULL;
    }
);
/* clang-format on */

/* Not every byte is a bool. */
static void infer_bit_cast(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    DType to = op_dtype(op, "to");
    if (to == BOOL || dtype_size(to) != dtype_size(value_dtype(x)))
        ir_error(b, "bit_cast: expected numbers as wide as the elements of %s, found %s",
                 ir_type_name(b, x), dtype_name(to));
    infer_cast(b, op, results);
}

#define ELEMENTWISE(name, summary, scalar, count, rule, ...) \
    {name, summary, CLASS_ELEMENTWISE, scalar, count, .infer = (rule), __VA_ARGS__}

const OpDef elementwise_ops[] = {
    ELEMENTWISE("neg", "-x", SCALAR_NEG, 1, infer_numbers, .grad = unary_gradient),
    ELEMENTWISE("abs", "|x|", SCALAR_ABS, 1, infer_numbers, .grad = unary_gradient),
    ELEMENTWISE("exp", "e to the x", SCALAR_EXP, 1, infer_floats, .grad = unary_gradient),
    ELEMENTWISE("log", "the natural logarithm", SCALAR_LOG, 1, infer_floats,
                .grad = unary_gradient),
    ELEMENTWISE("sqrt", "the square root", SCALAR_SQRT, 1, infer_floats, .grad = unary_gradient),
    ELEMENTWISE("tanh", "the hyperbolic tangent", SCALAR_TANH, 1, infer_floats,
                .grad = unary_gradient),
    ELEMENTWISE("erf", "the error function", SCALAR_ERF, 1, infer_floats, .grad = unary_gradient),
    ELEMENTWISE("sin", "the sine", SCALAR_SIN, 1, infer_floats, .grad = unary_gradient),
    ELEMENTWISE("cos", "the cosine", SCALAR_COS, 1, infer_floats, .grad = unary_gradient),
    ELEMENTWISE("floor", "x rounded down", SCALAR_FLOOR, 1, infer_floats, .grad = zero_gradient),
    ELEMENTWISE("ceil", "x rounded up", SCALAR_CEIL, 1, infer_floats, .grad = zero_gradient),
    ELEMENTWISE("round", "x rounded, halves to even", SCALAR_ROUND, 1, infer_floats,
                .grad = zero_gradient),
    ELEMENTWISE("not", "logical or bitwise not", SCALAR_NOT, 1, infer_bits),
    ELEMENTWISE("add", "x + y", SCALAR_ADD, 2, infer_numbers, .grad = binary_gradient),
    ELEMENTWISE("sub", "x - y", SCALAR_SUB, 2, infer_numbers, .grad = binary_gradient),
    ELEMENTWISE("mul", "x * y", SCALAR_MUL, 2, infer_numbers, .grad = binary_gradient),
    ELEMENTWISE("div", "x / y; integers round toward zero", SCALAR_DIV, 2, infer_numbers,
                .grad = binary_gradient),
    ELEMENTWISE("rem", "the remainder, with x's sign", SCALAR_REM, 2, infer_numbers,
                .grad = binary_gradient),
    ELEMENTWISE("pow", "x to the y", SCALAR_POW, 2, infer_floats, .grad = binary_gradient),
    ELEMENTWISE("min", "the smaller; NaN if either is", SCALAR_MIN, 2, infer_numbers,
                .grad = binary_gradient),
    ELEMENTWISE("max", "the larger; NaN if either is", SCALAR_MAX, 2, infer_numbers,
                .grad = binary_gradient),
    ELEMENTWISE("and", "logical or bitwise and", SCALAR_AND, 2, infer_bits),
    ELEMENTWISE("or", "logical or bitwise or", SCALAR_OR, 2, infer_bits),
    ELEMENTWISE("xor", "logical or bitwise exclusive or", SCALAR_XOR, 2, infer_bits),
    ELEMENTWISE("eq", "x == y", SCALAR_EQ, 2, infer_comparison),
    ELEMENTWISE("ne", "x != y", SCALAR_NE, 2, infer_comparison),
    ELEMENTWISE("lt", "x < y", SCALAR_LT, 2, infer_comparison),
    ELEMENTWISE("le", "x <= y", SCALAR_LE, 2, infer_comparison),
    ELEMENTWISE("select", "condition ? x : y", SCALAR_SELECT, 3, infer_select,
                .grad = select_gradient),
    ELEMENTWISE("cast", "x in another element type", SCALAR_CAST, 1, infer_cast,
                .attrs = ATTR_DEFS({"to", ATTR_DTYPE}), .grad = same_gradient),
    ELEMENTWISE("check", "x; the run fails where ok is false", SCALAR_CHECK, 2, infer_check,
                .attrs = ATTR_DEFS({"message", ATTR_STRING})),
    {"bit_cast", "x's bits, read as another element type", CLASS_C_KERNEL, .operands = 1,
     .attrs = ATTR_DEFS({"to", ATTR_DTYPE}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_bit_cast, .kernel = &copy_bits_kernel, .never_fails = true,
     .grad = zero_gradient},
    {0},
};

Value *ir_unary(Builder *b, const char *name, Value *x) {
    return ir_op(b, name, VALUES(x), NO_ATTRS);
}

Value *ir_binary(Builder *b, const char *name, Value *x, Value *y) {
    return ir_op(b, name, VALUES(x, y), NO_ATTRS);
}

Value *ir_binary_number(Builder *b, const char *name, Value *x, double y) {
    return ir_binary(b, name, x, ir_scalar(b, value_dtype(x), y));
}

Value *ir_add(Builder *b, Value *x, Value *y) { return ir_binary(b, "add", x, y); }
Value *ir_sub(Builder *b, Value *x, Value *y) { return ir_binary(b, "sub", x, y); }
Value *ir_mul(Builder *b, Value *x, Value *y) { return ir_binary(b, "mul", x, y); }
Value *ir_div(Builder *b, Value *x, Value *y) { return ir_binary(b, "div", x, y); }

Value *ir_select(Builder *b, Value *condition, Value *if_true, Value *if_false) {
    return ir_op(b, "select", VALUES(condition, if_true, if_false), NO_ATTRS);
}

Value *ir_cast(Builder *b, Value *x, DType to) {
    return value_dtype(x) == to ? x : ir_op(b, "cast", VALUES(x), ATTRS(attr_dtype("to", to)));
}

Value *ir_check(Builder *b, Value *x, Value *ok, const char *message) {
    return ir_op(b, "check", VALUES(x, ok), ATTRS(attr_string("message", message)));
}
