/* Marks the 3x3 convs that take fewer cycles by Winograd's method, and cuts them into tasks.
 * Small tasks transform the same inputs and filter over and over; large ones fall out of L2. */
#include "passes/schedule/winograd.h"

#include <math.h>

/* Cycles for one vector at one point, and for starting and leaving a tile's loop. */
static const double input_cycles = 5, output_cycles = 5, sum_cycles = 2, tile_cycles = 15;
/* What transforming the filter adds to a tile, for each point. */
static const double filter_fmas = 2;
/* The direct conv reaches this share of the peak, and is kept unless it is clearly slower. */
static const double direct_efficiency = 0.75, least_gain = 1.15;

enum {
    MOST_ROWS = 14,
    MOST_VECTORS = 4,
    SHORTEST_DEPTH = 16,
    MOST_THREADS_CONSIDERED = 4,
    FILTER_REGISTERS = 6, /* for transforming it in a tile */
};

static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

typedef struct Search {
    const Target *target;
    int64_t lanes, patches, channels, columns;
    WinogradTask best;
    double least_cycles;
} Search;

/* For one input channel at one point. Two FMAs or loads can start in a cycle; an FMA takes four,
 * and a tile with just enough totals for that never catches up after a delay. */
static double step_cycles(WinogradTask t, int64_t vectors) {
    double fmas = (double)(t.rows * vectors), loads = (double)(t.rows + vectors);
    if (!t.by_line) return fmax(fmax(fmas, loads) / 2, 5) + 0.1 * (loads + 4);
    return (fmas + filter_fmas) / 2 + 0.1 * loads;
}

/* For each point. Storing the transformed filter waits for L2, and a large one comes from beyond.
 */
static double filter_cycles_per_byte(const Search *s, WinogradTask t) {
    int64_t bytes =
        s->channels * s->columns * WINOGRAD_TAPS * WINOGRAD_TAPS * (int64_t)sizeof(float);
    return (t.by_line ? 0.01 : 0.09) + (bytes > s->target->l2_bytes / 4 ? 0.02 : 0);
}

static double task_cycles(const Search *s, WinogradTask t) {
    int64_t side = t.patch + WINOGRAD_TAPS - 1, vectors = t.columns / s->lanes;
    double patches = (double)(t.rows * t.block), columns = (double)(t.panels * vectors);
    double leaving =
        (double)(t.rows * vectors) * sum_cycles + tile_cycles / (double)(t.by_line ? side : 1);
    double tile = step_cycles(t, vectors) * (double)s->channels +
                  leaving * (double)ceil_div(s->channels, t.depth);
    double filter = filter_cycles_per_byte(s, t) * s->target->vector_bytes;
    return (double)(side * side) *
           (tile * (double)(t.block * t.panels) +
            input_cycles * patches * (double)ceil_div(s->channels, s->lanes) +
            filter * columns * (double)s->channels + output_cycles * patches * columns);
}

/* The number of threads is not known yet, so a few are tried, of which some may be left idle. */
static double conv_cycles(const Search *s, WinogradTask t) {
    int64_t tasks =
        ceil_div(s->patches, t.rows * t.block) * ceil_div(s->columns, t.columns * t.panels);
    double turns = 0, weights = 0;
    for (int64_t threads = 1; threads <= MOST_THREADS_CONSIDERED; threads *= 2) {
        double weight = threads == MOST_THREADS_CONSIDERED ? 0.25 : 1;
        turns += weight * (double)(ceil_div(tasks, threads) * threads);
        weights += weight;
    }
    return task_cycles(s, t) * turns / weights;
}

static bool fits(const Search *s, WinogradTask t) {
    int64_t bytes = winograd_scratch(t).size * (int64_t)sizeof(float);
    return winograd_task_fits(t) && bytes <= s->target->l2_bytes / 2;
}

static void try_blocks(Search *s, WinogradTask t) {
    for (t.panels = 1; t.panels <= ceil_div(s->columns, t.columns); t.panels++) {
        for (t.block = 1; t.block <= ceil_div(s->patches, t.rows) && fits(s, t); t.block++) {
            double cycles = conv_cycles(s, t);
            if (cycles >= s->least_cycles) continue;
            s->least_cycles = cycles;
            s->best = t;
        }
        if (t.block == 1) return;
    }
}

/* What the tiles read of the filter stays in L1: its taps, or a row of its points. */
static int64_t depth_for(const Search *s, WinogradTask t) {
    int64_t count = t.by_line ? WINOGRAD_TAPS * WINOGRAD_TAPS : t.patch + WINOGRAD_TAPS - 1;
    int64_t step_bytes = count * t.columns * (int64_t)sizeof(float);
    int64_t most = s->target->l1_bytes * 3 / 4 / step_bytes / SHORTEST_DEPTH * SHORTEST_DEPTH;
    if (most < SHORTEST_DEPTH) most = SHORTEST_DEPTH;
    return ceil_div(ceil_div(s->channels, ceil_div(s->channels, most)), s->lanes) * s->lanes;
}

static void try_tiles(Search *s, WinogradTask t, int64_t most_rows) {
    t.depth = depth_for(s, t);
    for (t.rows = 1; t.rows <= min(most_rows, MOST_ROWS); t.rows++) try_blocks(s, t);
}

static Search search(const Target *target, const Op *conv, int patch) {
    const Value *filter = op_operand(conv, 1);
    int64_t patches = dim_typical(dims_product(winograd_patches(conv, patch)));
    Search s = {target,
                target->vector_bytes / (int64_t)sizeof(float),
                patches < 1 ? 1 : min(patches, INT32_MAX),
                value_dim(filter, 1).constant,
                value_dim(filter, 0).constant,
                .least_cycles = INFINITY};
    int64_t registers = target->vector_registers - (target->has_fma ? 1 : 2);
    for (int64_t vectors = 1; vectors <= MOST_VECTORS; vectors++)
        try_tiles(&s, (WinogradTask){patch, .columns = vectors * s.lanes}, registers / vectors - 1);
    try_tiles(&s, (WinogradTask){patch, .columns = s.lanes, .by_line = true},
              (registers - FILTER_REGISTERS) / (patch + WINOGRAD_TAPS - 1));
    return s;
}

Schedule schedule_winograd(const Target *target, const Op *conv) {
    WinogradTask t = search(target, conv, winograd_patch(conv)).best;
    return (Schedule){t.rows,           t.columns,          .block = t.block,
                      .depth = t.depth, .panels = t.panels, .by_line = t.by_line,
                      .prefetch = true};
}

static double direct_cycles(const Target *target, const Op *conv) {
    Product2D sizes = contraction_sizes(conv);
    int64_t vectors = ceil_div(sizes.columns.constant, target->vector_bytes / (int)sizeof(float));
    return (double)dim_typical(sizes.rows) * (double)sizes.depth.constant * (double)vectors / 2 /
           direct_efficiency;
}

static void consider(PassContext *context, Op *conv) {
    const Target *target = pass_target(context);
    double direct = direct_cycles(target, conv), least = direct / least_gain;
    int best = 0;
    for (int patch = 2; patch <= min(pass_option(context, "largest"), WINOGRAD_PATCH); patch += 2) {
        double cycles = search(target, conv, patch).least_cycles;
        if (cycles >= least) continue;
        least = cycles;
        best = patch;
    }
    if (!best) {
        pass_missed(context, conv, "computed directly: the transforms would cost what they save");
    } else if (pass_may_rewrite(context, conv, "mark")) {
        pass_remark(context, conv, "computed in patches of %dx%d, in about %.0f%% of the cycles",
                    best, best, 100 * least / direct);
        op_annotate(conv, attr_int("winograd", best));
    }
}

static void mark_convs(PassContext *context, Function *function) {
    if (pass_target(context)->gpu_arch) return;
    FOR_EACH_NESTED_OP (op, function)
        if (op_is(op, "conv") && !winograd_obstacle(op) && !winograd_patch(op) &&
            op_bool(op, "channels_last") && !is_packed(op_operand(op, 1)) &&
            !value_is_invariant(op_result(op, 0)))
            consider(context, op);
}

const Pass pass_winograd = {
    .name = "winograd",
    .help = "Has a 3x3 conv computed by Winograd's method, where that takes fewer cycles",
    .options = (const PassOption[]){{"largest", OPTION_INT, "4",
                                     "the side of a patch; 2 rounds less than 4 and saves less"},
                                    {0}},
    .run_on_function = mark_convs,
};
