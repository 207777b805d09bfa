/* The rounds in which a kernel with reductions goes through a row.
 *
 * Each does the reductions, and stores the results of the row's length, that need only what
 * earlier rounds have found: softmax has three. */
#ifndef PGC_CODEGEN_KERNELS_ROUND_H
#define PGC_CODEGEN_KERNELS_ROUND_H

#include "codegen/kernels/kernel.h"

typedef struct Round {
    KernelBuilder *k;
    Dims shape;
    Ints axes;      /* in memory order */
    bool own_lanes; /* vectors lie along the last of them, rather than across rows */
    int lanes;
    VEC(const Op *) reductions;
    Ints stored; /* numbers of results */
    const KernelRounds *rounds;
    int next;
} Round;

/* One for each of the round's reductions. */
typedef Inst **Totals;

/* Before the first round, and without `own_lanes` and `lanes`. */
Round rounds_begin(KernelBuilder *k);
/* False if nothing is left to do. */
bool next_round(Round *r);
/* After the last round: the results that have one element for each row. */
void store_row_results(KernelBuilder *k, Dims index);

/* Does the round's work on the elements at `index`, and returns what they add to the totals. */
Totals round_visit(const Round *r, Dims index);
Inst *round_combine(const Round *r, int reduction, Inst *x, Inst *y);
/* Combines the lanes of a total, if they lie along the row. */
Inst *round_fold_lanes(const Round *r, int reduction, Inst *total);

/* Variables, which `read_totals` replaces by their values. */
Totals new_totals(const Round *r);
void add_to_totals(const Round *r, Totals totals, Totals parts);
Totals read_totals(const Round *r, Totals totals);

/* Emits steps [first, end) of a loop, and returns their totals. */
typedef Totals Run(const Round *r, const void *context, Dim first, Dim end);
/* A long loop becomes two or three, each with its own totals, so that rounding errors grow with
 * the length of one of those rather than with the number of steps. */
Totals reduce_in_parts(const Round *r, Dim steps, Run *run, const void *context);

#endif
