#include "ir/ops/collectives.h"

#include <inttypes.h>

#include "ir/ops/formulas.h"

/* ---- Types ---- */

/* The type in which libraries for communication can add. */
static DType summing_dtype(DType dtype) {
    if (dtype == F64 || dtype == I64) return dtype;
    return dtype_is_float(dtype) ? F32 : I32;
}

static void infer_like_operand(Builder *b, const Op *op, Type *results) {
    const Attr *tied = op_find_attr(op, "tied");
    if (tied && !ints_equal(tied->ints, INTS(0)))
        ir_error(b, "%s: expected 'tied' to be [0]", op_name(op));
    results[0] = value_type(op_operand(op, 0));
}

static void infer_all_reduce(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    if (summing_dtype(value_dtype(x)) != value_dtype(x))
        ir_error(b, "all_reduce: expected f32, f64, i32 or i64, found %s", ir_type_name(b, x));
    infer_like_operand(b, op, results);
}

static void infer_broadcast_from(Builder *b, const Op *op, Type *results) {
    int64_t root = op_int(op, "root");
    if (root < 0 || root > INT32_MAX)
        ir_error(b, "broadcast_from: expected a rank as the root, found %" PRId64, root);
    infer_like_operand(b, op, results);
}

static void infer_rank(Builder *b, const Op *op, Type *results) {
    (void)b, (void)op;
    results[0] = (Type){I64};
}

/* ---- Gradients, of the sum of what each rank differentiates ---- */

static void all_reduce_gradient(Builder *b, const Op *op, const Gradients *g) {
    (void)op;
    g->dx[0] = ir_all_reduce(b, g->dy[0]);
}

static void broadcast_from_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *total = ir_all_reduce(b, g->dy[0]), *rank = ir_rank(b);
    Value *is_root = ir_binary(b, "eq", rank, ir_integer(b, I64, op_int(op, "root")));
    g->dx[0] = only_where(b, total, is_root);
}

/* ---- The ops ---- */

static void gradient_of(Builder *b, const Op *op, Value **results) {
    (void)b;
    results[0] = op_operand(op, 0);
}

/* clang-format off */
#define PLAN_ATTRS {"tied", ATTR_INTS, ATTR_ANNOTATION}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}
/* clang-format on */

const OpDef collective_ops[] = {
    {"all_reduce", "the sum of x over all ranks", CLASS_COLLECTIVE, .operands = 1,
     .attrs = ATTR_DEFS(PLAN_ATTRS), .infer = infer_all_reduce, .grad = all_reduce_gradient},
    {"broadcast_from", "the x of the rank `root`", CLASS_COLLECTIVE, .operands = 1,
     .attrs = ATTR_DEFS({"root", ATTR_INT, ATTR_DEFAULTED}, PLAN_ATTRS),
     .infer = infer_broadcast_from, .grad = broadcast_from_gradient},
    {"rank", "the number of this rank", CLASS_COLLECTIVE,
     .attrs = ATTR_DEFS({"offsets", ATTR_INTS, ATTR_ANNOTATION}), .infer = infer_rank},
    {"gradient_of", "x, marked as the gradient of a param or of the loss", .operands = 1,
     .attrs = ATTR_DEFS({"name", ATTR_STRING}), .decompose = gradient_of},
    {0},
};

Value *ir_all_reduce(Builder *b, Value *x) {
    DType dtype = value_dtype(x);
    return ir_cast(b, ir_unary(b, "all_reduce", ir_cast(b, x, summing_dtype(dtype))), dtype);
}

Value *ir_broadcast_from(Builder *b, Value *x, int64_t root) {
    return ir_op(b, "broadcast_from", VALUES(x), ATTRS(attr_int("root", root)));
}

Value *ir_rank(Builder *b) { return ir_op(b, "rank", NO_VALUES, NO_ATTRS); }

Value *ir_gradient_of(Builder *b, Value *x, const char *name) {
    return ir_op(b, "gradient_of", VALUES(x), ATTRS(attr_string("name", name)));
}
