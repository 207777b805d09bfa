/* einsum multiplies its operands from left to right. */
#include "ir/ops/einsum.h"

#include <string.h>

#include "ir/ops/axes.h"

/* A label is a letter. The axes under an ellipsis get the numbers that count down to 1. */
enum { LABEL_COUNT = 128 };

typedef struct Term {
    Value *value;
    Ints labels; /* one for each axis */
} Term;

static bool has(Ints labels, int64_t label) { return ints_find(labels, label) >= 0; }

static bool push(Ints *labels, int64_t label) {
    if (labels->count == MAX_RANK) return false;
    labels->at[labels->count++] = label;
    return true;
}

/* ---- The equation ---- */

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static int count_letters(const char *at) {
    int count = 0;
    for (; *at && *at != ',' && *at != '-'; at++) count += is_letter(*at);
    return count;
}

/* Reads up to a comma, an arrow or the end. An ellipsis stands for `unnamed` axes. */
static bool parse_labels(const char **at, int unnamed, Ints *labels) {
    for (; **at && **at != ',' && **at != '-'; ++*at) {
        if (strncmp(*at, "...", 3) == 0) {
            for (; unnamed > 0; unnamed--)
                if (!push(labels, unnamed)) return false;
            *at += 2;
        } else if (**at != ' ' && !(is_letter(**at) && push(labels, **at))) {
            return false;
        }
    }
    return true;
}

/* `uses` counts the axes that have each label. */
static bool parse_result(const char *at, const int *uses, Ints *result) {
    int unnamed = 0;
    while (uses[unnamed + 1]) unnamed++;
    if (!*at) {
        bool fits = true;
        for (; unnamed > 0; unnamed--) fits &= push(result, unnamed);
        for (int label = 'A'; label < LABEL_COUNT; label++)
            if (uses[label] == 1) fits &= push(result, label);
        return fits;
    }
    if (strncmp(at, "->", 2) != 0) return false;
    at += 2;
    if (!parse_labels(&at, unnamed, result) || *at) return false;
    for (int i = 0; i < result->count; i++)
        if (!uses[result->at[i]] || ints_find(*result, result->at[i]) != i) return false;
    return true;
}

static bool parse_equation(const char *at, Values operands, Term *terms, Ints *result) {
    int uses[LABEL_COUNT] = {0};
    for (int i = 0; i < operands.count; i++) {
        if (i > 0 && *at++ != ',') return false;
        int rank = value_rank(operands.at[i]);
        Term *term = &terms[i];
        *term = (Term){operands.at[i]};
        if (!parse_labels(&at, rank - count_letters(at), &term->labels) ||
            term->labels.count != rank)
            return false;
        for (int axis = 0; axis < rank; axis++) uses[term->labels.at[axis]]++;
    }
    return parse_result(at, uses, result);
}

/* ---- Terms ---- */

static Dims sizes_of(Term term, Ints labels) {
    Dims sizes = {labels.count};
    for (int i = 0; i < labels.count; i++)
        sizes.at[i] = value_shape(term.value).at[ints_find(term.labels, labels.at[i])];
    return sizes;
}

/* `labels` are the term's own, in another order. */
static Value *arranged(Builder *b, Term term, Ints labels) {
    for (int i = 0; i < labels.count; i++) labels.at[i] = ints_find(term.labels, labels.at[i]);
    return ir_transpose(b, term.value, labels);
}

static Ints without(Ints labels, int position) {
    Ints rest = {0};
    for (int i = 0; i < labels.count; i++)
        if (i != position) push(&rest, labels.at[i]);
    return rest;
}

/* Takes the diagonal wherever a label is repeated. */
static Term with_distinct_labels(Builder *b, Term term) {
    for (int axis = term.labels.count; axis-- > 1;) {
        int first = ints_find(term.labels, term.labels.at[axis]);
        if (first == axis) continue;
        Dims shape = value_shape(term.value);
        Dim size = shape.at[first];
        ir_require(b, shape.at[axis], RELATION_EQUAL, size, "the sizes of a repeated label");
        Value *square = merge_axes(b, move_axis(b, term.value, axis, first + 1), first, first + 2);
        Value *diagonal = ir_iota(b, DIMS(size), 0);
        diagonal = ir_mul(b, diagonal, ir_dim(b, I64, dim_plus(size, 1)));
        term = (Term){ir_gather(b, square, diagonal, first), without(term.labels, axis)};
    }
    return term;
}

/* Sums over the labels that are not `needed`, and drops those that `other` would stretch. */
static Term reduced(Builder *b, Term term, const bool *needed, Term other) {
    for (int axis = term.labels.count; axis-- > 0;) {
        int64_t label = term.labels.at[axis];
        bool is_shared = has(other.labels, label);
        bool stretches = is_shared && dim_is(value_shape(term.value).at[axis], 1) &&
                         !dim_is(sizes_of(other, INTS(label)).at[0], 1);
        if (!stretches && (is_shared || needed[label])) continue;
        Value *sum = stretches ? term.value : ir_reduce(b, "reduce_sum", term.value, INTS(axis));
        term = (Term){drop_axes(b, sum, INTS(axis)), without(term.labels, axis)};
    }
    return term;
}

/* [batch..., rows, columns], each of the last two being several labels in one axis. */
static Value *as_matrices(Builder *b, Term term, Ints batch, Ints rows, Ints columns) {
    Ints order = batch;
    for (int i = 0; i < rows.count; i++) push(&order, rows.at[i]);
    for (int i = 0; i < columns.count; i++) push(&order, columns.at[i]);
    Dims matrix = DIMS(dims_product(sizes_of(term, rows)), dims_product(sizes_of(term, columns)));
    return ir_reshape(b, arranged(b, term, order), dims_join(sizes_of(term, batch), matrix));
}

static Term product(Builder *b, Term x, Term y, const bool *needed) {
    x = reduced(b, x, needed, y);
    y = reduced(b, y, needed, x);
    x = reduced(b, x, needed, y); /* over what y has just dropped */
    Ints batch = {0}, rows = {0}, inner = {0}, columns = {0};
    for (int i = 0; i < x.labels.count; i++) {
        int64_t label = x.labels.at[i];
        if (!has(y.labels, label)) {
            push(&rows, label);
            continue;
        }
        push(needed[label] ? &batch : &inner, label);
        ir_require(b, sizes_of(y, INTS(label)).at[0], RELATION_EQUAL, value_shape(x.value).at[i],
                   "the sizes of a label that two operands share");
    }
    Ints labels = batch;
    for (int i = 0; i < rows.count; i++) push(&labels, rows.at[i]);
    for (int i = 0; i < y.labels.count; i++) {
        if (has(x.labels, y.labels.at[i])) continue;
        push(&columns, y.labels.at[i]);
        if (!push(&labels, y.labels.at[i]))
            return (Term){ir_error(b, "expected products of at most %d axes", MAX_RANK)};
    }
    Value *left = as_matrices(b, x, batch, rows, inner);
    Value *right = as_matrices(b, y, batch, inner, columns);
    Value *z = inner.count ? ir_matmul(b, left, right) : ir_mul(b, left, right);
    Dims shape = dims_join(dims_join(sizes_of(x, batch), sizes_of(x, rows)), sizes_of(y, columns));
    return (Term){ir_reshape(b, z, shape), labels};
}

static void mark(bool *needed, Ints labels) {
    for (int i = 0; i < labels.count; i++) needed[labels.at[i]] = true;
}

Value *ir_einsum(Builder *b, const char *equation, Values operands) {
    for (int i = 0; i < operands.count; i++)
        if (value_is_poison(operands.at[i])) return operands.at[i];
    Term *terms = NEW_ARRAY(builder_arena(b), Term, operands.count);
    Ints result = {0};
    if (!parse_equation(equation, operands, terms, &result))
        return ir_error(b, "the equation \"%s\" is malformed, or does not fit its %d operands",
                        equation, operands.count);

    Term total = {0};
    for (int i = 0; i < operands.count; i++) {
        bool needed[LABEL_COUNT] = {0};
        mark(needed, result);
        for (int later = i + 1; later < operands.count; later++) mark(needed, terms[later].labels);
        Term term = with_distinct_labels(b, terms[i]);
        total = i ? product(b, total, term, needed) : reduced(b, term, needed, (Term){0});
        if (value_is_poison(total.value)) return total.value;
    }
    return arranged(b, total, result);
}

/* ---- Two operands ---- */

Value *ir_matmul_or_dot(Builder *b, Value *x, Value *y) {
    bool is_row = value_rank(x) == 1, is_column = value_rank(y) == 1;
    if (is_row) x = insert_axis(b, x, 0);
    if (is_column) y = insert_axis(b, y, 1);

    Value *z = ir_matmul(b, x, y);
    Ints added = {0};
    if (is_row) push(&added, value_rank(z) - 2);
    if (is_column) push(&added, value_rank(z) - 1);
    return drop_axes(b, z, added);
}

Value *transposed_if(Builder *b, Value *x, bool wanted) {
    return wanted ? move_axis(b, x, value_rank(x) - 1, value_rank(x) - 2) : x;
}
