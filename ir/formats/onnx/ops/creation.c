/* Ops that make a tensor from a few numbers, and masks by position. */
#include <math.h>

#include "ir/formats/bounds.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"
#include "ir/ops/rearrange.h"

static Value *constant_of_shape(Node *n) {
    DType dtype = arg_given(n, "value") ? arg_numbers(n, "value").dtype : F32;
    Value *value = arg_scalar(n, "value", dtype, 0);
    return ir_broadcast(n->b, value, arg_sizes(n, "shape"));
}

/* ---- Range ---- */

static Dim whole_range_length(Node *n) {
    Builder *b = n->b;
    Bound start = bound_of(arg_scalar(n, "start", I64, 0));
    Bound limit = bound_of(arg_scalar(n, "limit", I64, 0));
    Bound delta = bound_of(arg_scalar(n, "delta", I64, 1));
    if (!start.value && !limit.value && !delta.value && dim_is_constant(delta.known)) {
        int64_t sign = delta.known.constant < 0 ? -1 : 1;
        Dim distance = dim_times(dim_sub(limit.known, start.known), sign);
        Dim length = dim_ceil_div(distance, dim_times(delta.known, sign));
        return dim_max(length, dim_of(0));
    }
    Value *step = bound_value(b, delta), *end = bound_value(b, limit);
    step = checked_unless_known(b, step, ir_binary_number(b, "ne", step, 0),
                                "expected a delta other than 0");
    Value *back = ir_sub(b, bound_value(b, start), end);
    Value *length = negated(b, ir_op(b, "floor_div", VALUES(back, step), NO_ATTRS));
    return ir_bind_size(b, ir_binary_number(b, "max", length, 0));
}

/* The distance has the elements' type, and is divided in f64. */
static Dim real_range_length(Node *n, DType dtype) {
    Builder *b = n->b;
    if (arg_is_known(n, "start") && arg_is_known(n, "limit") && arg_is_known(n, "delta")) {
        double distance = arg_float(n, "limit", 0) - arg_float(n, "start", 0);
        double length =
            ceil((dtype == F64 ? distance : (float)distance) / arg_float(n, "delta", 1));
        if (length < (double)MAX_ELEMENTS) return dim_of(length > 0 ? (int64_t)length : 0);
        node_error(n, "its length is too large");
        return dim_of(0);
    }
    Value *limit = arg_scalar(n, "limit", dtype, 0);
    Value *distance = ir_cast(b, ir_sub(b, limit, arg_scalar(n, "start", dtype, 0)), F64);
    Value *length = ir_unary(b, "ceil", ir_div(b, distance, arg_scalar(n, "delta", F64, 1)));
    return ir_bind_size(b, ir_binary_number(b, "max", ir_cast(b, length, I64), 0));
}

static Value *range(Node *n) {
    Builder *b = n->b;
    DType dtype = value_dtype(arg_value(n, "start")), stash = arg_dtype(n, "stash_type", F32);
    DType working = dtype == F16 || dtype == BF16 ? stash : dtype;
    if (arg_is(n, "delta", 0)) {
        node_error(n, "its delta is 0");
        return node_skip(n);
    }
    Dim length = dtype_is_float(dtype) ? real_range_length(n, working) : whole_range_length(n);
    Value *y = ir_cast(b, ir_iota(b, DIMS(length), 0), working);
    if (!arg_is(n, "delta", 1)) y = ir_mul(b, y, arg_scalar(n, "delta", working, 1));
    if (!arg_is(n, "start", 0)) y = ir_add(b, y, arg_scalar(n, "start", working, 0));
    return ir_cast(b, y, dtype);
}

/* ---- Masks ---- */

static Value *eye_like(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *diagonal = arg_scalar(n, "k", I64, 0);
    DType dtype = arg_dtype(n, "dtype", value_dtype(x));
    if (!node_check_rank(n, x, 2, 2)) return ir_poison(b);
    Value *row = ir_iota(b, value_shape(x), 0), *column = ir_iota(b, value_shape(x), 1);
    return ir_cast(b, ir_binary(b, "eq", ir_sub(b, column, row), diagonal), dtype);
}

static Value *triangle(Node *n) {
    Value *x = arg_value(n, "x"), *diagonal = arg_scalar(n, "k", I64, 0);
    bool upper = arg_bool(n, "upper", true);
    if (!node_check_rank(n, x, 2, MAX_RANK)) return ir_poison(n->b);
    return ir_triangle(n->b, x, diagonal, !upper);
}

/* An index that is out of range is hot nowhere, and before opset 11 a negative one is. */
static Value *one_hot(Node *n) {
    Builder *b = n->b;
    Value *x = ir_cast(b, arg_value(n, "x"), I64), *values = flattened(b, arg_value(n, "values"));
    int rank = value_rank(x) + 1, axis = arg_axis(n, "axis", -1, rank);
    Dims depth = arg_sizes(n, "depth");
    if (depth.count != 1) return node_error(n, "expected one depth, found %d", depth.count);
    if (value_is_poison(values)) return values;
    ir_require(b, value_dim(values, 0), RELATION_EQUAL, dim_of(2), "the number of values");
    if (onnx_opset(n) >= 11) {
        Value *from_the_end = ir_add(b, x, ir_dim(b, I64, depth.at[0]));
        x = ir_select(b, is_negative(b, x), from_the_end, x);
    }
    Value *classes = ir_align(b, ir_iota(b, depth, 0), axis, rank);
    Value *is_hot = ir_binary(b, "eq", insert_axis(b, x, axis), classes);
    Value *off = slice_at(b, values, 0, dim_of(0));
    return ir_select(b, is_hot, slice_at(b, values, 0, dim_of(1)), off);
}

const OnnxImporter onnx_creation_importers[] = {
    {"ConstantOfShape(shape)", 9, constant_of_shape},
    {"EyeLike(x)", 9, eye_like},
    {"OneHot(x, depth, values)", 9, one_hot},
    {"Range(start, limit, delta)", 11, range},
    {"Trilu(x, k)", 14, triangle},
    {0},
};
