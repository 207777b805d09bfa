/* Making a program return some of its intermediate values too. */
#ifndef PGC_TOOLS_PGC_CHECK_PROBES_H
#define PGC_TOOLS_PGC_CHECK_PROBES_H

#include "ir/ir.h"

typedef VEC(Value *) Probes;

/* The values in which a fault shows before something can hide it: those that enter a saturating
 * op, a conv or a matmul, or have several readers. Nearly all of them are stored anyway, so that
 * returning them leaves the passes the same patterns to rewrite. */
Probes telling_values(Arena *arena, const Program *program);

/* The result of every kernel, and every param that `prepare` computes, in order. */
Probes kernel_results(Arena *arena, const Program *program);

/* Appends the values to the outputs. The memory plan is dropped. */
void return_probes(Program *program, Probes probes);
/* Leaves one output, and the ops that it needs. False if there is no such output. */
bool return_only(Program *program, int index);

#endif
