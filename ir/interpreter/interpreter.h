/* The reference interpreter: plain loops over the primitives. It folds constants and is the
 * oracle for passes and back ends, so it shares no index arithmetic with them. */
#ifndef PGC_IR_INTERPRETER_INTERPRETER_H
#define PGC_IR_INTERPRETER_INTERPRETER_H

#include "ir/core/builder.h"

/* Runs a function of primitive and fused ops, after `prepare` if it reads prepared state. The
 * inputs and the function's requirements are checked. Outputs live in `arena`; every other
 * value is freed after its last use. */
MUST_USE bool interpret_function(Arena *arena, const Function *function, const Tensor *inputs,
                                 Tensor *outputs, Diag *diag);

/* Runs one primitive op, in which no open size appears. `result` has room for each of its
 * results, which live in `arena`. */
MUST_USE bool interpret_op(Arena *arena, const Op *op, const Tensor *operands, Tensor *result,
                           Diag *diag);

#endif
