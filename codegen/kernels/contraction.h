/* The contraction stage: matmul and conv as products of [rows, depth] by [depth, columns], where
 * each operand has a map from those three to its own index. No operand is ever unfolded. */
#ifndef PGC_CODEGEN_KERNELS_CONTRACTION_H
#define PGC_CODEGEN_KERNELS_CONTRACTION_H

#include "codegen/kernels/kernel.h"

typedef struct Contraction {
    KernelBuilder *k;
    const Value *left, *right;
    bool is_conv;
    Window window;
    /* The result's axes but that of the columns are `outer_shape` and then `row_shape`. */
    Dims outer_shape, row_shape;
    Dims depth_shape; /* a conv's taps, then its channels */
    Dim groups, columns;
    /* The task's. */
    Dim group;
    Dims outer;
} Contraction;

Contraction contraction_describe(KernelBuilder *k);
/* The position of a row along the outer and the row axes. */
Dims row_position(const Contraction *c, Dim row);
Dims left_index(const Contraction *c, Dims position, Dims depth);
Dims right_index(const Contraction *c, Dims depth, Dim column);
Dims result_index(const Contraction *c, Dims position, Dim column);
/* False where a conv's tap falls in the padding. */
Inst *left_is_inside(const Contraction *c, Dims position, Dims taps);

/* Rows [first, first + count) by the spans. If `count` is not a constant, it is below the tile's
 * height. `number` counts the tiles of this task. */
void emit_contraction_tile(const Contraction *c, Dim first, Dim count, const Span *spans,
                           int span_count, Dim number);

#endif
