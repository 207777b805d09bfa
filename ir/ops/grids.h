/* Grids of places in an image [n, c, spatial...]. A grid is [n, d..., axes]; its coordinates list
 * the last axis first, and run from -1 to 1: from the middle of one corner element to the other's
 * with `corners`, else from their outer edges. These make ordinary ops, and none of their own. */
#ifndef PGC_IR_OPS_GRIDS_H
#define PGC_IR_OPS_GRIDS_H

#include "ir/ops/primitives.h"

/* What lies outside the image. */
typedef enum GridPadding { GRID_ZEROS, GRID_BORDER, GRID_REFLECTION } GridPadding;

/* The two have one rank. */
bool expect_grid(Builder *b, const Value *x, const Value *grid);
/* The positions for `ir_sample` along a spatial axis, which has this size. */
Value *ir_grid_positions(Builder *b, Value *grid, int axis, Dim size, bool corners,
                         GridPadding padding);
/* Moves positions from outside an axis to the elements that the padding repeats there. */
Value *ir_grid_padding(Builder *b, Value *position, Dim size, bool corners, GridPadding padding);
/* The elements of an image of `shape`, moved by the matrices [n, axes, axes + 1]. */
Value *ir_affine_grid(Builder *b, Value *theta, Dims shape, bool corners);

#endif
