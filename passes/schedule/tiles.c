#include "passes/schedule/tiles.h"

#include <math.h>

#include "passes/schedule/direct_convs.h"
#include "passes/schedule/winograd.h"

/* What the cost model assumes of a core. These hold, near enough, for every current one. */
static const double fmas_per_cycle = 2, loads_per_cycle = 2, fma_latency = 4,
                    l2_bytes_per_cycle = 24;

enum {
    CACHE_LINE = 64,
    LONGEST_STRETCH = 128, /* rounding errors grow with the length of a running sum */
    WIDEST_PANEL = 4 * CACHE_LINE,
    MOST_TILE_ROWS = 14,
    MOST_COLLIDING_ROWS = 9,
    HALF_PAGE = 2048,
    MOST_TILE_VECTORS = 8,
    BLOCK_ROWS = 128, /* enough that a copy of their panel costs little */
    ENOUGH_TASKS = 16,
    OPEN_ROWS = 64, /* a batch that is left open is not always 1 */
    LONG_LINE = 32, /* from here on, the ragged tile at the end of each line costs little */
    WIDEST_UNROLLED_WINDOW = 16,
    REDUCTION_VECTORS = 4, /* independent sums, to hide the latency of an add */
};

static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

static int64_t expected(Dim size) { return max(1, min(dim_typical(size), INT32_MAX)); }

/* One product [rows, depth] by [depth, columns], at the sizes expected. */
typedef struct Problem {
    const Target *target;
    int64_t rows, columns, depth;
    int64_t lanes, element_bytes;
    int64_t most_rows;
    bool open_rows;
    bool in_stretches;
} Problem;

/* The cycles for one step along the depth. */
static double step_cycles(const Problem *p, int64_t rows, int64_t vectors) {
    if (rows == 0 || vectors == 0) return 0;
    double fmas = (double)(rows * vectors) / fmas_per_cycle;
    double loads = (double)(rows + vectors) / loads_per_cycle;
    int64_t step_bytes = vectors * p->target->vector_bytes, panel_bytes = step_bytes * p->depth;
    double refill =
        panel_bytes > p->target->l1_bytes / 2 ? (double)step_bytes / l2_bytes_per_cycle : 0;
    if (panel_bytes > p->target->l2_bytes / 2) refill *= 2;
    /* The limits overlap, but never perfectly. */
    return fmax(fmax(fmas, fma_latency), fmax(loads, refill)) + 0.15 * (loads + refill + 1);
}

static double panel_cycles(const Problem *p, int64_t rows, int64_t vectors) {
    int64_t whole = p->rows / rows;
    double cycles = step_cycles(p, rows, vectors);
    if (p->open_rows) return cycles * ((double)p->rows / (double)rows + 0.5);
    return cycles * (double)whole + step_cycles(p, p->rows % rows, vectors);
}

static double tiling_cycles(const Problem *p, int64_t rows, int64_t vectors) {
    int64_t all = ceil_div(p->columns, p->lanes), whole = all / vectors;
    return panel_cycles(p, rows, vectors) * (double)whole + panel_cycles(p, rows, all % vectors);
}

/* A panel must not share cache lines with the next, and a wide one leaves too short a stretch. */
static bool suits_stretches(const Problem *p, int64_t vectors) {
    int64_t bytes = vectors * p->target->vector_bytes;
    return vectors * p->lanes >= p->columns || (bytes % CACHE_LINE == 0 && bytes <= WIDEST_PANEL);
}

static Schedule best_tile(const Problem *p) {
    Schedule best = {1, p->lanes};
    double least = INFINITY;
    int64_t spare = p->target->has_fma ? 1 : 2; /* for the broadcast, and for a product */
    for (int64_t vectors = 1; vectors <= min(MOST_TILE_VECTORS, ceil_div(p->columns, p->lanes));
         vectors++) {
        if (p->in_stretches && !suits_stretches(p, vectors)) continue;
        int64_t fit = (p->target->vector_registers - spare - vectors) / vectors;
        for (int64_t rows = min(fit, min(p->most_rows, p->rows)); rows >= 1; rows--) {
            double cycles = tiling_cycles(p, rows, vectors);
            if (cycles >= least) continue;
            least = cycles;
            best = (Schedule){rows, vectors * p->lanes};
        }
    }
    return best;
}

static Dim line_length(const Op *op) {
    Window window = op_window(op);
    return value_dim(op_result(op, 0), window_first_axis(&window) + window.size.count - 1);
}

/* A task takes a block of rows through one panel, and the next task the same block through the
 * next. Weights that stay in L2 cost nothing to go through again, so the block can suit L1;
 * otherwise it is as large as L2 allows. */
static int64_t block_tiles(const Problem *p, Schedule tile, int64_t row_bytes, bool streamed) {
    int64_t room = streamed ? p->target->l2_bytes / 3 : p->target->l1_bytes / 3;
    int64_t most = max(room / (row_bytes * tile.rows), streamed ? 8 : 2);
    int64_t tiles = ceil_div(p->rows, tile.rows);
    return p->open_rows ? most : ceil_div(tiles, ceil_div(tiles, most));
}

/* A copy is not worth making for a single tile, unless it also puts the elements in order. */
static bool copies_panels(const Op *op, const Problem *p) {
    const Value *right = op_operand(op, 1);
    if (!op_is(op, "matmul") || is_packed(right) || value_is_invariant(right)) return false;
    while (value_op_if(right, "reshape")) right = op_operand(value_op(right), 0);
    return value_op(right) || p->rows > MOST_TILE_ROWS;
}

static int64_t even_part(int64_t size, int64_t most) {
    return ceil_div(size, ceil_div(size, most));
}

/* Whether its last axis is not that of the value in memory. */
static bool is_transposed(const Value *value) {
    while (value_op_if(value, "reshape")) value = op_operand(value_op(value), 0);
    const Op *transpose = value_op_if(value, "transpose");
    int last = value_rank(value) - 1;
    return transpose && op_ints(transpose, "perm").at[last] != last;
}

/* A copy of a transposed left operand pays if many panels read it, or if its steps lie so far apart
 * that they crowd into a few sets of the cache. Rows from several matrices would be gathered. */
static bool copies_left(const Op *op, const Problem *p, int64_t panels) {
    enum { MANY_PANELS = 8, CROWDING_STRIDE = 2048 };
    const Value *left = op_operand(op, 0);
    if (!is_transposed(left) ||
        !dim_equal(value_dim(left, value_rank(left) - 2), contraction_sizes(op).rows))
        return false;
    return panels >= MANY_PANELS || (panels > 1 && p->rows * p->element_bytes >= CROWDING_STRIDE);
}

/* A stretch of a panel streams from L2 as fast as a tile multiplies. Each block of rows pays for
 * fetching it, and each run of panels for fetching the rows, so the two are as large as their
 * totals may be in L2. */
static Schedule schedule_in_stretches(Problem p, const Op *op) {
    int64_t depth = p.depth;
    p.depth = 1; /* what a tile reads is near at hand */
    p.in_stretches = true;
    Schedule s = best_tile(&p);
    int64_t step_bytes = s.columns * p.element_bytes;
    int64_t most = min(p.target->l2_bytes / 16, COPY_BYTES) / step_bytes / p.lanes * p.lanes;
    most = min(most, LONGEST_STRETCH);
    bool is_known = dim_is_constant(contraction_sizes(op).depth);
    s.depth = is_known ? ceil_div(even_part(depth, most), p.lanes) * p.lanes : most;

    int64_t panels = ceil_div(p.columns, s.columns), rows = 2 * BLOCK_ROWS;
    bool has_room = 4 * rows * s.depth * p.element_bytes <= p.target->l2_bytes;
    if (!has_room || p.rows / rows * panels < ENOUGH_TASKS) rows = BLOCK_ROWS;
    int64_t tiles = ceil_div(rows, s.rows);
    s.copy_left = copies_left(op, &p, panels);
    int64_t left_room = min(p.target->l2_bytes / 4, COPY_BYTES) / p.element_bytes;
    if (s.copy_left) tiles = min(tiles, max(1, left_room / (s.depth + 1) / s.rows));
    s.block = p.open_rows ? tiles : even_part(ceil_div(p.rows, s.rows), tiles);
    int64_t room = min(p.target->l2_bytes / 3, SUMS_BYTES);
    s.run = even_part(panels, max(1, room / (s.block * s.rows * step_bytes)));
    s.prefetch = true;
    return s;
}

/* Whether packed weights would come from memory again for each of several blocks of rows. */
static bool is_too_deep(const Op *op, const Problem *p) {
    int64_t bytes = min(p->rows, BLOCK_ROWS) * p->depth * p->element_bytes;
    return op_is(op, "matmul") && p->rows > MOST_TILE_ROWS && bytes > p->target->l2_bytes / 2;
}

/* Rows whose distance is a multiple of half a page fall in one or two sets of L1. */
static bool rows_collide(const Op *op, const Problem *p) {
    return op_is_pointwise_conv(op) && p->depth * p->element_bytes % HALF_PAGE == 0;
}

static bool has_rows_beyond_l2(const Op *op, const Problem *p) {
    return op_is_pointwise_conv(op) && op_bool(op, "channels_last") && op_int(op, "groups") == 1 &&
           p->rows * max(p->depth, p->columns) > p->target->l2_bytes / p->element_bytes;
}

static Schedule schedule_contraction(const Target *target, const Op *op, int64_t lanes) {
    Product2D sizes = contraction_sizes(op);
    Problem p = {target,
                 0,
                 expected(sizes.columns),
                 expected(sizes.depth),
                 lanes,
                 target->vector_bytes / lanes,
                 MOST_TILE_ROWS};
    bool streamed = p.columns * p.depth > target->l2_bytes / 2 / p.element_bytes;
    bool slides = op_is(op, "conv") && !op_is_pointwise_conv(op);
    bool by_line = slides && !streamed && expected(line_length(op)) >= LONG_LINE;
    Dim rows = by_line ? line_length(op) : sizes.rows;
    p.open_rows = !dim_is_constant(rows);
    p.rows = p.open_rows ? max(expected(rows), OPEN_ROWS) : expected(rows);
    if (slides && (!by_line || op_has_padding(op)))
        p.most_rows = min(p.most_rows, target->pointer_registers);
    if (rows_collide(op, &p)) p.most_rows = MOST_COLLIDING_ROWS;
    if (copies_panels(op, &p) || (streamed && is_too_deep(op, &p)))
        return schedule_in_stretches(p, op);

    Schedule schedule = best_tile(&p);
    int64_t row_elements = op_is(op, "conv") ? expected(value_dim(op_operand(op, 1), 1)) : p.depth;
    schedule.block = block_tiles(&p, schedule, row_elements * p.element_bytes, streamed);
    schedule.by_line = by_line;
    schedule.prefetch_rows = !streamed && has_rows_beyond_l2(op, &p);
    schedule.prefetch = streamed && p.rows / schedule.rows >= schedule.columns / lanes;
    return schedule;
}

/* Neighbouring outputs of a line share their loads, so the tile is as long as registers allow. */
static Schedule schedule_window(const Target *target, const Op *op, int64_t lanes) {
    Window window = op_window(op);
    int64_t width = window.size.at[window.size.count - 1];
    if (width > WIDEST_UNROLLED_WINDOW) return (Schedule){1, lanes};
    int64_t longest =
        target->vector_registers > 16 ? MOST_TILE_ROWS : 8; /* the epilogue needs some */
    int64_t most = max(2, min(target->vector_registers - width - 3, longest));
    Dim line = line_length(op);
    if (!dim_is_constant(line)) return (Schedule){most, lanes};
    return (Schedule){ceil_div(expected(line), ceil_div(expected(line), most)), lanes};
}

Schedule choose_schedule(const Target *target, const Op *anchor, DType dtype) {
    int64_t lanes = target->vector_bytes / max(dtype_size(dtype), 4);
    if (!anchor) return (Schedule){1, lanes};
    if (op_is_direct(anchor)) return schedule_direct(target, anchor, lanes);
    if (winograd_patch(anchor)) return schedule_winograd(target, anchor);
    if (op_class(anchor) == CLASS_WINDOW || op_is_depthwise_conv(anchor))
        return schedule_window(target, anchor, lanes);
    if (op_class(anchor) == CLASS_CONTRACTION) return schedule_contraction(target, anchor, lanes);
    return (Schedule){1, op_class(anchor) == CLASS_REDUCE ? REDUCTION_VECTORS * lanes : lanes};
}
