/* The rounding of C's `round`, which Paddle's kernels use and the IR lacks. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_ROUNDING_H
#define PGC_IR_FORMATS_PADDLE_OPS_ROUNDING_H

#include "ir/formats/paddle/node.h"

Value *round_half_away(Builder *b, Value *x);

#endif
