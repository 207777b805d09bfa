/* Checks a function's inputs, and finds the open sizes from them. */
#ifndef PGC_IR_INTERPRETER_INPUTS_H
#define PGC_IR_INTERPRETER_INPUTS_H

#include "ir/core/builder.h"

/* Checks each input's element type, rank and sizes, then the function's requirements. Returns the
 * values of the open sizes, as `dim_evaluate` takes them, or NULL. The data is not read. */
MUST_USE int64_t *check_inputs(Arena *arena, const Function *function, const Tensor *inputs,
                               Diag *diag);

/* `note` ends the message. */
MUST_USE bool check_requirement(Arena *arena, const Requirement *requirement, const int64_t *sizes,
                                const char *note, Diag *diag);

#endif
