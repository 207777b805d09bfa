/* Sorting, and selections whose size depends on the data. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"
#include "ir/ops/searching.h"

/* The first k along the op's axis, or all if k is NULL. */
static Value *sort_axis(Node *n, const Dim *k, bool descending) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", -1, value_rank(x));
    if (value_is_poison(x)) return x;
    if (value_rank(x) == 0) return node_results(n, VALUES(x, ir_integer(b, I64, 0)));
    Sorted sorted = ir_top_k_along(b, x, axis, k ? *k : value_dim(x, axis), descending);
    return node_results(n, VALUES(sorted.values, sorted.indices));
}

static Value *argsort(Node *n) { return sort_axis(n, NULL, arg_bool(n, "descending", false)); }

static Value *top_k(Node *n) {
    Value *count = arg_scalar(n, "k", I64, 1);
    Dim k[MAX_KNOWN];
    int known = 0;
    if (!value_known_elements(count, k, &known)) k[0] = ir_bind_size(n->b, count);
    return sort_axis(n, k, arg_bool(n, "largest", true));
}

static Value *nonzero(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);
    return ir_nonzero(b, x, 1);
}

static Value *masked_select(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *mask = arg_value(n, "mask");
    x = ir_select(b, mask, x, x); /* broadcasts it */
    Value *positions = ir_true_positions(b, flattened(b, ir_broadcast(b, mask, value_shape(x))));
    return ir_gather(b, flattened(b, x), positions, 0);
}

static Value *unique(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    DType dtype = arg_dtype(n, "dtype", I64);
    Ints axes = arg_axes(n, "axis", value_rank(x));
    if (!arg_bool(n, "is_sorted", paddle_node(n)->format == FORMAT_PIR))
        return node_refuse(n, "unsupported attribute is_sorted = 0");
    if (value_is_poison(x)) return x;
    if (axes.count == 0 || value_rank(x) == 0) x = flattened(b, x);
    Distinct found = ir_distinct(b, x, axes.count ? (int)axes.at[0] : 0);
    Value *firsts = ir_cast(b, found.firsts, dtype), *inverse = ir_cast(b, found.inverse, dtype);
    return node_results_in(n, "Out Indices Index Counts",
                           VALUES(found.values, firsts, inverse, ir_cast(b, found.counts, dtype)));
}

const Importer sorting_importers[] = {
    {argsort, NULL, "argsort(_: stable) -> Out, Indices", "argsort(x, _: stable)"},
    {masked_select, NULL, "masked_select(mask: Mask) -> Y", "masked_select(x, mask)"},
    {nonzero, NULL, "where_index(x: Condition)", "nonzero(x)"},
    {top_k, NULL, "top_k|top_k_v2(k: K|k, _: sorted) -> Out, Indices", "topk(x, k, _: sorted)"},
    {unique, NULL,
     "unique(_: return_index|return_inverse|return_counts) -> Out, Indices, Index, Counts",
     "unique(x, _: return_index|return_inverse|return_counts)"},
    {0},
};
