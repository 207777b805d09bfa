/* What the parts of the Winograd stage share. ir/core/winograd.h has their terms. */
#ifndef PGC_CODEGEN_KERNELS_WINOGRAD_H
#define PGC_CODEGEN_KERNELS_WINOGRAD_H

#include "codegen/kernels/kernel.h"
#include "codegen/kernels/winograd_transforms.h"

typedef struct Winograd {
    KernelBuilder *k;
    WinogradTask task;
    WinogradScratch layout;
    Inst *scratch;
    Window window;
    int patch, points;  /* along one axis */
    int lanes, vectors; /* of a tile's row */
    bool by_line;
    Dims patches;
    Dim channels, columns;
    Dims slabs; /* the filter in the order of its use: [groups of panels, stretches, panels] */
    /* The task's. */
    Dim first_patch, patch_count, group;
    Dim stretch, steps;
} Winograd;

static inline Dim first_channel(const Winograd *w) { return dim_times(w->stretch, w->task.depth); }

/* Opens a branch in which the span is a vector of a panel, unless that lies past the last column.
 * The products go on there, of whatever the scratch memory holds, and are never read. */
bool begin_columns(const Winograd *w, Dim panel, Dim vector);

/* Places in the scratch memory. Patches, panels and steps count from the task's first. */
Access scratch_at(const Winograd *w, int64_t start, Dims index, Ints strides, int lanes);
Access input_at(const Winograd *w, Dim point, Dim patch, Dim step, int lanes);
Access sum_at(const Winograd *w, Dim panel, Dim point, Dim patch, Dim vector);

/* Adds the products of the current stretch to the panel's sums. */
void multiply_panel(const Winograd *w, Dim panel);

#endif
