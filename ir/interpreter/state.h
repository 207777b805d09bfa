/* How a run changes a state. */
#ifndef PGC_IR_INTERPRETER_STATE_H
#define PGC_IR_INTERPRETER_STATE_H

#include "ir/interpreter/interpreter.h"

typedef struct Stored {
    const Param *param;
    Tensor tensor;
    Arena **owner; /* of the tensor's data */
} Stored;

/* Makes it the param's value. The state takes the arena, and leaves NULL in its place. */
void state_adopt(InterpreterState *state, const Stored *stored);

#endif
