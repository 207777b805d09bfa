/* The inside of a Dim, for the simplifier and for back ends that compute one at run time. */
#ifndef PGC_IR_CORE_DIM_TERMS_H
#define PGC_IR_CORE_DIM_TERMS_H

#include "ir/core/dim.h"

enum { MAX_DEGREE = 16, MAX_TERMS = 128, MAX_NESTING = 64 };

/* There is no remainder: a % b is a - b * (a / b), so that splitting a position into indices and
 * joining them again cancels out by plain algebra. */
typedef enum AtomKind { ATOM_SIZE, ATOM_INDEX, ATOM_DIV, ATOM_MIN, ATOM_MAX } AtomKind;

typedef struct Atom {
    AtomKind kind;
    Dim left, right; /* the operands; for an index, `right` is its extent */
    const char *name;
    int id;      /* of a symbol */
    int level;   /* one more than the id of the newest index in it; 0 if there is none */
    int nesting; /* 0 for a symbol */
    int64_t typical;
} Atom;

/* Atoms and terms are sorted by level first, so what an outer loop can compute comes first. */
typedef struct Product {
    int degree;
    const Atom *atoms[MAX_DEGREE];
} Product;

typedef struct Term {
    int64_t coefficient;
    const Product *product; /* interned; NULL stands for 1 */
} Term;

struct DimSum {
    DimPool *pool;
    int count;
    Term terms[];
};

static inline Dim dim_invalid(void) { return dim_of(INT64_MIN); }
static inline int dim_term_count(Dim d) { return d.sum ? d.sum->count : 0; }
Dim dim_from_term(DimPool *pool, Term term);
Dim dim_from_atom(DimPool *pool, const Atom *atom);
/* The atom itself, with no simplification. */
Dim dim_from_operation(AtomKind kind, Dim left, Dim right);
int atom_compare(const Atom *a, const Atom *b);
/* The product of `a` without the factors of `b`; false if it lacks one. */
bool product_divide(DimPool *pool, const Product *a, const Product *b, const Product **quotient);
int64_t floor_divide(int64_t a, int64_t b);

#endif
