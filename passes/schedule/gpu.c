#include "passes/schedule/gpu.h"

enum {
    USUAL_THREADS = 256,
    FEWEST_THREADS = 64,
    BUSY_THREADS = 1024, /* on one multiprocessor, to hide the latency of memory */
    SHORT_ROW = 4,       /* vectors for each member of a team; they stay in registers */
    WINDOW_PIXELS = 4,
};

static int64_t expected(Dim size) {
    int64_t value = dim_typical(size);
    return value < 1 ? 1 : value;
}

static int64_t busy_threads(const Target *target) {
    return (int64_t)target->gpu_multiprocessors * BUSY_THREADS;
}

/* Small blocks spread a small kernel over more multiprocessors. */
static int64_t block_threads(const Target *target, int64_t all_threads, int64_t least) {
    int64_t threads = USUAL_THREADS;
    while (threads > FEWEST_THREADS && all_threads < threads * target->gpu_multiprocessors)
        threads /= 2;
    return threads < least ? least : threads;
}

/* Of the widest type that is stored, or loaded in bulk. */
static int64_t vector_lanes(const Op *kernel) {
    int64_t elements = expected(dims_product(value_shape(op_result(kernel, 0))));
    int widest = 2;
    for (int i = 0; i < op_operand_count(kernel) + op_result_count(kernel); i++) {
        int result = i - op_operand_count(kernel);
        const Value *value = result < 0 ? op_operand(kernel, i) : op_result(kernel, result);
        int size = dtype_size(value_dtype(value));
        if (size > widest && expected(dims_product(value_shape(value))) >= elements) widest = size;
    }
    return GPU_VECTOR_BYTES / widest;
}

/* The lanes that the stage will use, as it takes only whole vectors. */
static int64_t whole_lanes(Dim size, int64_t lanes) {
    while (!dim_is(dim_mod(size, dim_of(lanes)), 0)) lanes /= 2;
    return lanes;
}

static Schedule schedule_along(const Target *target, RowLayout layout, int64_t lanes) {
    int64_t rows = expected(layout.rows), vectors = expected(layout.length) / lanes, team = 1;
    if (!dim_is_constant(layout.length) && vectors < WARP_SIZE) vectors = WARP_SIZE;
    while (team < WARP_SIZE && team < vectors) team *= 2;
    /* A warp needs no barriers, so it keeps a somewhat longer row to itself. */
    bool needs_more = vectors > team * 2 * SHORT_ROW;
    while (team < MOST_BLOCK_THREADS && vectors > team * SHORT_ROW &&
           (rows * team < busy_threads(target) || (needs_more && team < USUAL_THREADS)))
        team *= 2;
    int64_t threads = team > WARP_SIZE ? team : block_threads(target, rows * team, team);
    return (Schedule){1, lanes, .threads = threads, .team = team};
}

static Schedule schedule_across(const Target *target, RowLayout layout, int64_t lanes) {
    int64_t groups = expected(layout.rows) / lanes, length = expected(layout.length);
    if (!dim_is_constant(layout.length) && length < WARP_SIZE) length = WARP_SIZE;
    int64_t teams = 1, team = 1;
    while (teams < groups && teams * lanes < ROWS_SIDE_BY_SIDE) teams *= 2;
    while (teams * team < MOST_BLOCK_THREADS && length > team * SHORT_ROW &&
           groups * team < busy_threads(target))
        team *= 2;
    return (Schedule){1, lanes, .threads = block_threads(target, groups * team, teams * team),
                      .team = team};
}

/* Neighbouring pixels share their loads, but a thread takes several only if enough are left. */
static int64_t window_pixels(const Target *target, const Op *anchor, int64_t vectors) {
    Window window = op_window(anchor);
    int last = window.size.count - 1;
    Dim line = value_dim(op_result(anchor, 0), window_first_axis(&window) + last);
    if (!window.channels_last || window.strides.at[last] >= window.size.at[last]) return 1;
    int64_t pixels = WINDOW_PIXELS;
    while (pixels > 1 && (vectors / pixels < busy_threads(target) || expected(line) < 4 * pixels))
        pixels /= 2;
    return pixels;
}

static bool is_worth_turning(Transposition turn) {
    return turn.value && expected(dims_product(turn.rows)) >= WARP_SIZE / 2 &&
           expected(dims_product(turn.columns)) >= WARP_SIZE / 2;
}

Schedule choose_gpu_schedule(const Target *target, const Op *kernel) {
    const Op *anchor = kernel_anchor(kernel);
    if (is_worth_turning(kernel_transposition(kernel)))
        return (Schedule){WARP_SIZE, WARP_SIZE, .threads = USUAL_THREADS};
    int64_t lanes = vector_lanes(kernel), pixels = 1;
    if (anchor && op_class(anchor) == CLASS_REDUCE) {
        RowLayout layout = row_layout(anchor);
        lanes = whole_lanes(layout.contiguous, lanes);
        return (layout.along ? schedule_along : schedule_across)(target, layout, lanes);
    }
    int64_t elements = expected(dims_product(value_shape(op_result(kernel, 0))));
    if (anchor && (op_class(anchor) == CLASS_WINDOW || op_is_depthwise_conv(anchor)))
        pixels = window_pixels(target, anchor, elements / lanes);
    else if (anchor && op_class(anchor) == CLASS_CONTRACTION)
        lanes = 1;
    return (Schedule){pixels, lanes,
                      .threads = block_threads(target, elements / lanes / pixels, 1)};
}
