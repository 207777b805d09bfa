/* Users' data in the element type that a program wants. */
#ifndef PGC_IR_FORMATS_TENSORS_CONVERT_H
#define PGC_IR_FORMATS_TENSORS_CONVERT_H

#include "ir/core/type.h"
#include "ir/support/diag.h"

/* Gives `tensor` new data of that type. Floats may be rounded to other floats, but not to infinity.
 * Any other change of a value is an error, which starts with `what`. So does the line that
 * `notes` gets for a conversion, unless it is NULL. */
MUST_USE bool tensor_convert(Arena *arena, Tensor *tensor, DType dtype, const char *what,
                             Diag *notes, Diag *diag);

#endif
