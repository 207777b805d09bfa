/* The loop IR for GPUs. Every thread of every block runs the whole function. Vectors are a thread's
 * own, and an aligned one of up to GPU_VECTOR_BYTES is loaded or stored by one instruction. */
#ifndef PGC_CODEGEN_LOOPS_SIMT_H
#define PGC_CODEGEN_LOOPS_SIMT_H

#include "codegen/loops/loop.h"

enum { SHARED_ALIGNMENT = 128 };

/* A symbol in [0, f->threads). */
Dim loop_thread(LoopFunction *f);
/* Reserves that much more of the block's memory, aligned to SHARED_ALIGNMENT. */
Inst *loop_shared(LoopFunction *f, int64_t bytes);
/* All the threads of the block must reach it. */
void loop_barrier(LoopFunction *f);
/* The value of `x`, of any type and width, in the thread whose number is this one's xor `bits`.
 * All the threads of the warp must reach it. */
Inst *loop_shuffle(LoopFunction *f, Inst *x, int bits);

/* Goes over this block's share of [0, tasks): the grid may have fewer blocks than that. A stage
 * that uses shared memory must see to it that one task does not overtake the one before. */
#define FOR_EACH_TASK(f, task, tasks) \
    for (Dim task = tasks_begin(f, tasks); dim_is_valid(task); (task) = loop_end(f))

Dim tasks_begin(LoopFunction *f, Dim tasks);

#endif
