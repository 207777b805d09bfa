/* Proving inequalities between Dims, and the min and max that such proofs simplify.
 *
 * To show p >= 0, take its last atom x, write p = slope * x + rest, and put in x's place the bound
 * that makes p smallest. Bounds mention only earlier atoms, so this ends in a constant. */
#include "ir/core/dim_terms.h"

/* Min and max branch, so a proof gets a budget of steps; running out only means "not proved". */
enum { PROOF_STEPS = 256 };

typedef struct Linear {
    Dim slope, rest;
} Linear;

static bool is_nonnegative(Dim p, int *steps);

static bool holds_at(Linear p, Dim x, int *steps) {
    return is_nonnegative(dim_add(dim_mul(p.slope, x), p.rest), steps);
}

/* The same for the fraction numerator / divisor. Since p is an integer, p > -1 is enough. */
static bool holds_at_fraction(Linear p, Dim numerator, Dim divisor, int *steps) {
    Dim scaled = dim_add(dim_mul(p.slope, numerator), dim_mul(p.rest, divisor));
    return is_nonnegative(dim_add(scaled, dim_plus(divisor, -1)), steps);
}

static bool holds_at_lowest(Linear p, const Atom *x, int *steps) {
    switch (x->kind) {
    case ATOM_SIZE:
    case ATOM_INDEX: return is_nonnegative(p.rest, steps);
    case ATOM_DIV:
        return (is_nonnegative(p.rest, steps) && is_nonnegative(x->left, steps)) ||
               holds_at_fraction(p, dim_plus(dim_sub(x->left, x->right), 1), x->right, steps);
    case ATOM_MIN: return holds_at(p, x->left, steps) && holds_at(p, x->right, steps);
    case ATOM_MAX: return holds_at(p, x->left, steps) || holds_at(p, x->right, steps);
    }
    return false;
}

static bool holds_at_highest(Linear p, const Atom *x, int *steps) {
    switch (x->kind) {
    case ATOM_SIZE: return holds_at(p, dim_of(MAX_OPEN_SIZE), steps);
    case ATOM_INDEX: return holds_at(p, dim_plus(x->right, -1), steps);
    case ATOM_DIV: return holds_at_fraction(p, x->left, x->right, steps);
    case ATOM_MIN: return holds_at(p, x->left, steps) || holds_at(p, x->right, steps);
    case ATOM_MAX: return holds_at(p, x->left, steps) && holds_at(p, x->right, steps);
    }
    return false;
}

static Linear split_on(Dim p, const Atom *x) {
    DimPool *pool = p.sum->pool;
    Linear parts = {dim_of(0), dim_of(p.constant)};
    for (int i = 0; i < p.sum->count; i++) {
        Term term = p.sum->terms[i];
        bool has_x = product_divide(pool, term.product, &(Product){1, {x}}, &term.product);
        Dim *part = has_x ? &parts.slope : &parts.rest;
        *part = dim_add(*part, dim_from_term(pool, term));
    }
    return parts;
}

static bool is_nonnegative(Dim p, int *steps) {
    if (dim_is_constant(p)) return p.constant >= 0;
    if (--*steps < 0) return false;
    const Product *last = p.sum->terms[p.sum->count - 1].product;
    const Atom *x = last->atoms[last->degree - 1];
    Linear parts = split_on(p, x);
    if (is_nonnegative(parts.slope, steps)) return holds_at_lowest(parts, x, steps);
    return is_nonnegative(dim_times(parts.slope, -1), steps) && holds_at_highest(parts, x, steps);
}

bool dim_proves_le(Dim a, Dim b) {
    if (dim_is_constant(a) && dim_is_constant(b))
        return dim_is_valid(a) && a.constant <= b.constant;
    int steps = PROOF_STEPS;
    return is_nonnegative(dim_sub(b, a), &steps);
}

Dim dim_min(Dim a, Dim b) {
    if (!dim_is_valid(a) || !dim_is_valid(b)) return dim_invalid();
    if (dim_proves_le(a, b)) return a;
    return dim_proves_le(b, a) ? b : dim_from_operation(ATOM_MIN, a, b);
}

Dim dim_max(Dim a, Dim b) {
    if (!dim_is_valid(a) || !dim_is_valid(b)) return dim_invalid();
    if (dim_proves_le(a, b)) return b;
    return dim_proves_le(b, a) ? a : dim_from_operation(ATOM_MAX, a, b);
}
