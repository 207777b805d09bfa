/* The plan function: all that follows from the open sizes. */
#ifndef PGC_CODEGEN_PLAN_H
#define PGC_CODEGEN_PLAN_H

#include "codegen/loops/loop.h"

typedef struct Plan {
    LoopFunction *function;
    Inst *slots;
    int length;
    int *offset_slots; /* by value id: where the plan holds a value's offset in the workspace */
} Plan;

Plan emit_plan(Arena *arena, const Function *function, const char *name);
/* Makes room at its end for a LaunchCache of `words` in all, which the plan function empties. */
void plan_add_cache(Plan *plan, int words);

#endif
