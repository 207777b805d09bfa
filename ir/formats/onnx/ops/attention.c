/* Scaled dot-product attention, and rotary position embeddings. */
#include <math.h>

#include "ir/formats/indices.h"
#include "ir/formats/onnx/import.h"
#include "ir/formats/onnx/ops/heads.h"
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"

/* The attribute `heads` is needed only where the heads are not yet an axis. */
static Value *arg_heads(Node *n, const char *name, const char *heads) {
    Value *x = arg_value(n, name);
    int64_t count = arg_int(n, heads, 0);
    if (!node_check_rank(n, x, 3, 4)) return ir_poison(n->b);
    return value_rank(x) == 4 ? x : split_heads(n, x, count);
}

static Value *scaled_products(Node *n, Value *query, Value *key) {
    Builder *b = n->b;
    Value *scale = arg_given(n, "scale") ? arg_scalar(n, "scale", F32, 1) : usual_scale(b, query);
    query = widened(b, query);
    key = move_axis(b, shared_heads(b, widened(b, key), value_shape(query).at[1]), 2, 3);
    return ir_matmul(b, ir_mul(b, query, cast_like(b, scale, query)), key);
}

static Value *softmax_of_keys(Builder *b, Value *scores) {
    return ir_op(b, "softmax", VALUES(scores), ATTRS(attr_int("axis", 3)));
}

static Value *weighted_values(Builder *b, Value *weights, Value *value) {
    value = cast_like(b, value, weights);
    return ir_matmul(b, weights, shared_heads(b, value, value_shape(weights).at[1]));
}

/* ---- Masks. Each is NULL where every query sees every key. ---- */

static Value *both(Builder *b, Value *mask, Value *other) {
    return mask ? ir_binary(b, "and", mask, other) : other;
}

static Value *at_most(Builder *b, Value *x, int64_t limit) {
    return ir_binary(b, "le", x, ir_integer(b, I64, limit));
}

/* The queries follow the `past` keys, or else are the last of those that are not padding. */
static Value *visible_keys(Node *n, Dim queries, Dim keys, Dim past) {
    Builder *b = n->b;
    Value *lengths = arg_optional(n, "nonpad_kv_seqlen"), *mask = NULL;
    int64_t left = arg_int(n, "left_window_size", -1), right = arg_int(n, "right_window_size", -1);
    if (left < -1 || right < -1) return node_error(n, "expected window sizes of at least -1");
    if (arg_bool(n, "is_causal", false)) right = 0;
    if (!lengths && left < 0 && right < 0) return NULL;

    Value *key = ir_iota(b, DIMS(dim_of(1), keys), 1), *first = ir_dim(b, I64, past);
    if (lengths) {
        lengths = ir_align(b, flattened(b, lengths), 0, 4);
        first = ir_sub(b, lengths, ir_dim(b, I64, queries));
        mask = ir_binary(b, "lt", key, lengths);
    }
    Value *query = ir_add(b, ir_iota(b, DIMS(queries, dim_of(1)), 0), first);
    if (left >= 0) mask = both(b, mask, at_most(b, ir_sub(b, query, key), left));
    if (right >= 0) mask = both(b, mask, at_most(b, ir_sub(b, key, query), right));
    return mask;
}

static Value *hidden_unless(Builder *b, Value *mask, Value *bias) {
    return ir_select(b, mask, bias, number_like(b, bias, -INFINITY));
}

/* The keys that `attn_mask` is too short for are hidden. */
static Value *given_bias(Node *n, DType dtype, Dim keys) {
    Builder *b = n->b;
    Value *mask = arg_optional(n, "attn_mask");
    if (!mask) return NULL;
    if (!node_check_rank(n, mask, 1, 4)) return ir_poison(b);
    int last = value_rank(mask) - 1;
    Dims low = dims_repeat(last + 1, dim_of(0)), high = low;
    high.at[last] = dim_sub(keys, value_dim(mask, last));
    mask = value_dtype(mask) == BOOL ? hidden_unless(b, mask, ir_scalar(b, dtype, 0))
                                     : ir_cast(b, mask, dtype);
    return ir_pad(b, mask, ir_scalar(b, dtype, -INFINITY), low, high);
}

static Value *attention_bias(Node *n, const Value *scores, Dim past) {
    Dims shape = value_shape(scores);
    Value *bias = given_bias(n, value_dtype(scores), shape.at[3]);
    Value *mask = visible_keys(n, shape.at[2], shape.at[3], past);
    return mask ? hidden_unless(n->b, mask, bias ? bias : number_like(n->b, scores, 0)) : bias;
}

/* A query that sees no key has weights of 0. Its scores are replaced too, or their NaN would reach
 * the gradients. */
static Value *masked_softmax(Builder *b, Value *scores, Value *bias) {
    Value *best = ir_reduce(b, "reduce_max", bias, INTS(value_rank(bias) - 1));
    Value *is_blind = ir_binary_number(b, "eq", best, -INFINITY);
    return replaced(b, softmax_of_keys(b, replaced(b, scores, is_blind, 0)), is_blind, 0);
}

/* ---- Attention ---- */

static Value *after_past(Node *n, const char *name, Value *x) {
    Value *past = arg_optional(n, name);
    return past ? ir_concat(n->b, VALUES(past, x), 2) : x;
}

static Value *soft_capped(Builder *b, Value *x, double cap) {
    return cap > 0 ? times(b, ir_unary(b, "tanh", ir_binary_number(b, "div", x, cap)), cap) : x;
}

static Value *attention(Node *n) {
    enum { PRODUCTS, CAPPED, BIASED, WEIGHTS, STAGES };
    Builder *b = n->b;
    Value *query = arg_heads(n, "Q", "q_num_heads"), *key = arg_heads(n, "K", "kv_num_heads");
    Value *value = after_past(n, "past_value", arg_heads(n, "V", "kv_num_heads"));
    Dim new_keys = value_shape(key).at[2];
    key = after_past(n, "past_key", key);
    bool is_precise = arg_dtype(n, "softmax_precision", F32) == F64;
    int64_t shown = arg_int(n, "qk_matmul_output_mode", PRODUCTS);
    if (shown < 0 || shown >= STAGES)
        node_refuse(n, "unsupported attribute qk_matmul_output_mode = %lld", (long long)shown);
    if (arg_given(n, "past_key") && arg_given(n, "nonpad_kv_seqlen"))
        node_error(n, "expected past_key or nonpad_kv_seqlen, found both");
    if (n->errors.count || n->has_poison) return node_skip(n);

    Value *stages[STAGES] = {scaled_products(n, query, key)};
    stages[CAPPED] = soft_capped(b, stages[PRODUCTS], arg_float(n, "softcap", 0));
    Value *bias = attention_bias(n, stages[CAPPED], dim_sub(value_shape(key).at[2], new_keys));
    stages[BIASED] = stages[CAPPED];
    if (bias)
        stages[BIASED] =
            ir_add(b, stages[CAPPED], ir_broadcast(b, bias, value_shape(stages[CAPPED])));
    Value *scores = is_precise ? ir_cast(b, stages[BIASED], F64) : stages[BIASED];
    Value *weights = bias ? masked_softmax(b, scores, bias) : softmax_of_keys(b, scores);
    stages[WEIGHTS] = cast_like(b, weights, stages[BIASED]);
    Value *y = cast_like(b, weighted_values(b, stages[WEIGHTS], value), query);
    if (value_rank(arg_value(n, "Q")) == 3) y = joined_heads(b, y);
    return node_results(n, VALUES(y, key, value, cast_like(b, stages[shown], query)));
}

/* x, or what the graph of that name makes of it. */
static Value *modified(Node *n, const char *name, Value *x) {
    if (!find_attr(onnx_node(n)->attrs, name)) return x;
    Values results = import_subgraph(n, arg_graph(n, name), VALUES(x));
    if (results.count != 1)
        return node_error(n, "expected one output of its %s, found %d", name, results.count);
    return ir_broadcast(n->b, results.at[0], value_shape(x));
}

static Value *flex_attention(Node *n) {
    Builder *b = n->b;
    Value *query = arg_value(n, "Q"), *key = arg_value(n, "K"), *value = arg_value(n, "V");
    DType precision = arg_dtype(n, "softmax_precision", value_dtype(query) == F64 ? F64 : F32);
    if (!node_check_rank(n, query, 4, 4) || !node_check_rank(n, key, 4, 4) ||
        !node_check_rank(n, value, 4, 4))
        return node_skip(n);
    Value *scores = modified(n, "score_mod", ir_cast(b, scaled_products(n, query, key), precision));
    Value *weights = modified(n, "prob_mod", softmax_of_keys(b, scores));
    return cast_like(b, weighted_values(b, weights, value), value);
}

/* ---- Rotary embeddings ---- */

/* The cosines or the sines of each token, as [batch, 1, sequence, pairs]. */
static Value *arg_turns(Node *n, const char *name, Dim pairs) {
    Builder *b = n->b;
    Value *turns = arg_value(n, name), *positions = arg_optional(n, "position_ids");
    if (positions && node_check_rank(n, turns, 2, 2))
        turns = ir_gather(b, turns, checked_indices(n, positions, value_dim(turns, 0), false), 0);
    if (!node_check_rank(n, turns, 3, 3)) return ir_poison(b);
    ir_require(b, value_dim(turns, 2), RELATION_EQUAL, pairs, "the last size of its %s", name);
    return insert_axis(b, turns, 1);
}

static Value *rotary_embedding(Node *n) {
    Builder *b = n->b;
    Value *x = arg_heads(n, "X", "num_heads");
    bool interleaved = arg_bool(n, "interleaved", false);
    int64_t given = arg_int(n, "rotary_embedding_dim", 0), step = interleaved ? 2 : 1;
    Dim width = value_shape(x).at[3], turned = given ? dim_of(given) : width;
    Dim pairs = dim_div(turned, dim_of(2));
    Value *cosine = arg_turns(n, "cos_cache", pairs), *sine = arg_turns(n, "sin_cache", pairs);
    if (!ir_require(b, turned, RELATION_EQUAL, dim_times(pairs, 2), "an even width to rotate"))
        return ir_poison(b);

    Value *one = ir_slice_axis(b, x, 3, dim_of(0), step, pairs);
    Value *other = ir_slice_axis(b, x, 3, interleaved ? dim_of(1) : pairs, step, pairs);
    Value *real = ir_mul(b, cosine, one), *imaginary = ir_mul(b, sine, one);
    real = ir_sub(b, real, ir_mul(b, sine, other));
    imaginary = ir_add(b, imaginary, ir_mul(b, cosine, other));
    int axis = interleaved ? 4 : 3;
    real = insert_axis(b, real, axis);
    Value *y =
        merge_axes(b, ir_concat(b, VALUES(real, insert_axis(b, imaginary, axis)), axis), 3, 5);
    if (!dim_equal(turned, width))
        y = ir_concat(b, VALUES(y, ir_slice_axis(b, x, 3, turned, 1, dim_sub(width, turned))), 3);
    return value_rank(arg_value(n, "X")) == 3 ? joined_heads(b, y) : y;
}

const OnnxImporter onnx_attention_importers[] = {
    {"Attention(Q, K, V, attn_mask, past_key, past_value, nonpad_kv_seqlen)", 23, attention},
    {"RotaryEmbedding(X, cos_cache, sin_cache, position_ids)", 23, rotary_embedding},
    {"ai.onnx.preview:FlexAttention(Q, K, V)", 1, flex_attention},
    {0},
};
