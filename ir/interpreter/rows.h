/* Arithmetic on rows of elements. Every float is computed as a double and every other element as
 * an int64_t, then converted when it is stored. So each function is written at most twice, and an
 * f32 sum, difference, product, quotient or root is still correctly rounded. */
#ifndef PGC_IR_INTERPRETER_ROWS_H
#define PGC_IR_INTERPRETER_ROWS_H

#include "ir/core/opdef.h"
#include "ir/interpreter/nest.h"

typedef union Number {
    double real;
    int64_t integer;
} Number;

/* The element type of a tensor of the Numbers that `dtype` is computed in. */
static inline DType number_dtype(DType dtype) { return dtype_is_float(dtype) ? F64 : I64; }

/* Reads the nest's current row of its tensor number `which`. */
void row_load(Number *row, const Tensor *tensor, const Nest *nest, int which);
/* Writes the current row of the nest's tensor 0, from Numbers that stand for `dtype` elements. */
void row_store(Tensor *tensor, const Nest *nest, const Number *row, DType dtype);

/* x[i] = function(x[i]) */
void row_unary(Scalar function, DType dtype, Number *x, int64_t length);
/* x[i * step] = function(x[i * step], y[i]). Comparisons give 0 or 1, in the same kind. */
void row_binary(Scalar function, DType dtype, Number *x, int64_t step, const Number *y,
                int64_t length);

/* Sets each element of `to` that the nest visits to the one it visits in `from`, converted. */
void copy_elements(Tensor *to, const Tensor *from, Nest nest);
/* The same, for all the elements of two tensors with as many. */
void copy_tensor(Tensor *to, const Tensor *from);
/* Sets every element to the one of `value`. */
void fill_tensor(Tensor *to, const Tensor *value);

#endif
