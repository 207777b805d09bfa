/* Small steps that decompositions and gradient rules share. */
#ifndef PGC_IR_OPS_FORMULAS_H
#define PGC_IR_OPS_FORMULAS_H

#include "ir/ops/families.h"

static inline Value *number_like(Builder *b, const Value *x, double number) {
    return ir_scalar(b, value_dtype(x), number);
}

static inline Value *times(Builder *b, Value *x, double factor) {
    return factor == 1 ? x : ir_binary_number(b, "mul", x, factor);
}

static inline Value *plus(Builder *b, Value *x, double term) {
    return ir_binary_number(b, "add", x, term);
}

static inline Value *negated(Builder *b, Value *x) { return ir_unary(b, "neg", x); }

static inline Value *one_minus(Builder *b, Value *x) { return ir_sub(b, number_like(b, x, 1), x); }

static inline Value *inverse(Builder *b, Value *x) { return ir_div(b, number_like(b, x, 1), x); }

static inline Value *is_zero(Builder *b, Value *x) { return ir_binary_number(b, "eq", x, 0); }

static inline Value *is_negative(Builder *b, Value *x) { return ir_binary_number(b, "lt", x, 0); }

static inline Value *is_above(Builder *b, Value *x, double bound) {
    return ir_binary(b, "lt", number_like(b, x, bound), x);
}

/* x, with `number` where the condition holds. */
static inline Value *replaced(Builder *b, Value *x, Value *condition, double number) {
    return ir_select(b, condition, number_like(b, x, number), x);
}

/* x where the condition holds, and 0 elsewhere. */
static inline Value *only_where(Builder *b, Value *x, Value *condition) {
    return ir_select(b, condition, x, number_like(b, x, 0));
}

static inline Value *sum_over(Builder *b, Value *x, Ints axes) {
    return ir_reduce(b, "reduce_sum", x, axes);
}

/* How many elements of x a reduction over the axes combines. */
static inline Value *count_over(Builder *b, const Value *x, Ints axes) {
    Dim count = dim_of(1);
    for (int i = 0; i < axes.count; i++) count = dim_mul(count, value_dim(x, (int)axes.at[i]));
    return ir_dim(b, value_dtype(x), count);
}

/* A true division costs little after a reduction, and keeps the mean of equal numbers exact. */
static inline Value *mean_over(Builder *b, Value *x, Ints axes) {
    Value *sum = sum_over(b, x, axes);
    return value_is_poison(sum) ? sum : ir_div(b, sum, count_over(b, x, axes));
}

/* x in the element type of the op's first operand. */
static inline Value *rounded_like(Builder *b, Value *x, const Op *op) {
    return ir_cast(b, x, value_dtype(op_operand(op, 0)));
}

#endif
