/* A program, or a range of its ops, as one `run_program` op inside another.
 *
 * The source may be of the builder's program or of another, which must then last as long. Its
 * params join the builder's program once, however often it is embedded; a name that is taken gets a
 * suffix. It may not store, nor read prepared params. These return NULL on an error. */
#ifndef PGC_IR_OPS_RUN_PROGRAM_H
#define PGC_IR_OPS_RUN_PROGRAM_H

#include "ir/core/builder.h"

/* The function's outputs for these inputs, whose sizes its open sizes take on. */
Op *ir_run_program(Builder *b, const Function *function, Values arguments);

typedef struct OpRange {
    const Op *first, *last; /* of one block; both are included */
    Values inputs;          /* all that it reads from before `first`, but constants and params */
    Values outputs;
} OpRange;

/* The range's outputs, with an argument in place of each of its inputs. */
Op *ir_run_range(Builder *b, const OpRange *range, Values arguments);

#endif
