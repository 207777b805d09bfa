/* Builders for the ops that read an image between its elements. Channels come last, so that each
 * position reads whole rows. */
#ifndef PGC_IR_OPS_SAMPLING_H
#define PGC_IR_OPS_SAMPLING_H

#include "ir/ops/primitives.h"

enum { MOST_SAMPLED_AXES = 3 };

/* sample_linear, sample_nearest: x is [n, spatial..., c], and `positions` has a tensor [n, d...]
 * for each of up to three spatial axes. The result is [n, d..., c]. Element i lies at position i,
 * and everything outside x is zero. sample_nearest takes halves to the even neighbour. */
Value *ir_sample(Builder *b, const char *name, Value *x, Values positions);

/* [cells in a window, windows]: where each cell lies on spatial axis i of the padded x, which is
 * [n, c, spatial...]. */
Value *ir_window_cells(Builder *b, const Value *x, const Window *window, int i);

/* Each of `sets` runs of channels has offsets, [n, sets * cells * axes, windows...], by which the
 * cells of each window move, and perhaps a mask, [n, sets * cells, windows...], that scales them.
 */
typedef struct Deformation {
    Value *offsets, *mask;
    int64_t sets;
} Deformation;

/* As `ir_conv`, with channels first, over up to three axes. The filter is of the window's size. */
Value *ir_deformed_conv(Builder *b, Value *x, Value *filter, Deformation by, const Window *window,
                        int64_t groups);

typedef struct Regions {
    Ints size;
    int64_t samples;
    double scale; /* from the corners' units to elements */
    bool aligned; /* element i lies at i + 0.5, and a box may be smaller than one */
    bool indexed, max;
} Regions;

/* roi_align {size, samples, indexed, max}: x is f32 [n, h, w, c]. `boxes` is f32 [r, 4], a row
 * holding left, top, width and height. `owners`, of i64, says how many belong to each image or, if
 * `indexed`, to which image each belongs. A box is cut into `size` bins, and the result,
 * [r, size..., c], has the mean of `samples` by `samples` points in each; 0 means as many as the
 * bin is wide and high, rounded up. With `max` it has the largest weighted neighbour of any point.
 *
 * Here channels come first, and a row of the matrix `corners` holds left, top, right and bottom. */
Value *ir_roi_align(Builder *b, Value *x, Value *corners, Value *owners, Regions regions);

#endif
