/* The contraction stage: matmul and conv as products of [rows, depth] by [depth, columns], where
 * each operand has a map from those three to its own index. No operand is ever unfolded. */
#ifndef PGC_CODEGEN_KERNELS_CONTRACTION_H
#define PGC_CODEGEN_KERNELS_CONTRACTION_H

#include "codegen/kernels/kernel.h"

typedef struct Spans {
    Span *at;
    int count;
} Spans;

/* Where a stretch of a panel begins. */
typedef struct Corner {
    Dims outer;
    Dim panel, first_step;
} Corner;

typedef struct Contraction {
    KernelBuilder *k;
    const Value *left, *right;
    bool is_conv;
    Window window;
    /* The result's axes but that of the columns are `outer_shape` and then `row_shape`. */
    Dims outer_shape, row_shape;
    Dims depth_shape; /* a conv's taps, then its channels */
    Dim groups, columns;
    /* With the annotation `depth`, and each may be NULL: copies of a stretch of either operand,
     * and the totals of a block between its stretches. */
    Inst *left_copy, *panel, *sums;
    /* The task's. */
    Dim group, first_row;
    Dims outer;
    Spans spans;
    Dim first_step, steps; /* along the last axis of the depth */
    Dim turn;              /* of the panel, among those that go through a stretch together */
    bool fills_panel;      /* this tile makes the copy as it goes */
    const Corner *ahead;   /* the stretch to fetch meanwhile, or NULL */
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

int64_t tiles_in_block(const KernelBuilder *k);
int64_t panels_in_run(const KernelBuilder *k);
/* Panel number `panel` for the rows of `block`, over the steps that `c` names. */
void emit_panel(const Contraction *c, Dim block, Dim panel);
/* The tasks of a matmul with `depth`. The last axis of `grid` counts the panels. */
void emit_stretches(Contraction c, Dims grid);
Inst *is_last_stretch(const Contraction *c);

/* Rows [first, first + count) by the spans. If `count` is not a constant, it is below the tile's
 * height. `number` counts the tiles of this task. */
void emit_contraction_tile(const Contraction *c, Dim first, Dim count, Dim number);

/* ---- Copies (contraction_panel.c) ---- */

void copy_panel(const Contraction *c);
/* Whether the first tile of each block can make that copy instead, behind its multiply-adds. */
bool first_tile_can_copy(const Contraction *c);
Inst *panel_vector(const Contraction *c, Dim step, int span);
void copy_left(const Contraction *c);
/* Of the block's tile number `tile`. */
Inst *copied_left_element(const Contraction *c, Dim tile, int row, Dim step);
/* Whether the elements of a column are neighbours in memory. */
bool right_is_transposed(const Contraction *c);

/* ---- Prefetching (contraction_prefetch.c) ---- */

enum { STEPS_PER_PREFETCH = 16 };

/* What falls to one such share of the steps of the block's tile number `tile`. */
void prefetch_share(const Contraction *c, Dim tile, Dim share);
/* For `prefetch_rows`: the share of this step of the block's tile that starts at `first_row`. */
void prefetch_next_block(const Contraction *c, Dim first_row, Dim tile, Dim step);

#endif
