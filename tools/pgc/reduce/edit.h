/* Making a smaller program out of a larger one. */
#ifndef PGC_TOOLS_PGC_REDUCE_EDIT_H
#define PGC_TOOLS_PGC_REDUCE_EDIT_H

#include "ir/ir.h"

typedef enum Fate {
    FATE_KEPT,
    FATE_DROPPED,  /* with all that depends on it; what those read is returned instead */
    FATE_INPUT,    /* its results become inputs */
    FATE_BYPASSED, /* `op_stand_in` takes the place of its result */
} Fate;

typedef struct Edit {
    Fate *fates;         /* by op id */
    bool *drops_output;  /* by position */
    int64_t *open_sizes; /* the values at which to fix them, or NULL */
    int64_t old_size;    /* every size of an input, a weight or a shape that is this... */
    int64_t new_size;    /* ...becomes this, which is no larger */
} Edit;

/* One that changes nothing. It lives in the program's arena. */
Edit edit_create(const Program *program);

/* An operand that has the type of the op's only result, or NULL. */
Value *op_stand_in(const Op *op);

/* Rebuilds the entry function, without the inputs, ops, params and requirements that its outputs no
 * longer need. False if that gives no valid program; this one is then spoilt. */
MUST_USE bool edit_apply(const Edit *edit, Program *program);

#endif
