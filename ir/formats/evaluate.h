/* Working out small values while a program is read, of floats too, which the IR does not track. */
#ifndef PGC_IR_FORMATS_EVALUATE_H
#define PGC_IR_FORMATS_EVALUATE_H

#include "ir/ir.h"

/* What is worked out through a weight stays as it is when that weight is trained. */
typedef enum Through { THROUGH_LITERALS, THROUGH_WEIGHTS } Through;

/* Whether it has a fixed shape of at most MAX_KNOWN elements. */
bool is_small(const Value *value);
/* False unless the value follows from constants by a few primitive ops on small values. */
bool evaluate_small(Arena *arena, const Value *value, Through through, Tensor *tensor);

#endif
