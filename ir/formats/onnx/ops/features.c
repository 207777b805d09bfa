/* Features for classical models: chosen columns, and counts of n-grams. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/accumulate.h"
#include "ir/ops/axes.h"
#include "ir/ops/einsum.h"

/* A vector counts as one row. */
static Value *choose_columns(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *places = ir_cast(b, flattened(b, arg_value(n, "y")), I64);
    if (!node_check_rank(n, x, 1, MAX_RANK)) return node_skip(n);
    if (value_rank(x) == 1) x = insert_axis(b, x, 0);
    int last = value_rank(x) - 1;
    places = checked_below(b, places, value_dim(x, last), "expected the number of a column");
    return ir_gather(b, x, places, last);
}

/* ---- N-grams ---- */

/* Each length and skip has ops of its own. */
enum { MOST_SKIPS = 64 };

/* How often each row of `grams` is in each row of `words`, with its items `distance` apart. The
 * result is [grams, rows]. */
static Value *occurrences(Builder *b, Value *words, Value *grams, int64_t distance) {
    if (value_is_poison(words) || value_is_poison(grams)) return ir_poison(b);
    int64_t length = value_dim(grams, 1).constant, reach = (length - 1) * distance;
    Dim size = value_dim(words, 1), zero = dim_of(0);
    Value *starts = ir_iota(b, DIMS(size), 0);
    Value *found = ir_binary(b, "lt", starts, ir_dim(b, I64, dim_plus(size, -reach)));
    words = ir_pad(b, words, ir_integer(b, I64, 0), DIMS(zero, zero), DIMS(zero, dim_of(reach)));
    for (int i = 0; i < length; i++) {
        Value *word = ir_slice_axis(b, words, 1, dim_of(i * distance), 1, size);
        Value *wanted = insert_axis(b, ir_slice_axis(b, grams, 1, dim_of(i), 1, dim_of(1)), 2);
        found = ir_binary(b, "and", found, ir_binary(b, "eq", word, wanted));
    }
    return drop_axes(b, sum_over(b, ir_cast(b, found, F32), INTS(2)), INTS(2));
}

/* [grams, rows], in the order of the pool. That holds the grams of each length in turn. */
static Value *count_grams(Node *n, Value *words) {
    Builder *b = n->b;
    Value *pool = arg_table(n, "pool_int64s", I64), *counts[MAX_RANK];
    Ints starts = arg_ints(n, "ngram_counts");
    int64_t shortest = arg_int(n, "min_gram_length", 1), longest = arg_int(n, "max_gram_length", 1);
    int64_t skips = arg_int(n, "max_skip_count", 0);
    if (skips < 0 || skips > MOST_SKIPS)
        return node_error(n, "expected a max_skip_count from 0 to %d", MOST_SKIPS);
    for (int i = 0; i < starts.count; i++) {
        int length = i + 1;
        Dim start = dim_of(starts.at[i]);
        Dim size =
            dim_sub(length < starts.count ? dim_of(starts.at[length]) : value_dim(pool, 0), start);
        Dims shape = DIMS(dim_div(size, dim_of(length)), dim_of(length));
        Value *grams = ir_reshape(b, ir_slice_axis(b, pool, 0, start, 1, size), shape);
        counts[i] = ir_full(b, (Type){F32, DIMS(shape.at[0], value_dim(words, 0))}, 0);
        if (length < shortest || length > longest) continue;
        for (int64_t skip = 0; skip <= (length > 1 ? skips : 0); skip++)
            counts[i] = ir_add(b, counts[i], occurrences(b, words, grams, skip + 1));
    }
    return ir_concat(b, (Values){counts, starts.count}, 0);
}

static Dim room_for(Tensor places) {
    Dim room = dim_of(0);
    for (int64_t i = 0; i < tensor_count(&places); i++)
        room = dim_max(room, dim_plus(dim_of(tensor_get_int(&places, i)), 1));
    return room;
}

static Value *term_frequencies(Node *n) {
    enum { COUNT, PRESENCE, WEIGHTED_COUNT };
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 1, 2)) return node_skip(n);
    Value *words = ir_cast(b, value_rank(x) == 1 ? insert_axis(b, x, 0) : x, I64);
    Value *counts = count_grams(n, words), *places = arg_table(n, "ngram_indexes", I64);
    Dims shape = DIMS(room_for(arg_numbers(n, "ngram_indexes")), value_dim(words, 0));
    int mode = arg_choice(n, "mode", "TF|IDF|TFIDF");
    if (mode == PRESENCE) counts = ir_binary_number(b, "min", counts, 1);
    if (arg_given(n, "weights") && mode != COUNT)
        counts = ir_mul(b, counts, insert_axis(b, arg_table(n, "weights", F32), 1));
    Value *y = ir_scatter(b, "add", ir_full(b, (Type){F32, shape}, 0), places, counts);
    y = transposed_if(b, y, true);
    return value_rank(x) == 1 ? flattened(b, y) : y;
}

const OnnxImporter onnx_features_importers[] = {
    {"TfIdfVectorizer", 9, term_frequencies},
    {"ai.onnx.ml:ArrayFeatureExtractor", 1, choose_columns},
    {0},
};
