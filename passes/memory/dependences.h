/* What constrains the order of the ops in a function's body. */
#ifndef PGC_PASSES_MEMORY_DEPENDENCES_H
#define PGC_PASSES_MEMORY_DEPENDENCES_H

#include "passes/pass.h"

typedef struct Task Task;
typedef VEC(Task *) Tasks;

/* An op, and the edges that lead from it. */
struct Task {
    Op *op;
    /* It needs nothing but params, so it can wait until its first user is about to run. Its users
     * have no edges from it. */
    bool is_lazy;
    int depth; /* of a lazy one: the longest chain of them that ends in it */
    bool leads_to_failure;
    Tasks needed_by;   /* must come later */
    Tasks awaited_by;  /* should come later: to update state in place, or not to be idle */
    int needs, awaits; /* the edges that lead here */
};

typedef struct Dependences {
    Task *tasks; /* in the present order, without the `return` */
    int count;
    Task **by_op;
} Dependences;

Dependences find_dependences(Arena *arena, Builder *b, const Function *function);
/* The task that makes `value`; NULL for an input. */
Task *task_of(const Dependences *d, const Value *value);
bool value_is_stored(const Value *value);

#endif
