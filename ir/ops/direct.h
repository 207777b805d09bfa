/* A conv and its two gradients as primitives, for a CPU. Each reads or writes the filter where it
 * lies, and leaves out the taps that fall in the padding or between strides.
 *
 *   direct_conv(x, filter)            gives y
 *   direct_input_grad(dy, filter)     gives dx
 *   direct_filter_grad(x, dy)         gives the filter's gradient
 *
 * All have channels last, one group, the window's attributes and their result's `shape`. The
 * gradients may be `depthwise` instead, with a filter [cell..., channel]. With `parts`, each axis
 * of dy's pixels is cut into so many pieces, whose gradients are stacked along the first axis. */
#ifndef PGC_IR_OPS_DIRECT_H
#define PGC_IR_OPS_DIRECT_H

#include "ir/ops/primitives.h"

enum { MOST_DIRECT_TAPS = 81, MOST_DIRECT_PARTS = 64, MOST_DIRECT_AXES = 3 };

typedef enum DirectRole { DIRECT_X, DIRECT_FILTER, DIRECT_Y, DIRECT_ROLES } DirectRole;

typedef struct DirectConv {
    DirectRole gives;
    Window window;
    Dims x, y;       /* the pixels: [n, spatial...] */
    int64_t in, out; /* channels */
    bool depthwise;
    Ints parts; /* for each axis of the pixels */
} DirectConv;

bool op_is_direct(const Op *op);
DirectConv op_direct(const Op *op);
/* The roles of its two operands. */
DirectRole direct_operand(const DirectConv *conv, int index);
int64_t direct_taps(const DirectConv *conv);
int64_t direct_part_count(const DirectConv *conv);
/* The shape of one role; of one part, for the filter. */
Dims direct_shape(const DirectConv *conv, DirectRole role);

/* If the window has channels first, so have the images that it takes and gives. */
Value *ir_direct(Builder *b, DirectConv conv, Value *first, Value *second);

#endif
