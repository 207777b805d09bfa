/* Decision trees. All the rows go down all the trees together, a level at a time. */
#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"

/* Each level has ops of its own. */
enum { DEEPEST_TREE = 128 };

/* How a feature may compare with a node's split. A node's mode is the set that means "true". */
enum { BELOW = 1, EQUAL = 2, ABOVE = 4, MISSING = 8, MEMBER = 16 };

/* A place is the number of a node, or the count of nodes plus that of a leaf. */
typedef struct Forest {
    int64_t nodes, leaves;
    int64_t *next[2]; /* by outcome and node: a place */
    int64_t *modes;
} Forest;

static int64_t count_of(Node *n, const char *name) {
    Tensor numbers = arg_numbers(n, name);
    return tensor_count(&numbers);
}

/* `count` numbers in [0, limit), which last as long as the program. Zeros after an error. */
static int64_t *read_list(Node *n, const char *name, int64_t count, int64_t limit) {
    Tensor numbers = arg_numbers(n, name);
    int64_t *list = NEW_ARRAY(builder_arena(n->b), int64_t, count);
    bool fits = tensor_count(&numbers) == count;
    for (int64_t i = 0; fits && i < count; i++) {
        int64_t item = tensor_get_int(&numbers, i);
        fits = item >= 0 && item < limit;
        if (fits) list[i] = item;
    }
    if (!fits)
        node_error(n, "expected %lld numbers below %lld as its %s", (long long)count,
                   (long long)limit, name);
    return list;
}

static Value *as_table(Builder *b, int64_t *list, int64_t count) {
    return ir_constant(b, (Tensor){I64, INTS(count), list});
}

static int64_t *read_branches(Node *n, const Forest *f, const char *ids, const char *ends) {
    int64_t *places = read_list(n, ids, f->nodes, INT32_MAX);
    const int64_t *is_leaf = read_list(n, ends, f->nodes, 2);
    for (int64_t i = 0; i < f->nodes; i++) {
        if (places[i] >= (is_leaf[i] ? f->leaves : f->nodes))
            node_error(n, "its %s lead out of the trees", ids);
        places[i] += is_leaf[i] * f->nodes;
    }
    return places;
}

static Forest read_forest(Node *n) {
    static const int64_t sets[] = {BELOW | EQUAL, BELOW,         ABOVE | EQUAL, ABOVE,
                                   EQUAL,         BELOW | ABOVE, MEMBER};
    const char *missing = "nodes_missing_value_tracks_true";
    Forest f = {count_of(n, "nodes_splits"), count_of(n, "leaf_weights")};
    f.next[false] = read_branches(n, &f, "nodes_falsenodeids", "nodes_falseleafs");
    f.next[true] = read_branches(n, &f, "nodes_truenodeids", "nodes_trueleafs");
    f.modes = read_list(n, "nodes_modes", f.nodes, COUNT_OF(sets));
    const int64_t *takes_nan = arg_given(n, missing) ? read_list(n, missing, f.nodes, 2) : NULL;
    for (int64_t i = 0; i < f.nodes; i++)
        f.modes[i] = sets[f.modes[i]] | (takes_nan && takes_nan[i] ? MISSING : 0);
    return f;
}

/* The most nodes on a way to a leaf; over DEEPEST_TREE for a cycle. */
static int depth_of(Arena *arena, const Forest *f) {
    int *heights = NEW_ARRAY(arena, int, f->nodes + f->leaves), depth = 0;
    for (bool grew = true; grew && depth <= DEEPEST_TREE;) {
        grew = false;
        for (int64_t i = f->nodes; i-- > 0;) {
            for (int outcome = 0; outcome < 2; outcome++) {
                if (heights[i] > heights[f->next[outcome][i]]) continue;
                heights[i] = heights[f->next[outcome][i]] + 1;
                depth = heights[i] > depth ? heights[i] : depth;
                grew = true;
            }
        }
    }
    return depth;
}

/* The sets of all the nodes are in one list, each ended by a NaN. This gives each item's node. */
static Value *owners_of_members(Node *n, const Forest *f) {
    Tensor members = arg_numbers(n, "membership_values");
    int64_t count = tensor_count(&members), node = 0;
    int64_t *owners = NEW_ARRAY(builder_arena(n->b), int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        while (node < f->nodes && !(f->modes[node] & MEMBER)) node++;
        owners[i] = node;
        node += isnan(tensor_get_float(&members, i)) != 0;
    }
    return as_table(n->b, owners, count);
}

typedef struct Tables {
    Value *features, *splits, *modes, *next[2], *members, *owners;
} Tables;

static Value *flag(Builder *b, Value *condition, int bit) {
    return times(b, ir_cast(b, condition, I64), bit);
}

/* For `feature` and `place`, which are [rows, trees], the flags that hold. */
static Value *compare(Builder *b, const Tables *t, Value *feature, Value *place) {
    Value *split = ir_gather(b, t->splits, place, 0);
    Value *flags = flag(b, ir_binary(b, "ne", feature, feature), MISSING);
    flags = ir_add(b, flags, flag(b, ir_binary(b, "lt", feature, split), BELOW));
    flags = ir_add(b, flags, flag(b, ir_binary(b, "eq", feature, split), EQUAL));
    flags = ir_add(b, flags, flag(b, ir_binary(b, "lt", split, feature), ABOVE));
    if (dim_is(value_dim(t->members, 0), 0)) return flags;
    Value *is_own = ir_binary(b, "eq", insert_axis(b, place, 2), t->owners);
    Value *is_same = ir_binary(b, "eq", insert_axis(b, feature, 2), t->members);
    Value *found = flag(b, ir_binary(b, "and", is_own, is_same), MEMBER);
    return ir_add(b, flags, drop_axes(b, ir_reduce(b, "reduce_max", found, INTS(2)), INTS(2)));
}

/* The leaf of each row in each tree. */
static Value *descend(Node *n, const Forest *f, Value *x, int depth) {
    Builder *b = n->b;
    Dim rows = value_dim(x, 0), width = value_dim(x, 1);
    int64_t trees = count_of(n, "tree_roots");
    Tables t = {arg_table(n, "nodes_featureids", I64)};
    t.features = ir_reshape(b, t.features, DIMS(dim_of(f->nodes)));
    t.features = checked_below(b, t.features, width, "expected the number of a feature");
    t.splits = arg_table(n, "nodes_splits", value_dtype(x));
    t.modes = as_table(b, f->modes, f->nodes);
    for (int i = 0; i < 2; i++) t.next[i] = as_table(b, f->next[i], f->nodes);
    t.members = arg_table(n, "membership_values", value_dtype(x));
    t.owners = owners_of_members(n, f);

    Value *roots = as_table(b, read_list(n, "tree_roots", trees, f->nodes), trees);
    Value *place = ir_broadcast(b, roots, DIMS(rows, dim_of(trees))),
          *row = places_along(b, rows, 0, 2);
    Value *start = ir_mul(b, row, ir_dim(b, I64, width)), *all = flattened(b, x);
    for (int level = 0; level < depth && !value_is_poison(place); level++) {
        Value *feature = ir_gather(b, all, ir_add(b, start, ir_gather(b, t.features, place, 0)), 0);
        Value *flags = compare(b, &t, feature, place);
        Value *fails = is_zero(b, ir_binary(b, "and", flags, ir_gather(b, t.modes, place, 0)));
        Value *if_false = ir_gather(b, t.next[false], place, 0);
        Value *next = ir_select(b, fails, if_false, ir_gather(b, t.next[true], place, 0));
        place = ir_select(b, ir_binary_number(b, "lt", place, (double)f->nodes), next, place);
    }
    return plus(b, place, (double)-f->nodes);
}

/* A target that no tree speaks of is 0. */
static Value *aggregate(Node *n, const Forest *f, Value *leaf, DType dtype) {
    enum { AVERAGE, SUM, LEAST, MOST };
    Builder *b = n->b;
    int64_t how = arg_int(n, "aggregate_function", SUM), count = arg_int(n, "n_targets", 1);
    Value *targets = as_table(b, read_list(n, "leaf_targetids", f->leaves, count), f->leaves);
    leaf = insert_axis(b, leaf, 1);
    Value *weights = ir_gather(b, arg_table(n, "leaf_weights", dtype), leaf, 0);
    Value *target = ir_gather(b, targets, leaf, 0);
    Value *counts = ir_binary(b, "eq", target, places_along(b, dim_of(count), 1, 3));
    if (how == SUM) return sum_over(b, only_where(b, weights, counts), INTS(2));
    if (how == AVERAGE) return mean_over(b, only_where(b, weights, counts), INTS(2));
    if (how != LEAST && how != MOST) return node_error(n, "unsupported aggregate_function");
    double neutral = how == LEAST ? INFINITY : -INFINITY;
    weights = ir_select(b, counts, weights, number_like(b, weights, neutral));
    Value *extreme = ir_reduce(b, how == LEAST ? "reduce_min" : "reduce_max", weights, INTS(2));
    return replaced(b, extreme, is_zero(b, sum_over(b, ir_cast(b, counts, I32), INTS(2))), 0);
}

static Value *ensemble(Node *n) {
    enum { NONE, SOFTMAX, LOGISTIC };
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *real = as_real(b, x);
    Forest f = read_forest(n);
    if (!node_check_rank(n, x, 2, 2) || n->errors.count) return node_skip(n);
    int depth = depth_of(n->arena, &f);
    int64_t transform = arg_int(n, "post_transform", NONE);
    if (depth > DEEPEST_TREE) node_error(n, "expected trees of at most %d levels", DEEPEST_TREE);
    if (transform < NONE || transform > LOGISTIC)
        node_error(n, "unsupported attribute post_transform = %lld", (long long)transform);
    if (n->errors.count) return node_skip(n);
    arg_given(n, "nodes_hitrates");

    Value *y =
        drop_axes(b, aggregate(n, &f, descend(n, &f, real, depth), value_dtype(real)), INTS(2));
    if (transform == SOFTMAX) y = ir_op(b, "softmax", VALUES(y), ATTRS(attr_int("axis", 1)));
    return cast_like(b, transform == LOGISTIC ? ir_unary(b, "sigmoid", y) : y, x);
}

const OnnxImporter onnx_trees_importers[] = {
    {"ai.onnx.ml:TreeEnsemble", 5, ensemble},
    {0},
};
