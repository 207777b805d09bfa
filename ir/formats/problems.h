/* What is wrong with the ops of a program that is being read. An op that fails gives poison and
 * the reader goes on, so that one run lists every problem. */
#ifndef PGC_IR_FORMATS_PROBLEMS_H
#define PGC_IR_FORMATS_PROBLEMS_H

#include "ir/ir.h"

/* One line of the list, for all ops of a type that fail in the same way. */
typedef struct Problem Problem;

typedef struct Problems {
    Arena *arena;
    Diag *diag;
    Diag *of_builder; /* for the reader's builder to report to */
    Map *by_key;
    VEC(Problem *) lines;
    int count; /* of problems and errors so far, repeats included */
} Problems;

Problems problems_create(Arena *arena, Diag *diag);
void problems_add(Problems *problems, Origin origin, const char *message);
/* Empties the builder's errors, passing them on if they are `wanted`. True if there were any. */
bool problems_drain(Problems *problems, bool wanted);
/* Passes on all that is left. */
void problems_list(Problems *problems);

#endif
