#include "ir/ops/expressions.h"

#include <math.h>

#include "ir/ops/formulas.h"

Value *ir_tan(Builder *b, Value *x) {
    Value *wide = dtype_is_float(value_dtype(x)) ? at_least_f32(b, x) : x;
    Value *sine = ir_unary(b, "sin", wide);
    return ir_cast(b, ir_div(b, sine, ir_unary(b, "cos", wide)), value_dtype(x));
}

Value *ir_celu(Builder *b, Value *x, double alpha) {
    Value *grown = ir_unary(b, "exp", ir_binary_number(b, "div", x, alpha));
    Value *below = ir_binary_number(b, "mul", ir_binary_number(b, "sub", grown, 1), alpha);
    return ir_select(b, is_negative(b, x), below, x);
}

Value *ir_whole_power(Builder *b, Value *x, int exponent) {
    if (exponent == 0) return ir_full(b, value_type(x), 1);
    if (exponent == 1) return x;
    Value *even = ir_whole_power(b, ir_mul(b, x, x), exponent / 2);
    return exponent % 2 ? ir_mul(b, even, x) : even;
}

Value *ir_stretch(Builder *b, Value *x, double factor, double offset) {
    return plus(b, ir_binary_number(b, "mul", x, factor), offset);
}

Value *ir_log_sum_exp(Builder *b, Value *x, Ints axes) {
    Value *peak = ir_stop_gradient(b, ir_reduce(b, "reduce_max", x, axes));
    peak = only_where(b, peak, ir_binary_number(b, "lt", ir_unary(b, "abs", peak), INFINITY));
    Value *total = sum_over(b, ir_unary(b, "exp", ir_sub(b, x, peak)), axes);
    return ir_add(b, peak, ir_unary(b, "log", total));
}

Value *ir_total(Builder *b, Value *x) {
    return ir_reshape(b, sum_over(b, x, ints_range(0, value_rank(x))), (Dims){0});
}

Value *ir_score_of_label(Builder *b, Value *scores, Value *label, int axis, Value *ignored,
                         double otherwise) {
    Dim classes = value_dim(scores, axis);
    Value *is_ignored = ir_binary(b, "eq", label, ignored);
    Value *fits = ir_binary(b, "le", ir_integer(b, I64, 0), label);
    fits = ir_binary(b, "and", fits, ir_binary(b, "lt", label, ir_dim(b, I64, classes)));
    label =
        ir_check(b, label, ir_binary(b, "or", fits, is_ignored), "expected a class as the label");
    Value *all = ir_align(b, ir_iota(b, DIMS(classes), 0), axis, value_rank(scores));
    Value *score = sum_over(b, only_where(b, scores, ir_binary(b, "eq", all, label)), INTS(axis));
    return replaced(b, score, is_ignored, otherwise);
}
