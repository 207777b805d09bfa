/* Adding, dropping and moving axes, for the importers. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_AXES_H
#define PGC_IR_FORMATS_PADDLE_OPS_AXES_H

#include "ir/formats/paddle/node.h"

/* x's shape with the axes [first, end) replaced by `middle`. */
Dims spliced_shape(const Value *x, int first, int end, Dims middle);
Value *insert_axis(Builder *b, Value *x, int axis);
/* Each must have the size 1. */
Value *drop_axes(Builder *b, Value *x, Ints axes);
/* Makes one axis of [first, end). */
Value *merge_axes(Builder *b, Value *x, int first, int end);
Value *move_axis(Builder *b, Value *x, int from, int to);

/* From the op's layout to [n, c, spatial...], and back. */
Value *to_channels_first(Builder *b, Value *x, bool channels_last);
Value *from_channels_first(Builder *b, Value *x, bool channels_last);

#endif
