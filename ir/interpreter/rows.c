#include "ir/interpreter/rows.h"

#include <math.h>
#include <string.h>

/* ---- Loading and storing. Data may be unaligned, so it is reached through memcpy. ---- */

void row_load(Number *row, const Tensor *tensor, const Nest *nest, int which) {
    int64_t at = nest->at[which], step = nest->step[which], length = nest->length;
    const char *data = tensor->data;
    if (tensor->dtype == F32) {
        for (int64_t i = 0; i < length; i++) {
            float element;
            memcpy(&element, data + (at + i * step) * 4, sizeof element);
            row[i].real = element;
        }
    } else if (dtype_is_float(tensor->dtype)) {
        for (int64_t i = 0; i < length; i++) row[i].real = tensor_get_float(tensor, at + i * step);
    } else {
        for (int64_t i = 0; i < length; i++) row[i].integer = tensor_get_int(tensor, at + i * step);
    }
}

void row_store(Tensor *tensor, const Nest *nest, const Number *row, DType dtype) {
    int64_t at = nest->at[0], step = nest->step[0], length = nest->length;
    char *data = tensor->data;
    if (!dtype_is_float(dtype)) {
        for (int64_t i = 0; i < length; i++) tensor_set_int(tensor, at + i * step, row[i].integer);
    } else if (tensor->dtype == F32) {
        for (int64_t i = 0; i < length; i++) {
            float element = (float)row[i].real;
            memcpy(data + (at + i * step) * 4, &element, sizeof element);
        }
    } else {
        for (int64_t i = 0; i < length; i++) tensor_set_float(tensor, at + i * step, row[i].real);
    }
}

/* Inlined with a constant `size`, each memcpy of the loop is one move. */
static inline void move_row(char *to, const char *from, const Nest *nest, int64_t size) {
    int64_t to_step = nest->step[0] * size, from_step = nest->step[1] * size;
    int64_t length = nest->length;
    to += nest->at[0] * size;
    from += nest->at[1] * size;
    if (to_step == size && from_step == size) {
        memcpy(to, from, (size_t)(length * size));
        return;
    }
    for (int64_t i = 0; i < length; i++)
        memcpy(to + i * to_step, from + i * from_step, (size_t)size);
}

static void copy_rows(Tensor *to, const Tensor *from, Nest nest) {
    int size = dtype_size(to->dtype);
    while (nest_next(&nest)) {
        if (to->dtype != from->dtype) {
            Number row[ROW_LIMIT];
            row_load(row, from, &nest, 1);
            row_store(to, &nest, row, from->dtype);
        } else if (size == 4) {
            move_row(to->data, from->data, &nest, 4);
        } else {
            move_row(to->data, from->data, &nest, size);
        }
    }
}

/* The loop, other than the innermost, that goes through the source in order; -1 if none does. */
static int loop_along_source(const Nest *nest) {
    for (int depth = 0; depth < nest->depth - 1; depth++)
        if (nest->loops[depth].step[1] == 1) return depth;
    return -1;
}

/* A transposition goes in strips, so that each line of the source is used up while it is cached. */
void copy_elements(Tensor *to, const Tensor *from, Nest nest) {
    enum { STRIP = 32 };
    int along = loop_along_source(&nest), last = nest.depth - 1;
    if (along < 0 || nest.loops[last].step[1] < STRIP / 2) {
        copy_rows(to, from, nest);
        return;
    }
    Loop row = nest.loops[last], moved = nest.loops[along];
    nest.loops[along] = nest.loops[last - 1];
    nest.loops[last - 1] = moved;
    for (int64_t left = row.extent; left > 0; left -= STRIP) {
        nest.loops[last].extent = left < STRIP ? left : STRIP;
        copy_rows(to, from, nest);
        for (int t = 0; t < NEST_TENSORS; t++) nest.at[t] += STRIP * row.step[t];
    }
}

static void copy_flat(Tensor *to, const Tensor *from, int64_t from_step) {
    Nest nest = {0};
    nest_add(&nest, tensor_count(to), STEPS(1, from_step));
    copy_elements(to, from, nest);
}

void copy_tensor(Tensor *to, const Tensor *from) { copy_flat(to, from, 1); }

void fill_tensor(Tensor *to, const Tensor *value) { copy_flat(to, value, 0); }

/* ---- Functions of one operand ---- */

static double real_unary(Scalar function, double x) {
    switch (function) {
    case SCALAR_NEG: return -x;
    case SCALAR_ABS: return fabs(x);
    case SCALAR_EXP: return exp(x);
    case SCALAR_LOG: return log(x);
    case SCALAR_SQRT: return sqrt(x);
    case SCALAR_TANH: return tanh(x);
    case SCALAR_ERF: return erf(x);
    case SCALAR_SIN: return sin(x);
    case SCALAR_COS: return cos(x);
    case SCALAR_FLOOR: return floor(x);
    case SCALAR_CEIL: return ceil(x);
    case SCALAR_ROUND: return nearbyint(x);
    default: return x; /* a cast happens in the store */
    }
}

static int64_t negated(int64_t x) { return (int64_t)(0 - (uint64_t)x); }

static int64_t integer_unary(Scalar function, DType dtype, int64_t x) {
    switch (function) {
    case SCALAR_NEG: return negated(x);
    case SCALAR_ABS: return x < 0 ? negated(x) : x;
    case SCALAR_NOT: return dtype == BOOL ? !x : ~x;
    default: return x;
    }
}

void row_unary(Scalar function, DType dtype, Number *x, int64_t length) {
    if (dtype_is_float(dtype)) {
        for (int64_t i = 0; i < length; i++) x[i].real = real_unary(function, x[i].real);
    } else {
        for (int64_t i = 0; i < length; i++)
            x[i].integer = integer_unary(function, dtype, x[i].integer);
    }
}

/* ---- Functions of two operands ---- */

static inline double real_binary(Scalar function, double x, double y) {
    switch (function) {
    case SCALAR_ADD: return x + y;
    case SCALAR_SUB: return x - y;
    case SCALAR_MUL: return x * y;
    case SCALAR_DIV: return x / y;
    case SCALAR_REM: return fmod(x, y);
    case SCALAR_POW: return pow(x, y);
    case SCALAR_MIN: return isnan(y) || y < x ? y : x;
    case SCALAR_MAX: return isnan(y) || y > x ? y : x;
    case SCALAR_EQ: return x == y;
    case SCALAR_NE: return x != y;
    case SCALAR_LT: return x < y;
    case SCALAR_LE: return x <= y;
    default: return x;
    }
}

static int64_t integer_binary(Scalar function, int64_t x, int64_t y) {
    switch (function) {
    case SCALAR_ADD: return (int64_t)((uint64_t)x + (uint64_t)y);
    case SCALAR_SUB: return (int64_t)((uint64_t)x - (uint64_t)y);
    case SCALAR_MUL: return (int64_t)((uint64_t)x * (uint64_t)y);
    case SCALAR_DIV: return y == 0 ? 0 : y == -1 ? negated(x) : x / y;
    case SCALAR_REM: return y == 0 || y == -1 ? 0 : x % y;
    case SCALAR_MIN: return y < x ? y : x;
    case SCALAR_MAX: return y > x ? y : x;
    case SCALAR_AND: return x & y;
    case SCALAR_OR: return x | y;
    case SCALAR_XOR: return x ^ y;
    case SCALAR_EQ: return x == y;
    case SCALAR_NE: return x != y;
    case SCALAR_LT: return x < y;
    case SCALAR_LE: return x <= y;
    default: return x;
    }
}

void row_binary(Scalar function, DType dtype, Number *x, int64_t step, const Number *y,
                int64_t length) {
    if (!dtype_is_float(dtype)) {
        for (int64_t i = 0; i < length; i++)
            x[i * step].integer = integer_binary(function, x[i * step].integer, y[i].integer);
    } else if (function == SCALAR_MUL) { /* every weight of a model may pass through here */
        for (int64_t i = 0; i < length; i++) x[i * step].real *= y[i].real;
    } else {
        for (int64_t i = 0; i < length; i++)
            x[i * step].real = real_binary(function, x[i * step].real, y[i].real);
    }
}
