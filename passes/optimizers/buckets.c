#include "passes/optimizers/buckets.h"

Value *side_by_side(PassContext *context, Values vectors) {
    Builder *b = pass_builder(context);
    VEC(Value *) parts = {0};
    for (int i = 0; i < vectors.count; i++) {
        Value *vector = vectors.at[i];
        VEC_PUSH(pass_scratch(context), &parts, vector);
        int64_t length = value_dim(vector, 0).constant, gap = padded_length(length) - length;
        if (gap == 0) continue;
        Value *zeros = ir_full(b, (Type){value_dtype(vector), DIMS(dim_of(gap))}, 0);
        VEC_PUSH(pass_scratch(context), &parts, zeros);
    }
    return ir_op(b, "concat", (Values){parts.items, parts.count},
                 ATTRS(attr_int("axis", 0), attr_bool("coalesce", true)));
}

Place place_in_bucket(const Value *value) {
    const Op *reshape = value_op_if(value, "reshape");
    const Op *slice = value_op_if(reshape ? op_operand(reshape, 0) : value, "slice");
    const Op *sum = slice ? value_op_if(op_operand(slice, 0), "all_reduce") : NULL;
    const Op *concat = sum ? value_op_if(op_operand(sum, 0), "concat") : NULL;
    if (!concat || !op_bool(concat, "coalesce") || value_rank(op_result(sum, 0)) != 1 ||
        op_ints(slice, "steps").count || !dims_are_constant(op_dims(slice, "starts")))
        return (Place){0};
    return (Place){op_result(sum, 0), op_dims(slice, "starts").at[0].constant};
}
