/* The three transforms of Winograd's F(m, 3) along one axis, on vectors. Each works in place on an
 * array of WINOGRAD_POINTS. Along both axes in turn, they make F(m x m, 3 x 3). */
#ifndef PGC_CODEGEN_KERNELS_WINOGRAD_TRANSFORMS_H
#define PGC_CODEGEN_KERNELS_WINOGRAD_TRANSFORMS_H

#include "codegen/loops/loop.h"
#include "ir/core/winograd.h"

/* From 3 taps to m + 2 points. */
void transform_taps(LoopFunction *f, int patch, Inst **x);
/* Just one of those points, which is neither the first nor the last: they are the outer taps. */
Inst *taps_at_point(LoopFunction *f, Inst *const *taps, Inst *place);
/* What `taps_at_point` needs to know of point `number`. */
Inst *place_of_point(LoopFunction *f, int patch, Dim number);
/* From m + 2 inputs to as many points. */
void transform_inputs(LoopFunction *f, int patch, Inst **x);
/* From the m + 2 products of those to m outputs. */
void transform_products(LoopFunction *f, int patch, Inst **x);

#endif
