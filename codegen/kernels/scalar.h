/* What the IR's scalar functions mean, in the loop IR's machine operations. */
#ifndef PGC_CODEGEN_KERNELS_SCALAR_H
#define PGC_CODEGEN_KERNELS_SCALAR_H

#include "codegen/loops/loop.h"

/* How elements of `dtype` are held in registers, and in memory. */
DType register_dtype(DType dtype);
DType memory_dtype(DType dtype);
Inst *from_memory(LoopFunction *f, Inst *bits, DType dtype);
Inst *to_memory(LoopFunction *f, Inst *x, DType dtype);
/* x, which is in `dtype`'s registers, as a value that `dtype` can hold. */
Inst *round_to(LoopFunction *f, Inst *x, DType dtype);
Inst *round_to_tf32(LoopFunction *f, Inst *x);

/* Any function but `check`, on operands in registers. `dtype` is the result's. */
Inst *emit_scalar(LoopFunction *f, Scalar scalar, Inst *const *operands, DType dtype);
/* One step of a reduction, and what it starts from. */
Inst *emit_combine(LoopFunction *f, Scalar scalar, Inst *x, Inst *y);
Inst *emit_identity(LoopFunction *f, Scalar scalar, DType dtype);

/* Vectorised f32 functions, good to a few units in the last place. */
Inst *emit_exp(LoopFunction *f, Inst *x);
Inst *emit_log(LoopFunction *f, Inst *x);
Inst *emit_tanh(LoopFunction *f, Inst *x);
Inst *emit_erf(LoopFunction *f, Inst *x);

#endif
