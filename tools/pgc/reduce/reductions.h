/* The ways in which a program may be made smaller. */
#ifndef PGC_TOOLS_PGC_REDUCE_REDUCTIONS_H
#define PGC_TOOLS_PGC_REDUCE_REDUCTIONS_H

#include "tools/pgc/reduce/edit.h"

/* A reduction numbers the places where it applies. It is tried on those in [first, end). */
typedef struct Selection {
    Edit *edit;
    int first, end;
    int count; /* the places that it has numbered so far */
} Selection;

/* Which runs of places are worth a test. */
typedef enum Runs { RUNS_ALL, RUNS_LAST, RUNS_SINGLE } Runs;

typedef struct Reduction {
    const char *name;
    Runs runs;
    void (*select)(Selection *selection, const Program *program);
} Reduction;

/* Those that gain most come first; NULL past the last. */
const Reduction *reduction_at(int index);

/* What a reduction must lower, most important first. Being whole numbers, they end the search. */
typedef struct Bulk {
    int ops; /* all but `return` */
    int inputs_and_outputs, open_sizes;
    double elements;
} Bulk;

Bulk program_bulk(const Program *program);
bool bulk_is_less(Bulk a, Bulk b);

#endif
