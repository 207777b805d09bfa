/* The loop IR's instructions for the tensor cores of sm_80 and later, and the copies that feed
 * them. Each is one instruction of PTX, whose manual has the layouts. */
#ifndef PGC_CODEGEN_LOOPS_MATRIX_H
#define PGC_CODEGEN_LOOPS_MATRIX_H

#include "codegen/loops/loop.h"

/* Starts to copy 4, 8 or 16 aligned bytes into shared memory; zeros, unless `inside`. */
void loop_copy_async(LoopFunction *f, Inst *to, Inst *from, int bytes, Inst *inside);
/* Makes a group of the thread's copies since the last one, even of none. */
void loop_commit_copies(LoopFunction *f);
/* Until all but its last `pending` groups have arrived. Other threads see them after a barrier. */
void loop_await_copies(LoopFunction *f, int pending);

/* A warp loads four matrices of 8 rows by 16 bytes from shared memory. Thread t says where row
 * t % 8 of matrix t / 8 lies, and gets an i32 of each matrix: word t % 4 of row t / 4.
 * `transposed` first turns each, as 8 by 8 elements of 16 bits. */
Inst *loop_load_matrices(LoopFunction *f, Inst *row, bool transposed);
/* An f32, as the i32 that `loop_mma` takes. */
Inst *loop_to_tf32(LoopFunction *f, Inst *x);
/* A warp adds a product of 16 rows by 8 columns, over 32 bytes of depth, to four f32 `totals` in
 * each thread. `left` is four i32 and `right` two; `element` is BF16, or F32 for tf32. */
Inst *loop_mma(LoopFunction *f, DType element, Inst *const *left, Inst *const *right, Inst *totals);

#endif
