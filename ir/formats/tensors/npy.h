/* NumPy's .npy files. NumPy has no bf16, so its bits are stored as uint16, as Paddle stores them;
 * the two-byte void type that ml_dtypes saves is read as bf16 too. */
#ifndef PGC_IR_FORMATS_TENSORS_NPY_H
#define PGC_IR_FORMATS_TENSORS_NPY_H

#include "ir/core/type.h"
#include "ir/support/file.h"

/* The data stays in `file`, unless its byte order or axis order has to be changed. */
MUST_USE bool npy_parse(Arena *arena, Bytes file, Tensor *tensor, Diag *diag);

MUST_USE bool npy_stage(Staging *staging, const char *path, const Tensor *tensor, Diag *diag);

#endif
