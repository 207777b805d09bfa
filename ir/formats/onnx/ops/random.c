/* Random tensors and dropout. ONNX fixes their distributions, not their numbers. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"

static Value *draw(Node *n, const char *op, Type type) {
    Value *key = onnx_random_key(n);
    Attr shape = attr_dims("shape", type.shape), dtype = attr_dtype("dtype", type.dtype);
    return ir_op(n->b, op, VALUES(key), ATTRS(shape, onnx_stream(n), dtype));
}

/* In the shape of an attribute, or like the operand. */
static Value *draw_as_asked(Node *n, const char *op) {
    Value *model = arg_optional(n, "x");
    if (model ? value_is_poison(model) : !arg_required(n, "shape")) return node_skip(n);
    Type type = model ? value_type(model) : (Type){F32, arg_dims(n, "shape")};
    return draw(n, op, (Type){arg_dtype(n, "dtype", type.dtype), type.shape});
}

static Value *uniform(Node *n) {
    double low = arg_float(n, "low", 0), high = arg_float(n, "high", 1);
    return ir_stretch(n->b, draw_as_asked(n, "random_uniform"), high - low, low);
}

static Value *normal(Node *n) {
    double mean = arg_float(n, "mean", 0), deviation = arg_float(n, "scale", 1);
    return ir_stretch(n->b, draw_as_asked(n, "random_normal"), deviation, mean);
}

static Value *bernoulli(Node *n) {
    Value *x = arg_value(n, "x"), *chance = widened(n->b, x);
    Value *drawn = draw(n, "random_uniform", value_type(chance));
    return ir_cast(n->b, ir_binary(n->b, "lt", drawn, chance),
                   arg_dtype(n, "dtype", value_dtype(x)));
}

/* The classes' shares are laid end to end. A point on that line falls in the class that has as many
 * ends before it. */
static Value *multinomial(Node *n) {
    Builder *b = n->b;
    Value *x = ir_cast(b, arg_value(n, "x"), F64);
    if (!node_check_rank(n, x, 2, 2)) return node_skip(n);
    Value *shares = ir_op(b, "softmax", VALUES(x), ATTRS(attr_int("axis", 1)));
    Value *ends = insert_axis(b, ir_scan(b, "add", shares, 1, false, false), 1);
    Dims shape = DIMS(value_dim(x, 0), dim_of(arg_int(n, "sample_size", 1)), dim_of(1));
    Value *is_before = ir_binary(b, "le", ends, draw(n, "random_uniform", (Type){F64, shape}));
    Value *count = sum_over(b, ir_cast(b, is_before, arg_dtype(n, "dtype", I32)), INTS(2));
    return drop_axes(b, count, INTS(2));
}

/* ---- Dropout ---- */

/* The mask is a bool only from opset 10 on. */
static Value *no_dropout(Node *n, Value *x) {
    arg_given(n, "ratio");
    arg_given(n, "seed");
    if (!onnx_wants(n, 1)) return x;
    Type mask = {onnx_opset(n) < 10 ? value_dtype(x) : BOOL, value_shape(x)};
    return node_results(n, VALUES(x, ir_full(n->b, mask, 1)));
}

/* The op, whose gradient makes the mask again instead of keeping it. */
static Value *fixed_dropout(Node *n, Value *x) {
    Builder *b = n->b;
    Value *key = onnx_random_key(n);
    Attr rate = attr_float("rate", arg_float(n, "ratio", 0.5)), stream = onnx_stream(n);
    Value *y = ir_op(b, "dropout", VALUES(x, key), ATTRS(rate, stream));
    if (!onnx_wants(n, 1)) return y;
    Value *ones = ir_full(b, (Type){F32, value_shape(x)}, 1);
    Value *kept = ir_op(b, "dropout", VALUES(ones, key), ATTRS(rate, stream));
    return node_results(n, VALUES(y, ir_cast(b, kept, BOOL)));
}

static Value *open_dropout(Node *n, Value *x) {
    Builder *b = n->b;
    Value *ratio = arg_scalar(n, "ratio", F32, 0.5), *wide = widened(b, x);
    ratio = only_where(b, ratio, arg_scalar(n, "training_mode", BOOL, 0));
    Value *mask = ir_binary(b, "le", ratio, draw(n, "random_uniform", (Type){F32, value_shape(x)}));
    Value *scaled = ir_div(b, wide, one_minus(b, cast_like(b, ratio, wide)));
    return node_results(n, VALUES(cast_like(b, only_where(b, scaled, mask), x), mask));
}

static Value *dropout(Node *n) {
    Value *x = arg_value(n, "x");
    if (arg_is(n, "training_mode", false)) return no_dropout(n, x);
    bool is_fixed = arg_is(n, "training_mode", true) && arg_is_known(n, "ratio");
    return is_fixed ? fixed_dropout(n, x) : open_dropout(n, x);
}

const OnnxImporter onnx_random_importers[] = {
    {"Bernoulli", 15, bernoulli},
    {"Dropout(x)", 1, dropout},
    {"Dropout(x, ratio, training_mode)", 12, dropout},
    {"Multinomial", 1, multinomial},
    {"RandomNormal()", 1, normal},
    {"RandomNormalLike", 1, normal},
    {"RandomUniform()", 1, uniform},
    {"RandomUniformLike", 1, uniform},
    {0},
};
