/* Control flow, and sizes that depend on data.
 *
 * In the IR a block sees only its arguments, which stand for its op's operands. While it is being
 * built it may use any value from around it: `ir_if` and `ir_while` turn those into operands, or
 * copy them in if they are invariant. Make a block with `block_create`, fill it after
 * `builder_append_to`, end it with `ir_return`, and put the builder back before calling these. */
#ifndef PGC_IR_OPS_CONTROL_H
#define PGC_IR_OPS_CONTROL_H

#include "ir/core/opdef.h"

/* bind_size {binds}: the value of `count`, an integer tensor of one element, as a size. A result
 * of data-dependent size is a tensor with room for the most, sliced to this. */
Dim ir_bind_size(Builder *b, Value *count);
/* The same, for a `program_found_size` that was made beforehand. */
void ir_bind_size_as(Builder *b, Value *count, Dim size);

/* if {binds}: the results of one of two blocks, which have no arguments yet. `condition` is a bool
 * of one element. The blocks must return the same element types and ranks; where a size differs,
 * the result has a found size. NULL on an error. */
Op *ir_if(Builder *b, Value *condition, Block *if_true, Block *if_false);

/* while {binds}: runs `body` for as long as the first carried value, a bool of one element, is
 * true. The body has an argument for each carried value and returns the next of each; the results
 * are the last. An argument's size is either a new `program_found_size`, which may change with
 * each round, or is required to stay that of its first value. NULL on an error. */
Op *ir_while(Builder *b, Values carried, Block *body);

/* run_program {binds}: the results of `body`, which has no arguments yet, and into which nothing is
 * copied. A size that the body finds is a new found size outside it. NULL on an error. */
Op *ir_run_block(Builder *b, Block *body);

/* A size that an op with blocks binds, and its two values: in the first block and in the second,
 * or at the start and for the next round. */
typedef struct SizeFlow {
    Dim size, first, second;
} SizeFlow;

typedef struct SizeFlows {
    int count;
    SizeFlow at[MAX_RANK];
} SizeFlows;

SizeFlows op_size_flows(const Op *op);

#endif
