/* Results that are written over what they replace. Two annotations say so:
 *
 *   tied = [operands...]   On `fused` or a collective: for each result, the operand that it
 *                          overwrites, or -1.
 *   in_place = true        On `store`: the value is written straight into the state.
 *
 * Both are part of the memory plan. An *obstacle* is the reason why one would be wrong, or NULL. */
#ifndef PGC_IR_CORE_IN_PLACE_H
#define PGC_IR_CORE_IN_PLACE_H

#include "ir/core/kernel.h"

enum { NOT_TIED = -1 };

bool op_can_be_tied(const Op *op);
/* The number of the operand that `result` overwrites, or NOT_TIED. */
int value_tie(const Value *result);
void value_set_tie(Value *result, int operand);
/* The state that a kernel writes `value` straight into; NULL if there is none. */
const Param *value_state(const Value *value);

bool kernel_only_reshapes(const Op *op);
/* One of those that is tied, and so has nothing to do. */
bool kernel_is_alias(const Op *op);
/* The result that holds the bytes of `value` first: its own, or that which an alias reshapes. */
Value *value_under_alias(Value *value);

/* Whether the kernel's own loops allow it, whatever else may need the operand. */
const char *kernel_overwrite_obstacle(const Op *fused, int result, int operand);

/* Whether it may end a run with an error. `b` is only for asking type rules. */
bool op_can_fail(Builder *b, const Op *op);

/* When each value and param is last read, and when a run can last fail. It holds until ops move. */
typedef struct Liveness Liveness;
const Liveness *function_liveness(Arena *arena, Builder *b, const Function *function);

const char *tie_obstacle(const Liveness *liveness, const Value *result, int operand);
/* For a `store` that is annotated, as are the kernels that write its value. */
const char *in_place_obstacle(const Liveness *liveness, const Op *store);
void verify_in_place(Builder *b, const Function *function);

#endif
