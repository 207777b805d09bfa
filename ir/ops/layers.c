#include "ir/ops/layers.h"

#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"

Value *ir_standardized_groups(Builder *b, Value *x, Dim groups, double epsilon) {
    Dim channels = value_shape(x).at[1];
    if (!ir_require(b, groups, RELATION_AT_LEAST, dim_of(!dim_equal(groups, channels)), "groups"))
        return ir_poison(b);
    Value *grouped =
        ir_reshape(b, x, spliced_shape(x, 1, 2, DIMS(groups, dim_div(channels, groups))));
    Value *one = ir_scalar(b, value_dtype(x), 1), *zero = ir_scalar(b, value_dtype(x), 0);
    Value *y = ir_op(b, "layer_norm", VALUES(grouped, one, zero),
                     ATTRS(attr_float("epsilon", epsilon), attr_int("axis", 2)));
    return ir_reshape(b, y, value_shape(x));
}

Value *ir_local_response_norm(Builder *b, Value *x, int64_t size, double bias, double alpha,
                              double beta) {
    if (value_is_poison(x)) return x;
    Ints ones = ints_repeat(value_rank(x) - 1, 1);
    Dims none = dims_repeat(ones.count, dim_of(0));
    Window window = {ones, ones, ones, none, none};
    window.size.at[0] = size;
    window.pad_low.at[0] = dim_of((size - 1) / 2);
    window.pad_high.at[0] = dim_of(size / 2);
    Value *sums = ir_window(b, "window_sum", insert_axis(b, ir_mul(b, x, x), 1), window);
    Value *base = ir_stretch(b, ir_reshape(b, sums, value_shape(x)), alpha, bias);
    return ir_mul(b, x, ir_binary_number(b, "pow", base, -beta));
}
