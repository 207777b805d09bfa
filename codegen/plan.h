/* The plan function: all that follows from the open sizes. */
#ifndef PGC_CODEGEN_PLAN_H
#define PGC_CODEGEN_PLAN_H

#include "codegen/loops/loop.h"

typedef struct Plan {
    LoopFunction *function;
    int length;
    int *offset_slots; /* by value id: where the plan holds a value's offset in the workspace */
} Plan;

Plan emit_plan(Arena *arena, const Function *function, const char *name);

#endif
