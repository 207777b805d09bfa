/* The contraction stage: matmul and conv as products of [rows, depth] by [depth, columns], where
 * each operand has a map from those three to its own index. No operand is ever unfolded. */
#ifndef PGC_CODEGEN_KERNELS_CONTRACTION_H
#define PGC_CODEGEN_KERNELS_CONTRACTION_H

#include "codegen/kernels/kernel.h"

typedef struct Spans {
    Span *at;
    int count;
} Spans;

typedef struct Contraction {
    KernelBuilder *k;
    const Value *left, *right;
    bool is_conv;
    Window window;
    /* The result's axes but that of the columns are `outer_shape` and then `row_shape`. */
    Dims outer_shape, row_shape;
    Dims depth_shape; /* a conv's taps, then its channels */
    Dim groups, columns;
    /* On the stack, with the annotation `depth`: a stretch of the right operand and, unless that
     * is all of it, the totals of a block's rows. */
    Inst *panel, *sums;
    /* The task's. */
    Dim group, first_row;
    Dims outer;
    Spans spans;
    Dim first_step, steps; /* along the last axis of the depth */
} Contraction;

Contraction contraction_describe(KernelBuilder *k);
/* The position of a row along the outer and the row axes. */
Dims row_position(const Contraction *c, Dim row);
Dims left_index(const Contraction *c, Dims position, Dims depth);
/* After how many channels a conv's input is again at a fixed distance in memory: 2 behind a channel
 * shuffle of two groups. So many steps are unrolled, which leaves no division in their loop. */
int left_period(const Contraction *c, Dims position, Dims taps);
Dims right_index(const Contraction *c, Dims depth, Dim column);
Dims result_index(const Contraction *c, Dims position, Dim column);
/* An element of either operand, as it is to be multiplied. */
Inst *as_factor(const Contraction *c, Inst *element);
/* False where a conv's tap falls in the padding. */
Inst *left_is_inside(const Contraction *c, Dims position, Dims taps);

/* Rows [first, first + count) by the spans. If `count` is not a constant, it is below the tile's
 * height. `number` counts the tiles of this task. */
void emit_contraction_tile(const Contraction *c, Dim first, Dim count, Dim number);
/* Where a row's totals for a span lie in a buffer of them. */
Access totals_access(const Contraction *c, Inst *buffer, Dim row, int span);
/* The epilogue for `count` rows from `first` on, whose totals are in `buffer`. */
void finish_rows(const Contraction *c, Inst *buffer, Dim first, Dim count);

void copy_panel(const Contraction *c);
Inst *panel_vector(const Contraction *c, Dim step, int span);

#endif
