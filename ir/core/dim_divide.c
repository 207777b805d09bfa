/* Floor division of Dims. These rules are what turn the index arithmetic of a reshape back into
 * plain strides, and what makes the sizes of two branches of a network compare equal. */
#include "ir/core/dim_terms.h"

/* dividend = divisor * quotient + remainder, where the remainder need not be small. */
typedef struct Division {
    Dim quotient, remainder;
} Division;

int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

static int64_t common_factor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static bool is_below(Dim value, Dim limit) {
    return dim_proves_lt(value, limit) && dim_proves_le(dim_of(0), value);
}

/* Takes the terms that `divisor` divides into the quotient, and as much of the constant. */
static Division split_by_number(Dim a, int64_t divisor) {
    Dim quotient = dim_of(floor_divide(a.constant, divisor));
    for (int i = 0; i < dim_term_count(a); i++) {
        Term term = a.sum->terms[i];
        if (term.coefficient % divisor != 0) continue;
        term.coefficient /= divisor;
        quotient = dim_add(quotient, dim_from_term(a.sum->pool, term));
    }
    return (Division){quotient, dim_sub(a, dim_times(quotient, divisor))};
}

/* For a dividend in which no coefficient is a multiple of the divisor. */
static Dim divide_remainder(Dim a, int64_t divisor) {
    if (!dim_is_valid(a)) return a;
    if (is_below(a, dim_of(divisor))) return dim_of(0);

    /* (f * u + v) / (f * d) is u / d when v is below f. */
    for (int i = 0; i < dim_term_count(a); i++) {
        int64_t factor = common_factor(a.sum->terms[i].coefficient, divisor);
        if (factor == 1) continue;
        Division parts = split_by_number(a, factor);
        if (is_below(parts.remainder, dim_of(factor)))
            return dim_div(parts.quotient, dim_of(divisor / factor));
    }
    /* (u / c + v) / d is (u + c * v) / (c * d). */
    for (int i = 0; i < dim_term_count(a); i++) {
        Term term = a.sum->terms[i];
        const Atom *inner = term.product->atoms[0];
        if (term.coefficient != 1 || term.product->degree != 1 || inner->kind != ATOM_DIV ||
            !dim_is_constant(inner->right))
            continue;
        Dim others = dim_sub(a, dim_from_term(a.sum->pool, term));
        return dim_div(dim_add(inner->left, dim_mul(others, inner->right)),
                       dim_times(inner->right, divisor));
    }
    return dim_from_operation(ATOM_DIV, a, dim_of(divisor));
}

static Term leading_term(Dim d) {
    Term lead = d.sum->terms[0];
    for (int i = 1; i < d.sum->count; i++)
        if (d.sum->terms[i].product->degree >= lead.product->degree) lead = d.sum->terms[i];
    return lead;
}

/* A term of `a` divided by `lead`, or 0 if none is a multiple of it. */
static Dim next_quotient_term(Dim a, Term lead) {
    for (int i = dim_term_count(a) - 1; i >= 0; i--) {
        Term term = a.sum->terms[i];
        if (term.coefficient % lead.coefficient == 0 &&
            product_divide(a.sum->pool, term.product, lead.product, &term.product))
            return dim_from_term(a.sum->pool,
                                 (Term){term.coefficient / lead.coefficient, term.product});
    }
    return dim_of(0);
}

/* Long division of polynomials. */
static Division split_by_sum(Dim a, Dim divisor) {
    Division parts = {dim_of(0), a};
    for (int i = 0; i < MAX_TERMS; i++) {
        Dim step = next_quotient_term(parts.remainder, leading_term(divisor));
        if (dim_is(step, 0)) break;
        parts.quotient = dim_add(parts.quotient, step);
        parts.remainder = dim_sub(parts.remainder, dim_mul(step, divisor));
    }
    return parts;
}

static Dim divide_by_sum(Dim a, Dim divisor) {
    int64_t factor = divisor.constant;
    for (int i = 0; i < divisor.sum->count; i++)
        factor = common_factor(factor, divisor.sum->terms[i].coefficient);
    if (factor > 1)
        return dim_div(dim_div(a, dim_of(factor)), split_by_number(divisor, factor).quotient);

    Division parts = split_by_sum(a, divisor);
    if (dim_is(parts.remainder, 0) || is_below(parts.remainder, divisor)) return parts.quotient;
    /* Splitting would be wrong for a divisor of 0, which counts as 1; keep the whole. */
    return dim_from_operation(ATOM_DIV, a, divisor);
}

Dim dim_div(Dim a, Dim b) {
    if (!dim_is_valid(a) || !dim_is_valid(b) || dim_is(b, 0)) return dim_invalid();
    if (!dim_is_constant(b)) return divide_by_sum(a, b);
    if (b.constant < 0) return dim_div(dim_times(a, -1), dim_times(b, -1));
    if (dim_is_constant(a)) return dim_of(floor_divide(a.constant, b.constant));
    if (is_below(a, b)) return dim_of(0);
    Division parts = split_by_number(a, b.constant);
    return dim_add(parts.quotient, divide_remainder(parts.remainder, b.constant));
}

Dim dim_ceil_div(Dim a, Dim b) { return dim_div(dim_add(a, dim_plus(b, -1)), b); }

Dim dim_mod(Dim a, Dim b) { return dim_sub(a, dim_mul(b, dim_div(a, b))); }
