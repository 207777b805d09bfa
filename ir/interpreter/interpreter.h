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

/* The values of a program's mutable params, from call to call. `interpret_function` starts from a
 * new one each time. */
typedef struct InterpreterState InterpreterState;

/* Takes the initial values and runs `init`. It lives as long as the arena; NULL on an error. */
InterpreterState *interpreter_state_create(Arena *arena, const Program *program, Diag *diag);
/* The param's present value. It must not be written to, and lasts until the param is stored. */
const Tensor *interpreter_state_tensor(const InterpreterState *state, const Param *param);
/* As `interpret_function`. The function's stores take effect only if it succeeds. */
MUST_USE bool interpret_with_state(Arena *arena, InterpreterState *state, const Function *function,
                                   const Tensor *inputs, Tensor *outputs, Diag *diag);

/* Runs one primitive op, in which no open size appears. `result` has room for each of its
 * results, which live in `arena`. */
MUST_USE bool interpret_op(Arena *arena, const Op *op, const Tensor *operands, Tensor *result,
                           Diag *diag);

#endif
