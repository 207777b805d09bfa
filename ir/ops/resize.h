/* Every attribute of the ops that resize an axis, and what their importers share. */
#ifndef PGC_IR_OPS_RESIZE_H
#define PGC_IR_OPS_RESIZE_H

#include "ir/ops/composites.h"

/* What a `Resize` says, and more. */
typedef struct Resampling {
    int axis;
    Dim size;
    double scale; /* 0 if there is none */
    Coordinates coordinates;
    Value *region;        /* f32[2]: its ends, where 0 is the first element and 1 the last */
    double outside;       /* the result where a region leaves the input */
    bool divides;         /* by the ratio's inverse, as ONNX does, which rounds differently */
    bool first_if_single; /* for a size of 1 the ratio is 0 */
    bool zero_if_single;  /* for a size of 1 the position is 0 */

    /* resize_nearest takes floor(position), or with `round` floor(position + 0.5). With `ceil` it
     * takes ceil(position), or ceil(position - 0.5). */
    bool ceil, round;

    double cubic_excess;  /* Keys' coefficient a, less its usual -0.75 */
    bool antialias;       /* in shrinking, the kernel widens by the ratio */
    bool exclude_outside; /* the edges are not repeated: the other weights grow instead */
} Resampling;

#define USUAL_CUBIC (-0.75)

Value *ir_resample(Builder *b, const char *name, Value *x, Resampling resize);

/* The weight of the element `tap` places, -1 to 2, after the one that a position is `fraction`
 * past. */
Value *ir_cubic_weight(Builder *b, Value *fraction, int tap, double a);

/* in * scale, multiplied in f32 if the scale is one, and rounded down. */
Dim scaled_size(Builder *b, Dim in, double scale);

#endif
