/* Adding, dropping and moving axes. */
#ifndef PGC_IR_OPS_AXES_H
#define PGC_IR_OPS_AXES_H

#include "ir/ops/primitives.h"

/* x's shape with the axes [first, end) replaced by `middle`. */
Dims spliced_shape(const Value *x, int first, int end, Dims middle);
Value *insert_axis(Builder *b, Value *x, int axis);
/* Each must have the size 1. */
Value *drop_axes(Builder *b, Value *x, Ints axes);
/* What lies at `index` along an axis, which is dropped. */
Value *take_index(Builder *b, Value *x, int axis, int64_t index);
/* Makes one axis of [first, end). */
Value *merge_axes(Builder *b, Value *x, int first, int end);
static inline Value *flattened(Builder *b, Value *x) { return merge_axes(b, x, 0, value_rank(x)); }
Value *move_axis(Builder *b, Value *x, int from, int to);

/* From the op's layout to [n, c, spatial...], and back. */
Value *to_channels_first(Builder *b, Value *x, bool channels_last);
Value *from_channels_first(Builder *b, Value *x, bool channels_last);

#endif
