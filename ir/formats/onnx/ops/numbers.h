/* What the importers of mathematics share. */
#ifndef PGC_IR_FORMATS_ONNX_OPS_NUMBERS_H
#define PGC_IR_FORMATS_ONNX_OPS_NUMBERS_H

#include "ir/formats/onnx/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"

/* An op is rounded once, so one of several steps takes floats of 16 bits as f32. */
static inline Value *widened(Builder *b, Value *x) {
    return dtype_is_float(value_dtype(x)) ? at_least_f32(b, x) : x;
}

/* The same, for a formula that has no meaning in integers. */
static inline Value *as_real(Builder *b, Value *x) {
    return dtype_is_float(value_dtype(x)) ? at_least_f32(b, x) : ir_cast(b, x, F64);
}

static inline Value *cast_like(Builder *b, Value *x, const Value *model) {
    return ir_cast(b, x, value_dtype(model));
}

/* [0, size) along one of `rank` axes. */
static inline Value *places_along(Builder *b, Dim size, int axis, int rank) {
    return ir_align(b, ir_iota(b, DIMS(size), 0), axis, rank);
}

/* x, which is i64. The run fails unless it is in [0, limit). */
static inline Value *checked_below(Builder *b, Value *x, Dim limit, const char *message) {
    Value *fits = is_above(b, x, -1);
    fits = ir_binary(b, "and", fits, ir_binary(b, "lt", x, ir_dim(b, I64, limit)));
    return ir_check(b, x, fits, message);
}

/* An attribute's numbers, as a vector. */
static inline Value *arg_table(Node *n, const char *name, DType dtype) {
    Tensor numbers = arg_numbers(n, name);
    if (tensor_bytes(&numbers))
        numbers.data = arena_copy(builder_arena(n->b), numbers.data, tensor_bytes(&numbers));
    return ir_cast(n->b, flattened(n->b, ir_constant(n->b, numbers)), dtype);
}

/* An attribute in which the code 0 means the default. */
static inline DType arg_dtype_or(Node *n, const char *name, DType fallback) {
    return arg_int(n, name, 0) ? arg_dtype(n, name, fallback) : fallback;
}

/* False, after an error, if the argument is left out. */
static inline bool arg_required(Node *n, const char *name) {
    if (arg_given(n, name)) return true;
    node_refuse(n, "its %s is missing", name);
    return false;
}

#endif
