/* Kernels: `fused` ops, and what their annotations mean.
 *
 *   tile = [rows, columns]   The register tile, in elements. Columns lie along the vectors.
 *                            For a map on a GPU, rows say to turn a transposed value in tiles.
 *   block = tiles            For a contraction: how many tiles of rows make one task.
 *   depth = steps            For a matmul: the depth is taken in stretches this long. Unless the
 *                            right operand is packed, each stretch of a panel is copied first.
 *   run = panels             With `depth`: how many neighbouring tasks, each with its own panel, go
 *                            through the stretches together if one thread has them.
 *   copy_left = true         With `depth`: each stretch of the left operand is copied too.
 *   panels = count           For a conv by Winograd's method; see ir/core/winograd.h.
 *   by_line = true           For a conv: a tile stays within one line of the output, instead of
 *                            running on through all its pixels.
 *   prefetch = true          For a contraction: fetch the next panel of weights during this one;
 *                            with `depth`, also what the epilogue reads and writes.
 *   prefetch_rows = true     For a pointwise conv: fetch the next block of rows during this one.
 *   threads = count          For a GPU: how many threads make a block.
 *   team = threads           For a reduction on a GPU: how many of them share a row.
 *   block_tile, warp_tile,   For a contraction on a GPU; see ir/core/block_tile.h.
 *   stages
 *   tied = [operands...]     What each result overwrites; see ir/core/in_place.h.
 *   holds = [bytes...]       For a concat: the operands that lie in its result already; see
 *                            ir/core/coalesced.h.
 *   offsets = [bytes...]     The memory plan: where each result lies in the workspace when the
 *                            open sizes are typical, or -1 if it lies outside
 *                            it. For other sizes, values keep this order in memory. */
#ifndef PGC_IR_CORE_KERNEL_H
#define PGC_IR_CORE_KERNEL_H

#include "ir/core/opdef.h"
#include "ir/core/target.h"

enum { BUFFER_ALIGNMENT = 64, IN_OUTPUT = -1 };

/* Whether the host launches it, and the memory plan places its results: `fused`, an op with a
 * C kernel, or a collective. */
bool op_is_launched(const Op *op);

/* Whether it takes `offsets`: those ops, and control flow with up to MAX_RANK results. */
bool op_is_planned(const Op *op);
bool value_has_found_size(const Value *value);
bool op_needs_found_size(const Op *op);
/* The other results are outputs or state, or lie in regions that the context grows as a run needs.
 */
bool value_is_in_workspace(const Value *value);

/* The op whose loops shape a kernel: the contraction, window, concat or first reduction in its
 * body. NULL for a kernel that only maps, or is written in C. */
Op *kernel_anchor(const Op *fused);
Op *block_anchor(const Block *body);
bool op_can_anchor(const Op *op);
bool op_can_be_in_kernel(const Op *op);

/* Whether an elementwise op that makes `result` reads elements of `operand` more than once. */
bool value_is_stretched(const Value *operand, const Value *result);

/* Whether the shapes are equal but for axes of size 1. */
bool dims_are_alike(Dims a, Dims b);

/* The one test of what may be a kernel, for every fusion policy: what is wrong, or NULL. */
enum { DEEPEST_KERNEL = 128, MOST_KERNEL_RESULTS = MAX_RANK };
const char *kernel_problem(Arena *arena, const Block *body);
/* The same, and its annotations. Reports with `ir_error`. */
void check_kernel(Builder *b, const Op *fused);

/* A kernel with reductions goes through each row in rounds. A value is known in the round after
 * that of the last reduction that it needs, or in round 0. */
typedef struct KernelRounds KernelRounds;
const KernelRounds *kernel_rounds(Arena *arena, const Block *body);
int round_of(const KernelRounds *rounds, const Value *value);

/* A reduction as `rows` results of `length` elements each. */
typedef struct RowLayout {
    Dim rows, length;
    bool along;     /* the operand's innermost axis is reduced, so vectors belong along the rows */
    Dim contiguous; /* the elements of the last axes that are all reduced, or all kept */
} RowLayout;

RowLayout row_layout(const Op *reduction);
/* The rows that a GPU's block reads together, to fill cache lines. */
enum { ROWS_SIDE_BY_SIDE = 32 };
/* Whether one kernel for the reduction would leave most of the GPU idle for longer than it takes
 * to launch another. */
bool reduction_starves_gpu(const Target *target, const Op *reduction);

/* A value of a map's own shape that is transposed, so that it lies in memory along `rows`. The
 * three lists are that shape's parts. */
typedef struct Transposition {
    const Value *value; /* NULL if there is none */
    Dims outer, rows, columns;
} Transposition;

Transposition kernel_transposition(const Op *fused);

/* A conv whose every channel has its own filter. It is computed as a window, not a contraction. */
bool op_is_depthwise_conv(const Op *op);
/* A conv in which each pixel reads just its own. */
bool op_is_pointwise_conv(const Op *op);
/* For a conv or a window op: whether a window may reach outside the input. */
bool op_has_padding(const Op *op);

/* A matmul or conv as `batch` products of [rows, depth] by [depth, columns]. */
typedef struct Product2D {
    Dim batch, rows, columns, depth;
} Product2D;

Product2D contraction_sizes(const Op *op);
/* Its attribute `precision`: PRECISION_FP32 if it has none. */
Precision contraction_precision(const Op *op);
/* The most that one of its running totals takes. */
int total_bytes(const Op *contraction);
/* Whether a contraction reads its right operand from panels that were made beforehand. */
bool is_packed(const Value *weights);
/* What a matmul with `depth` may use for its copy of either operand, and for its run's totals. */
enum { COPY_BYTES = 144 << 10, SUMS_BYTES = 320 << 10 };

/* A value that lies in the buffer of another, some bytes from its start. */
typedef struct Lodger {
    Value *value;
    int64_t offset;
} Lodger;

typedef VEC(Lodger) Lodgers;

/* A value in the workspace, and the first and last op that touch it. */
typedef struct Buffer {
    Value *value;
    int first, last;
    int64_t size;   /* aligned, at the typical sizes */
    int64_t offset; /* as planned */
    /* Set by `stack_buffers`: those that lie directly beneath it at some time of its life. */
    VEC(struct Buffer *) beneath;
} Buffer;

typedef VEC(Buffer *) Buffers;

/* The values in the function's workspace, in order. A time is an op's position in
 * FOR_EACH_NESTED_OP. */
Buffers function_buffers(Arena *arena, const Function *function);
/* For one of those: the operands that it holds, and the results that overwrite it. Its times cover
 * theirs. */
Lodgers buffer_lodgers(const Buffer *buffer);
/* What it would take there: aligned, at the typical sizes. */
int64_t value_buffer_size(const Value *value);
/* The largest sum of the sizes of those that are alive together. No plan can take less. */
int64_t buffers_peak(Arena *arena, Buffers buffers);
/* Sorts the buffers by offset, and finds what lies beneath each. The lists are short: their total
 * length is linear, however many values are alive together. */
void stack_buffers(Arena *arena, Buffers buffers);
/* The first of the function's outputs that is `value`, or -1. */
int value_output_index(const Value *value);
bool function_is_planned(const Function *function);
void function_drop_memory_plan(const Function *function);
void drop_memory_plan(const Program *program);
void verify_memory_plan(const Function *function, Diag *diag);

#endif
