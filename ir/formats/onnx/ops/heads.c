#include "ir/formats/onnx/ops/heads.h"

#include "ir/ops/axes.h"
#include "ir/ops/formulas.h"

Value *split_heads(Node *n, Value *x, int64_t heads) {
    if (!node_check_rank(n, x, 3, 3)) return ir_poison(n->b);
    if (heads < 1)
        return node_error(n, "expected a positive number of heads, found %lld", (long long)heads);
    Dims split = DIMS(dim_of(heads), dim_div(value_dim(x, 2), dim_of(heads)));
    return move_axis(n->b, ir_reshape(n->b, x, spliced_shape(x, 2, 3, split)), 2, 1);
}

Value *joined_heads(Builder *b, Value *x) { return merge_axes(b, move_axis(b, x, 1, 2), 2, 4); }

Value *shared_heads(Builder *b, Value *x, Dim heads) {
    if (value_is_poison(x) || dim_equal(value_dim(x, 1), heads)) return x;
    Dim own = value_dim(x, 1), group = dim_div(heads, dim_max(own, dim_of(1)));
    if (!ir_require(b, heads, RELATION_EQUAL, dim_mul(group, own),
                    "the query's heads must fall into equal groups"))
        return ir_poison(b);
    Dims repeated = spliced_shape(x, 2, 2, DIMS(group));
    x = ir_broadcast(b, insert_axis(b, x, 2), repeated);
    return ir_reshape(b, x, spliced_shape(x, 1, 3, DIMS(heads)));
}

Value *usual_scale(Builder *b, const Value *query) {
    return inverse(b, ir_unary(b, "sqrt", ir_dim(b, F32, value_shape(query).at[3])));
}
