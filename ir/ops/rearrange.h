/* Rearrangements that more than one format has an op for. They make ordinary ops. */
#ifndef PGC_IR_OPS_REARRANGE_H
#define PGC_IR_OPS_REARRANGE_H

#include "ir/ops/primitives.h"

/* One size may be -1, for what is left. */
Value *ir_reshape_with_rest(Builder *b, Value *x, Dims shape);
/* Repeats x along each of its last axes. */
Value *ir_tile(Builder *b, Value *x, Dims times);
/* Zeroes what lies above, or else below, a diagonal of the last two axes. */
Value *ir_triangle(Builder *b, Value *x, Value *diagonal, bool lower);

/* Between [n, c * side * side, h, w] and [n, c, h * side, w * side]. Among the channels, c is the
 * outermost of the three factors or else the innermost. */
Value *ir_depth_to_space(Builder *b, Value *x, Dim side, bool channels_outermost);
Value *ir_space_to_depth(Builder *b, Value *x, Dim side, bool channels_outermost);

/* What goes before a b c. */
typedef enum Border {
    BORDER_WRAP,    /* b c */
    BORDER_EDGE,    /* a a */
    BORDER_REFLECT, /* c b, and no more */
    BORDER_BOUNCE,  /* a b c b */
} Border;

/* Pads an axis with its own elements. */
Value *ir_extend(Builder *b, Value *x, int axis, Border border, Dim low, Dim high);

#endif
