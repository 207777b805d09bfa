/* Editing `prepare`, and moving ops between functions. */
#ifndef PGC_PASSES_SIMPLIFY_PREPARE_H
#define PGC_PASSES_SIMPLIFY_PREPARE_H

#include "passes/pass.h"

/* An output of `prepare`, and the param that it is. */
typedef struct Prepared {
    Param *param;
    Value *value;
} Prepared;

typedef VEC(Prepared) PreparedList;

/* The outputs that are prepared params; none if `prepare` is NULL. */
PreparedList prepared_outputs(PassContext *context, const Function *prepare);
/* Ends the function's body with these, in place of any `return` it has. */
void set_prepared_outputs(PassContext *context, Function *prepare, PreparedList outputs);
/* Drops the outputs that nothing reads and the ops that only they needed, then the function
 * itself if it is empty. The params of those outputs are left unused and constant. */
void trim_prepare(PassContext *context);

/* Each is a rewrite called `rule`; for NULL, they only tidy up after other rewrites. */
void erase_unused_ops(PassContext *context, const Function *function, const char *rule);

/* Copies `op` to where the builder is. `copies` gives its operands' copies by value id, and gets
 * those of its results. */
void copy_op(PassContext *context, const Op *op, Value **copies);

#endif
