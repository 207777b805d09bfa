/* Windows as a view, and the gradients of the ops that slide one, which are built on it.
 *
 *   unfold(x; axis, size, stride = 1, dilation = 1)    cell j of window i is x's i * stride +
 *                                                      j * dilation
 *   conv_filter_grad(x, dy; size, ...)                 with the attributes of its conv */
#ifndef PGC_IR_OPS_UNFOLD_H
#define PGC_IR_OPS_UNFOLD_H

#include "ir/ops/primitives.h"

/* From a window's first cell along a spatial axis to its last. */
static inline int64_t window_span(const Window *w, int axis) {
    return (w->dilations.at[axis] * (w->size.at[axis] - 1)) + 1;
}
/* How many windows fit along a spatial axis of this size, which is required to be long enough. */
Dim count_windows(Builder *b, const Window *w, int axis, Dim size);
/* From the first cell of so many windows to the last. */
Dim covered_size(const Window *w, int axis, Dim windows);
/* The padding of both ends together that gives ceil(size / stride) windows. */
Dim same_padding(const Window *w, int axis, Dim size);

/* [n, spatial..., c], padded with `fill`, as [n, window..., cell..., c]. */
Value *ir_patches(Builder *b, Value *x, const Window *window, double fill);
/* From the window's layout to channels last, and back. */
Value *with_channels_last(Builder *b, Value *x, const Window *window);
Value *with_channels_as(Builder *b, Value *x, const Window *window);

/* For each of an axis's positions, the windows that may hold it. Each is [positions, candidates].
 */
typedef struct Cover {
    Value *window, *cell;
    Value *holds; /* false for a candidate that does not */
} Cover;

/* Along spatial axis `axis`, which has `positions` before padding, and `windows` after. */
Cover window_cover(Builder *b, const Window *window, int axis, Dim positions, Dim windows);
/* x's axes `at` and `at` + 1 are the windows of that spatial axis, and their cells. They become the
 * positions, each with the sum of the cells that lie on it. */
Value *ir_overlap_add(Builder *b, Value *x, int at, const Window *window, int axis, Dim positions);

void conv_grad(Builder *b, const Op *op, const Gradients *g);
void conv_transpose_grad(Builder *b, const Op *op, const Gradients *g);
void window_sum_grad(Builder *b, const Op *op, const Gradients *g);
void window_max_grad(Builder *b, const Op *op, const Gradients *g);

#endif
