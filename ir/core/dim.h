/* Integer expressions: the sizes in types and the indices in generated loops.
 *
 * A Dim is a polynomial over atoms, kept in one canonical form and interned, so that `dim_equal`
 * is two comparisons. "Not equal" only means "not provably equal". Overflow and division by a
 * constant zero give an invalid Dim, which every operation passes on. A zeroed Dim is 0. */
#ifndef PGC_IR_CORE_DIM_H
#define PGC_IR_CORE_DIM_H

#include "ir/support/text.h"

typedef struct DimPool DimPool;
typedef struct DimSum DimSum;

typedef struct Dim {
    int64_t constant;
    const DimSum *sum; /* the terms that are not constant; NULL if there are none */
} Dim;

static inline Dim dim_of(int64_t value) { return (Dim){value, NULL}; }
static inline bool dim_is_valid(Dim d) { return d.constant != INT64_MIN; }
static inline bool dim_is_constant(Dim d) { return !d.sum; }
static inline bool dim_is(Dim d, int64_t value) { return !d.sum && d.constant == value; }
static inline bool dim_equal(Dim a, Dim b) { return a.constant == b.constant && a.sum == b.sum; }

Dim dim_add(Dim a, Dim b);
Dim dim_sub(Dim a, Dim b);
Dim dim_mul(Dim a, Dim b);
Dim dim_plus(Dim a, int64_t b);
Dim dim_times(Dim a, int64_t b);
/* Rounds down. A divisor that is not constant must not be negative. Where it is 0, nothing traps,
 * but the result depends on what has cancelled: (n * m) / n is m. */
Dim dim_div(Dim a, Dim b);
Dim dim_ceil_div(Dim a, Dim b);
Dim dim_mod(Dim a, Dim b);
Dim dim_min(Dim a, Dim b);
Dim dim_max(Dim a, Dim b);

/* True only if a <= b for every value of the symbols. */
bool dim_proves_le(Dim a, Dim b);
static inline bool dim_proves_lt(Dim a, Dim b) { return dim_proves_le(dim_plus(a, 1), b); }

/* Symbols. Each call makes a new one; ids count up from 0 in each pool. No symbol is negative. */
DimPool *dim_pool_create(Arena *arena);
int dim_pool_symbol_count(const DimPool *pool);
/* An open size, at most MAX_OPEN_SIZE. Decisions about speed assume the `typical` value. */
enum { MAX_OPEN_SIZE = INT32_MAX };
Dim dim_new_size(DimPool *pool, const char *name, int64_t typical);
/* A value in [0, extent). */
Dim dim_new_index(DimPool *pool, const char *name, Dim extent);
/* The symbol's id if `d` is exactly one symbol, else -1. */
int dim_symbol_id(Dim d);

bool dim_depends_on(Dim d, Dim symbol);
Dim dim_substitute(Dim d, Dim symbol, Dim value);
/* Replaces all its symbols at once, by what may be of another pool. */
Dim dim_translate(Dim d, Dim (*meaning)(const void *context, Dim symbol), const void *context);
/* `values` is indexed by symbol id. INT64_MIN on overflow. */
int64_t dim_evaluate(Dim d, const int64_t *values);
int64_t dim_typical(Dim d);

/* As in `2*((h + 1)/2) - 1`, where `/` rounds down. */
void dim_print(Text *text, Dim d);
const char *dim_string(Arena *arena, Dim d);

#endif
