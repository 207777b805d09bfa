/* The canonical form of a Dim, and the ring operations that keep it. */
#include <string.h>

#include "ir/core/dim_terms.h"
#include "ir/support/map.h"

struct DimPool {
    Arena *arena;
    Map *atoms, *products, *sums;
    int symbol_count;
};

DimPool *dim_pool_create(Arena *arena) {
    DimPool *pool = NEW(arena, DimPool);
    pool->arena = arena;
    pool->atoms = map_create(arena);
    pool->products = map_create(arena);
    pool->sums = map_create(arena);
    return pool;
}

int dim_pool_symbol_count(const DimPool *pool) { return pool->symbol_count; }

/* The order is structural, never that of creation, so that an expression prints the same after
 * it has been parsed again. */

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_products(const Product *a, const Product *b) {
    if (a == b) return 0;
    for (int i = a->degree - 1, j = b->degree - 1; i >= 0 && j >= 0; i--, j--) {
        int order = atom_compare(a->atoms[i], b->atoms[j]);
        if (order) return order;
    }
    return a->degree - b->degree;
}

static int compare_dims(Dim a, Dim b) {
    if (dim_term_count(a) != dim_term_count(b)) return dim_term_count(a) - dim_term_count(b);
    for (int i = 0; a.sum != b.sum && i < dim_term_count(a); i++) {
        Term x = a.sum->terms[i], y = b.sum->terms[i];
        int order = compare_products(x.product, y.product);
        if (!order) order = compare_numbers(x.coefficient, y.coefficient);
        if (order) return order;
    }
    return compare_numbers(a.constant, b.constant);
}

int atom_compare(const Atom *a, const Atom *b) {
    if (a == b) return 0;
    if (a->level != b->level) return a->level - b->level;
    if (a->nesting != b->nesting) return a->nesting - b->nesting;
    if (a->kind != b->kind) return (int)a->kind - (int)b->kind;
    int order = a->name ? strcmp(a->name, b->name) : compare_dims(a->left, b->left);
    if (order) return order;
    return a->name ? a->id - b->id : compare_dims(a->right, b->right);
}

static const Product *intern_product(DimPool *pool, const Product *product) {
    if (product->degree == 0) return NULL;
    size_t size = sizeof(const Atom *) * (size_t)product->degree;
    void **slot = map_slot(pool->products, (const void *)product->atoms, size);
    if (!*slot) *slot = arena_copy(pool->arena, product, sizeof *product);
    return *slot;
}

static Dim intern_sum(DimPool *pool, const Term *terms, int count, int64_t constant) {
    if (count == 0 || constant == INT64_MIN) return dim_of(constant);
    size_t size = sizeof(Term) * (size_t)count;
    void **slot = map_slot(pool->sums, terms, size);
    if (!*slot) {
        DimSum *sum = arena_alloc(pool->arena, sizeof(DimSum) + size);
        sum->pool = pool;
        sum->count = count;
        memcpy(sum->terms, terms, size);
        *slot = sum;
    }
    return (Dim){constant, *slot};
}

Dim dim_from_term(DimPool *pool, Term term) {
    if (!term.product || !term.coefficient) return dim_of(term.coefficient);
    return intern_sum(pool, &term, 1, 0);
}

Dim dim_from_atom(DimPool *pool, const Atom *atom) {
    return dim_from_term(pool, (Term){1, intern_product(pool, &(Product){1, {atom}})});
}

static Dim new_symbol(DimPool *pool, Atom atom) {
    atom.id = pool->symbol_count++;
    atom.level = atom.kind == ATOM_INDEX ? atom.id + 1 : 0;
    atom.name = arena_strdup(pool->arena, atom.name);
    return dim_from_atom(pool, arena_copy(pool->arena, &atom, sizeof atom));
}

Dim dim_new_size(DimPool *pool, const char *name, int64_t typical) {
    return new_symbol(pool, (Atom){.kind = ATOM_SIZE, .name = name, .typical = typical});
}

Dim dim_new_index(DimPool *pool, const char *name, Dim extent) {
    return new_symbol(pool, (Atom){.kind = ATOM_INDEX, .name = name, .right = extent});
}

int dim_symbol_id(Dim d) {
    if (d.constant != 0 || dim_term_count(d) != 1) return -1;
    Term term = d.sum->terms[0];
    bool is_symbol = term.product->degree == 1 && term.product->atoms[0]->name;
    return is_symbol && term.coefficient == 1 ? term.product->atoms[0]->id : -1;
}

static void place_above(Atom *atom, Dim operand) {
    for (int i = 0; i < dim_term_count(operand); i++) {
        const Product *product = operand.sum->terms[i].product;
        for (int j = 0; j < product->degree; j++) {
            const Atom *inner = product->atoms[j];
            if (inner->level > atom->level) atom->level = inner->level;
            if (inner->nesting >= atom->nesting) atom->nesting = inner->nesting + 1;
        }
    }
}

Dim dim_from_operation(AtomKind kind, Dim left, Dim right) {
    if (!dim_is_valid(left) || !dim_is_valid(right)) return dim_invalid();
    bool swap = kind != ATOM_DIV && compare_dims(left, right) < 0;
    Atom atom = {.kind = kind, .left = swap ? right : left, .right = swap ? left : right};
    place_above(&atom, left);
    place_above(&atom, right);
    if (atom.nesting > MAX_NESTING) return dim_invalid();

    DimPool *pool = (left.sum ? left.sum : right.sum)->pool;
    Dim key[] = {dim_of(kind), atom.left, atom.right};
    void **slot = map_slot(pool->atoms, key, sizeof key);
    if (!*slot) *slot = arena_copy(pool->arena, &atom, sizeof atom);
    return dim_from_atom(pool, *slot);
}

static bool add_numbers(int64_t a, int64_t b, int64_t *sum) {
    return a != INT64_MIN && b != INT64_MIN && !__builtin_add_overflow(a, b, sum) &&
           *sum != INT64_MIN;
}

static bool multiply_numbers(int64_t a, int64_t b, int64_t *product) {
    return a != INT64_MIN && b != INT64_MIN && !__builtin_mul_overflow(a, b, product) &&
           *product != INT64_MIN;
}

Dim dim_add(Dim a, Dim b) {
    int64_t constant = 0;
    if (!add_numbers(a.constant, b.constant, &constant)) return dim_invalid();
    if (!a.sum || !b.sum) return (Dim){constant, a.sum ? a.sum : b.sum};

    Term terms[2 * MAX_TERMS];
    int count = 0;
    const Term *x = a.sum->terms, *x_end = x + a.sum->count;
    const Term *y = b.sum->terms, *y_end = y + b.sum->count;
    while (x < x_end && y < y_end) {
        int order = compare_products(x->product, y->product);
        Term term = order <= 0 ? *x++ : *y++;
        if (order == 0 && !add_numbers(term.coefficient, (y++)->coefficient, &term.coefficient))
            return dim_invalid();
        if (term.coefficient) terms[count++] = term;
    }
    while (x < x_end) terms[count++] = *x++;
    while (y < y_end) terms[count++] = *y++;
    return count > MAX_TERMS ? dim_invalid() : intern_sum(a.sum->pool, terms, count, constant);
}

Dim dim_times(Dim a, int64_t b) {
    int64_t constant = 0;
    if (!multiply_numbers(a.constant, b, &constant)) return dim_invalid();
    if (!a.sum || b == 0) return dim_of(constant);
    if (b == 1) return a;
    Term terms[MAX_TERMS];
    for (int i = 0; i < a.sum->count; i++) {
        terms[i] = a.sum->terms[i];
        if (!multiply_numbers(terms[i].coefficient, b, &terms[i].coefficient)) return dim_invalid();
    }
    return intern_sum(a.sum->pool, terms, a.sum->count, constant);
}

static Dim multiply_terms(DimPool *pool, Term x, Term y) {
    Term term = {0};
    const Product *a = x.product, *b = y.product;
    if (a->degree + b->degree > MAX_DEGREE ||
        !multiply_numbers(x.coefficient, y.coefficient, &term.coefficient))
        return dim_invalid();
    Product both = {0};
    for (int i = 0, j = 0; i < a->degree || j < b->degree;) {
        bool take_a =
            j == b->degree || (i < a->degree && atom_compare(a->atoms[i], b->atoms[j]) <= 0);
        both.atoms[both.degree++] = take_a ? a->atoms[i++] : b->atoms[j++];
    }
    term.product = intern_product(pool, &both);
    return dim_from_term(pool, term);
}

Dim dim_mul(Dim a, Dim b) {
    if (!b.sum) return dim_times(a, b.constant);
    if (!a.sum) return dim_times(b, a.constant);
    Dim result = dim_add(dim_times(a, b.constant), dim_times((Dim){0, b.sum}, a.constant));
    for (int i = 0; i < a.sum->count; i++)
        for (int j = 0; j < b.sum->count; j++)
            result = dim_add(result, multiply_terms(a.sum->pool, a.sum->terms[i], b.sum->terms[j]));
    return result;
}

Dim dim_plus(Dim a, int64_t b) { return dim_add(a, dim_of(b)); }

Dim dim_sub(Dim a, Dim b) { return dim_add(a, dim_times(b, -1)); }

bool product_divide(DimPool *pool, const Product *a, const Product *b, const Product **quotient) {
    Product rest = {0};
    int matched = 0;
    for (int i = 0; i < a->degree; i++) {
        if (matched < b->degree && a->atoms[i] == b->atoms[matched])
            matched++;
        else
            rest.atoms[rest.degree++] = a->atoms[i];
    }
    if (matched < b->degree) return false;
    *quotient = intern_product(pool, &rest);
    return true;
}
