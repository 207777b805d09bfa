/* A 3x3 conv with the annotation `winograd = m` is computed in patches of m by m pixels, by
 * Winograd's F(m x m, 3 x 3). The m + 2 by m + 2 inputs of a patch and the filter are each
 * transformed to as many *points*, and at each point the conv is a matrix product whose rows are
 * the patches. The kernel's annotations describe those products:
 *
 *   tile = [rows, columns]   The register tile: patches by output channels.
 *   block = tiles            A task has this many tiles of patches,
 *   panels = count           by this many of output channels.
 *   depth = channels         It transforms this many input channels at a time.
 *   by_line = true           A tile that is one vector wide takes a whole line of points. */
#ifndef PGC_IR_CORE_WINOGRAD_H
#define PGC_IR_CORE_WINOGRAD_H

#include "ir/core/kernel.h"

enum {
    WINOGRAD_TAPS = 3,
    WINOGRAD_PATCH = 4,
    WINOGRAD_POINTS = WINOGRAD_PATCH + WINOGRAD_TAPS - 1
};

/* Why the op cannot be computed so, or NULL. */
const char *winograd_obstacle(const Op *op);
/* Its m; 0 for NULL and for any op that is computed directly. */
int winograd_patch(const Op *op);
/* [images, patches down, patches across] */
Dims winograd_patches(const Op *conv, int patch);

typedef struct WinogradTask {
    int64_t patch, rows, columns, block, panels, depth;
    bool by_line;
} WinogradTask;

WinogradTask kernel_winograd_task(const Op *fused);

/* Where a task keeps things in its thread's scratch memory. All are counted in floats. */
typedef struct WinogradScratch {
    int64_t filter; /* one row of points: [points, depth, columns] */
    int64_t inputs; /* for each point, a plane of [patches, depth] */
    int64_t sums;   /* for each panel and point, a plane of [patches, columns] */
    int64_t input_plane, sum_plane, size;
} WinogradScratch;

WinogradScratch winograd_scratch(WinogradTask task);
/* Whether a thread has that much. */
bool winograd_task_fits(WinogradTask task);

/* These report with `ir_error`. */
void check_winograd_conv(Builder *b, const Op *conv);
void check_winograd_kernel(Builder *b, const Op *fused);

#endif
