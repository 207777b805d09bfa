#include "passes/schedule/block_tiles.h"

#include <math.h>

/* What the model assumes of one multiprocessor: an A100's published rates, and round numbers for
 * the delays. None has been measured. */
static const double products_per_cycle[] = {
    [PRECISION_FP32] = 64, [PRECISION_TF32] = 512, [PRECISION_BF16] = 1024};
static const double shared_bytes_per_cycle = 128, l2_bytes_per_cycle = 32;
static const double step_delay = 150, task_delay = 1500, launch_delay = 5000;

/* A size that is left open is not always the typical one: a batch is not always 1. */
static const double open_growth = 8, least_open = 32;
/* Less is not worth a tile, or a part of its own. */
static const double least_depth = 8, least_products = 512, least_part = 64;

enum {
    REGISTERS = 1 << 16,
    OTHER_REGISTERS = 64, /* of a thread, besides its totals */
    NARROWEST_PANEL = 8,
    WIDEST_PANEL = 64,
};

/* The depth and the stages are chosen later. */
static const BlockTile shapes[] = {
    {128, 256, .warp_rows = 64, 64}, {128, 128, .warp_rows = 64, 64},
    {128, 128, .warp_rows = 64, 32}, {128, 64, .warp_rows = 32, 32},
    {64, 128, .warp_rows = 32, 32},  {64, 64, .warp_rows = 32, 32},
    {128, 32, .warp_rows = 32, 32},  {32, 128, .warp_rows = 32, 32},
    {128, 16, .warp_rows = 32, 16},  {64, 32, .warp_rows = 32, 16},
    {32, 64, .warp_rows = 32, 16},   {32, 32, .warp_rows = 16, 16},
    {64, 16, .warp_rows = 16, 16},   {16, 64, .warp_rows = 16, 16},
    {16, 16, .warp_rows = 16, 16},
};

/* `batch` products [rows, depth] by [depth, columns], at the sizes expected. */
typedef struct Problem {
    const Target *target;
    Precision multiplier;
    double batch, rows, columns, depth;
    int most_warp_totals;
} Problem;

typedef struct Choice {
    BlockTile tile;
    double cycles;
} Choice;

static double expected(Dim size) {
    double typical = fmax(1, (double)dim_typical(size));
    return dim_is_constant(size) ? typical : fmax(typical * open_growth, least_open);
}

static bool fills_vectors(Dim size) { return dim_is(dim_mod(size, dim_of(NARROWEST_PANEL)), 0); }

static bool is_made_of_windows(const Value *x) {
    const Op *op = value_op(x);
    while (op && (op_class(op) == CLASS_VIEW || op_is(op, "pad")) && !op_is(op, "unfold"))
        op = value_op(op_operand(op, 0));
    return op_is(op, "unfold");
}

/* Narrow copies and windows take registers for their addresses. The largest warp tile takes half of
 * them all, which pays only for bf16. */
static int most_warp_totals(const Op *op, Precision multiplier) {
    Product2D sizes = contraction_sizes(op);
    const Value *right = op_operand(op, 1);
    if (op_is(op, "conv")) return fills_vectors(value_dim(right, 1)) ? 64 * 32 : 32 * 32;
    if (!fills_vectors(sizes.depth)) return fills_vectors(sizes.rows) ? 64 * 32 : 32 * 32;
    bool is_plain = fills_vectors(sizes.columns) && !is_made_of_windows(right);
    return is_plain && multiplier == PRECISION_BF16 ? 64 * 64 : 64 * 32;
}

static Problem problem_of(const Target *target, const Op *op) {
    Product2D sizes = contraction_sizes(op);
    Precision multiplier = multiplier_for(op, target);
    return (Problem){target,
                     multiplier,
                     expected(sizes.batch),
                     expected(sizes.rows),
                     expected(sizes.columns),
                     expected(sizes.depth),
                     most_warp_totals(op, multiplier)};
}

/* A step takes 64 bytes of each line. Tensor cores are through with that so soon that the copies
 * must start several steps ahead. */
static BlockTile with_stages(const Problem *p, BlockTile tile) {
    tile.depth = p->depth <= 16 ? 16 : 64 / staged_bytes(p->multiplier);
    tile.stages = p->multiplier == PRECISION_FP32 ? 3 : 4;
    if (p->target->gpu_version < 80) tile.stages = 2;
    tile.stages = (int)fmin(tile.stages, ceil(p->depth / tile.depth) + 1);
    return tile;
}

static double step_cycles(const Problem *p, BlockTile tile) {
    double line = tile.depth * staged_bytes(p->multiplier);
    double warps = block_tile_threads(tile) / (double)WARP_SIZE;
    double rate = products_per_cycle[p->multiplier] * (p->target->gpu_version >= 90 ? 2 : 1);
    double multiply = tile.rows * tile.columns * tile.depth / rate;
    double read = warps * (tile.warp_rows + tile.warp_columns) * line / shared_bytes_per_cycle;
    if (p->multiplier == PRECISION_FP32) read *= 2; /* several threads want each element */
    double fetch = (tile.rows + tile.columns) * line / l2_bytes_per_cycle;
    /* The limits overlap, but never perfectly. */
    return fmax(multiply, fmax(read, fetch)) + 0.25 * (read + fetch);
}

/* How many blocks fit on a multiprocessor together, and so hide each other's delays. */
static double resident_blocks(const Problem *p, BlockTile tile) {
    int registers = tile.rows * tile.columns + OTHER_REGISTERS * block_tile_threads(tile);
    double shared = (double)block_tile_shared_bytes(tile, p->multiplier);
    return floor(fmin((double)REGISTERS / registers, (double)p->target->gpu_pooled_bytes / shared));
}

static double tiling_cycles(const Problem *p, BlockTile tile) {
    double tasks = p->batch * ceil(p->rows / tile.rows) * ceil(p->columns / tile.columns);
    double turns = ceil(tasks / p->target->gpu_multiprocessors);
    double steps = ceil(p->depth / tile.depth);
    double store = (double)sizeof(float) * tile.rows * tile.columns / l2_bytes_per_cycle;
    return turns * (steps * step_cycles(p, tile) + store) +
           ceil(turns / resident_blocks(p, tile)) * (task_delay + steps * step_delay);
}

static Choice best_tile(const Problem *p) {
    Choice best = {.cycles = INFINITY};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        BlockTile tile = with_stages(p, shapes[i]);
        if (tile.warp_rows * tile.warp_columns > p->most_warp_totals) continue;
        if (block_tile_shared_bytes(tile, p->multiplier) > p->target->gpu_shared_bytes) continue;
        double cycles = tiling_cycles(p, tile);
        if (cycles < best.cycles) best = (Choice){tile, cycles};
    }
    return best;
}

BlockTile choose_block_tile(const Target *target, const Op *op) {
    if (!op_takes_block_tile(op)) return (BlockTile){0};
    Problem p = problem_of(target, op);
    if (p.depth < least_depth || p.rows * p.columns * p.depth < least_products)
        return (BlockTile){0};
    return best_tile(&p).tile;
}

/* Adding the parts up takes a kernel of its own. */
int64_t choose_depth_parts(const Target *target, const Op *op, int64_t most) {
    Problem p = problem_of(target, op);
    double least = best_tile(&p).cycles;
    int64_t best = 1;
    for (int64_t parts = 2; parts <= most && p.depth >= 2 * least_part; parts *= 2) {
        p.batch *= 2;
        p.depth /= 2;
        double bytes = p.batch * p.rows * p.columns * sizeof(float);
        double cycles = best_tile(&p).cycles + launch_delay +
                        bytes / l2_bytes_per_cycle / target->gpu_multiprocessors;
        if (cycles > 0.9 * least) continue;
        least = cycles;
        best = parts;
    }
    return best;
}

int64_t gpu_panel_width(const Op *op) {
    Product2D sizes = contraction_sizes(op);
    Dim columns = op_is_depthwise_conv(op) ? sizes.batch : sizes.columns;
    int64_t width = NARROWEST_PANEL;
    while (width < WIDEST_PANEL && !dim_proves_le(columns, dim_of(width))) width *= 2;
    return width;
}
