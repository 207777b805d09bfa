/* The layers of linear attention, which carry a state of fixed size from call to call. */
#include "ir/formats/onnx/ops/heads.h"
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/rounds.h"

/* Each is f32 [batch, heads, sequence, width]. Without `decay` nothing is forgotten, and without
 * `beta` a value is added to what the state already gives for its key. */
typedef struct Tokens {
    Value *query, *key, *value, *decay, *beta;
} Tokens;

/* A column [batch, heads, width, 1]. */
static Value *token_at(Builder *b, Value *x, Value *time) {
    return insert_axis(b, ir_gather(b, x, time, 2), 3);
}

/* The row that each head's state, a matrix from keys to values, gives for a column. */
static Value *recalled(Builder *b, Value *state, Value *key) {
    return sum_over(b, ir_mul(b, state, key), INTS(2));
}

static Value *next_state(Builder *b, const Tokens *t, Value *state, Value *time) {
    Value *key = token_at(b, t->key, time);
    Value *value = move_axis(b, token_at(b, t->value, time), 2, 3);
    if (t->decay) state = ir_mul(b, state, ir_unary(b, "exp", token_at(b, t->decay, time)));
    if (t->beta) {
        Value *surprise = ir_sub(b, value, recalled(b, state, key));
        value = ir_mul(b, surprise, token_at(b, t->beta, time));
    }
    return ir_add(b, state, ir_mul(b, key, value));
}

static Value *arg_tokens(Node *n, const char *name, int64_t heads) {
    return ir_cast(n->b, split_heads(n, arg_value(n, name), heads), F32);
}

/* The gates that the rule has no use for are left unread, and so are refused. */
static Tokens read_tokens(Node *n) {
    enum { GATED_DELTA, GATED, DELTA };
    Builder *b = n->b;
    int rule = arg_choice(n, "update_rule", "gated_delta|gated|delta|linear");
    int64_t key_heads = arg_int(n, "kv_num_heads", 0), value_heads = arg_int(n, "v_num_heads", 0);
    int64_t heads = value_heads ? value_heads : key_heads;
    Tokens t = {arg_tokens(n, "query", arg_int(n, "q_num_heads", 0))};
    if (value_heads) t.query = shared_heads(b, t.query, dim_of(heads));
    t.key = shared_heads(b, arg_tokens(n, "key", key_heads), dim_of(heads));
    t.value = arg_tokens(n, "value", heads);
    if (rule == GATED_DELTA || rule == GATED) t.decay = arg_tokens(n, "decay", heads);
    if (rule == GATED_DELTA || rule == DELTA)
        t.beta =
            arg_tokens(n, "beta", dim_is(value_shape(arg_value(n, "beta")).at[2], 1) ? 1 : heads);

    Value *others[] = {t.key, t.value, t.decay, t.beta};
    for (int i = 0; i < COUNT_OF(others) && !value_is_poison(t.query); i++)
        if (others[i] && !value_is_poison(others[i]))
            ir_require(b, value_dim(others[i], 2), RELATION_EQUAL, value_dim(t.query, 2),
                       "the length of the sequence");
    return t;
}

static Value *zeros_for_each(Builder *b, Dim length, Dims shape) {
    return ir_full(b, (Type){F32, dims_join(DIMS(length), shape)}, 0);
}

static Value *linear_attention(Node *n) {
    Builder *b = n->b;
    Tokens t = read_tokens(n);
    Value *past = arg_optional(n, "past_state");
    Value *scale = arg_is(n, "scale", 0) ? usual_scale(b, t.query) : arg_scalar(n, "scale", F32, 1);
    arg_given(n, "chunk_size"); /* only a hint */
    if (n->errors.count || n->has_poison) return node_skip(n);
    DType dtype = value_dtype(arg_value(n, "query")),
          state_dtype = past ? value_dtype(past) : dtype;
    Dims keys = value_shape(t.key), queries = value_shape(t.query);
    Dim length = queries.at[2], width = value_shape(t.value).at[3];
    Dims matrices = DIMS(keys.at[0], keys.at[1], keys.at[3], width);
    bool keeps_states = onnx_wants(n, 2);

    Value *carried[] = {past ? ir_cast(b, past, F32) : ir_scalar(b, F32, 0), NULL, NULL};
    carried[0] = ir_broadcast(b, carried[0], matrices);
    carried[1] = zeros_for_each(b, length, DIMS(queries.at[0], queries.at[1], dim_of(1), width));
    if (keeps_states) carried[2] = zeros_for_each(b, length, matrices);
    if (!dim_is(length, 0)) {
        Rounds loop =
            begin_rounds(b, 0, ir_dim(b, I64, length), (Values){carried, 2 + keeps_states});
        Value *state = loop.states[0] = next_state(b, &t, loop.states[0], loop.round);
        Value *query = token_at(b, t.query, loop.round);
        Value *output = recalled(b, shared_heads(b, state, queries.at[1]), query);
        loop.states[1] = with_row(b, loop.states[1], loop.round, output);
        if (keeps_states) loop.states[2] = with_row(b, loop.states[2], loop.round, state);
        end_rounds(b, &loop);
        for (int i = 0; i < loop.count; i++) carried[i] = loop.states[i];
    }
    Value *y = merge_axes(b, move_axis(b, ir_mul(b, carried[1], scale), 0, 1), 2, 5);
    y = ir_cast(b, y, dtype);
    Value *states = keeps_states ? ir_cast(b, move_axis(b, carried[2], 0, 1), state_dtype) : NULL;
    return node_results(n, VALUES(y, ir_cast(b, carried[0], state_dtype), states));
}

/* A depthwise conv, whose state is the last inputs that later outputs need. */
static Value *causal_conv(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *filter = arg_value(n, "weight"), *bias = arg_optional(n, "bias");
    Value *past = arg_optional(n, "past_state");
    int64_t dilation = arg_int(n, "dilation", 1);
    bool is_activated = arg_choice(n, "activation", "none|silu|swish");
    if (!node_check_rank(n, x, 3, 3) || !node_check_rank(n, filter, 3, 3)) return ir_poison(b);
    if (dilation < 1)
        return node_error(n, "expected a positive dilation, found %lld", (long long)dilation);
    Dim length = value_dim(x, 2), history = dim_times(dim_plus(value_dim(filter, 2), -1), dilation);
    past =
        ir_broadcast(b, past ? past : number_like(b, x, 0), spliced_shape(x, 2, 3, DIMS(history)));
    Value *all = ir_concat(b, VALUES(past, x), 2);
    Value *present = ir_slice_axis(b, all, 2, length, 1, history);
    if (dim_is(length, 0)) return node_results(n, VALUES(x, present));

    Window window = {.strides = INTS(1),
                     .dilations = INTS(dilation),
                     .pad_low = DIMS(dim_of(0)),
                     .pad_high = DIMS(dim_of(0))};
    all = widened(b, all);
    Value *y = ir_conv(b, all, widened(b, filter), window, value_dim(filter, 0).constant);
    if (bias) y = ir_add(b, y, ir_align(b, widened(b, bias), 1, 3));
    y = cast_like(b, y, x);
    return node_results(n, VALUES(is_activated ? ir_unary(b, "silu", y) : y, present));
}

const OnnxImporter onnx_linear_attention_importers[] = {
    {"CausalConvWithState(x, weight, bias, past_state)", 27, causal_conv},
    {"LinearAttention(query, key, value, past_state, decay, beta)", 27, linear_attention},
    {0},
};
