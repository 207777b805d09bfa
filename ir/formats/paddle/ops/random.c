/* Random tensors, mostly for start-up programs. They have Paddle's distributions, not its numbers:
 * RANDOM_STATE takes the place of each op's seed. */
#include <math.h>

#include "ir/formats/paddle/node.h"
#include "ir/ops/expressions.h"

static Value *draw(Node *n, const char *op, DType dtype) {
    Attr shape = attr_dims("shape", arg_dims(n, "shape"));
    Value *key = node_random_key(n);
    return ir_op(n->b, op, VALUES(key), ATTRS(shape, node_stream(n), attr_dtype("dtype", dtype)));
}

static Value *uniform(Node *n) {
    double low = arg_float(n, "min", -1), high = arg_float(n, "max", 1);
    if (arg_int(n, "diag_num", 0)) node_refuse(n, "unsupported attribute diag_num");
    return ir_stretch(n->b, draw(n, "random_uniform", arg_dtype(n, "dtype", F32)), high - low, low);
}

static Value *gaussian(Node *n) {
    double mean = arg_float(n, "mean", 0), deviation = arg_float(n, "std", 1);
    return ir_stretch(n->b, draw(n, "random_normal", arg_dtype(n, "dtype", F32)), deviation, mean);
}

/* Winitzki's approximation, good to three digits, and a step of Newton's method. */
static Value *inverse_erf(Builder *b, Value *y) {
    const double a = 0.147;
    Value *log = ir_unary(b, "log", ir_stretch(b, ir_mul(b, y, y), -1, 1));
    Value *t = ir_stretch(b, log, 0.5, 2 / (M_PI * a)), *square = ir_mul(b, t, t);
    Value *root = ir_unary(b, "sqrt", ir_sub(b, square, ir_binary_number(b, "div", log, a)));
    Value *size = ir_unary(b, "sqrt", ir_unary(b, "abs", ir_sub(b, root, t)));
    Value *x = ir_mul(b, size, ir_op(b, "sign", VALUES(y), NO_ATTRS));
    Value *run = ir_binary_number(b, "div", ir_unary(b, "exp", ir_mul(b, x, x)), M_2_SQRTPI);
    return ir_sub(b, x, ir_mul(b, ir_sub(b, ir_unary(b, "erf", x), y), run));
}

/* A legacy op ends two deviations from its mean. PIR gives the ends themselves. */
static Value *truncated_gaussian(Node *n) {
    const double limit = 1 - 1e-12;
    double mean = arg_float(n, "mean", 0), deviation = arg_float(n, "std", 1);
    double unit = deviation * M_SQRT2;
    double low = fmax(erf((arg_float(n, "a", mean - (2 * deviation)) - mean) / unit), -limit);
    double high = fmin(erf((arg_float(n, "b", mean + (2 * deviation)) - mean) / unit), limit);
    Value *share = ir_stretch(n->b, draw(n, "random_uniform", F64), high - low, low);
    Value *x = ir_stretch(n->b, inverse_erf(n->b, share), unit, mean);
    return ir_cast(n->b, x, arg_dtype(n, "dtype", F32));
}

#define SHAPE "shape: ShapeTensor|ShapeTensorList|shape, _: seed"

const Importer random_importers[] = {
    {gaussian, NULL, "gaussian_random(" SHAPE ")", "gaussian(shape, _: seed)"},
    {truncated_gaussian, NULL, "truncated_gaussian_random(_: seed)",
     "truncated_gaussian_random(_: seed)"},
    {uniform, NULL, "uniform_random(" SHAPE "|diag_step|diag_val)",
     "uniform(shape, min, max, _: seed)"},
    {0},
};
