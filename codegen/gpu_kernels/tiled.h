/* The tiled contraction stage. A block computes one tile of the result. At each step along the
 * depth its threads copy a slab of either operand into shared memory, and its warps multiply an
 * earlier pair of slabs into totals that stay in their registers.
 *
 * The two operands are treated alike: a *position* is a row of the left or a column of the right.
 */
#ifndef PGC_CODEGEN_GPU_KERNELS_TILED_H
#define PGC_CODEGEN_GPU_KERNELS_TILED_H

#include "codegen/gpu_kernels/stages.h"
#include "codegen/kernels/contraction.h"
#include "codegen/loops/matrix.h"

/* Outside [0, size), the element is zero. */
typedef struct Bound {
    Dim index, size;
} Bound;

typedef VEC(Bound) Bounds;

/* An operand as lines, each made of runs that are read in one piece. */
typedef struct Source {
    bool along_depth; /* which way the lines go */
    int width;        /* the elements of a run */
    Dim line, run;    /* symbols, in terms of which the rest describes a run's first element */
    Bounds bounds;
    Dims index;
    Place place; /* it has no buffer if the element has to be computed */
} Source;

typedef struct Run Run;

typedef struct Operand {
    const Value *value;
    bool is_left;
    int extent, warp_extent; /* in positions */
    Dim first;               /* the task's position */
    Dim warp_first;          /* the warp's, counted from there */
    int64_t start;           /* of its first slab in shared memory, in staged elements */
    Source source;
    Dim own_line, own_run; /* in a slab, of the first run that the thread copies */
    Run *runs;             /* the thread's, if they are few enough to keep track of */
} Operand;

typedef struct Tiling {
    KernelBuilder *k;
    Contraction c;
    BlockTile tile;
    Precision multiplier;
    DType staged; /* what shared memory holds: F32 or BF16 */
    Inst *shared;
    Dim steps;
    Dim step; /* a symbol that stands for any of them until the loop over them is built */
    /* The thread's number in its warp is 4 * quad + member. */
    Dim quad, member;
    Operand left, right;
    Inst **totals; /* variables */
} Tiling;

/* ---- Reading an operand (tiled_source.c) ---- */

Source find_source(const Tiling *t, const Operand *operand);

/* ---- Slabs in shared memory (tiled_copy.c) ---- */

/* The element at `position` and `depth` of the slab in `slot`, and those after it in its line. */
Access slab_access(const Tiling *t, const Operand *operand, Dim slot, Dim position, Dim depth);
/* Works out all about the task's copies that is the same at each step. */
void plan_copies(const Tiling *t, Operand *operand);
/* Whether some arrive only by `loop_await_copies`. */
bool copies_asynchronously(const Tiling *t, const Operand *operand);
/* What goes through registers is loaded by the first and stored by the second, so that there is
 * time to multiply in between. */
void start_copies(const Tiling *t, const Operand *operand, Dim step, Dim slot);
void finish_copies(const Tiling *t, const Operand *operand, Dim slot);

/* ---- Multiplying (tiled_fma.c, tiled_mma.c) ---- */

typedef struct Multiplier {
    int lanes; /* of each variable of totals */
    void (*multiply)(const Tiling *t, Dim slot);
    /* Puts the totals where `tile_access` says. */
    void (*store_totals)(const Tiling *t);
} Multiplier;

extern const Multiplier fma_multiplier, mma_multiplier;

/* In the end, the tile's totals take the place of the slabs. */
Access tile_access(const Tiling *t, Dim row, Dim column, int lanes);

#endif
