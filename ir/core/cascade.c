#include "ir/core/cascade.h"

#include "ir/core/winograd.h"

#include "ir/ops/primitives.h"

/* Images are [n, lines, pixels, channels]. The limits keep all that follows from overflowing. */
enum { IMAGE_RANK = 4, CHANNEL_AXIS = 3, FARTHEST_REACH = 1 << 10, LONGEST_BODY = 96 };

static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

bool kernel_is_cascade(const Op *op) {
    return op_is(op, "fused") && op_is(block_first(op_body(op)), "fused");
}

bool kernel_is_dense_conv(const Op *kernel) {
    const Op *anchor = kernel_anchor(kernel);
    return op_is(anchor, "conv") && !op_is_depthwise_conv(anchor);
}

static bool slides(const Op *op) { return op_is(op, "conv") || op_class(op) == CLASS_WINDOW; }

static bool runs_by_line(const Op *kernel) {
    if (!op_is(kernel, "fused") || !op_find_attr(kernel, "tile") || op_result_count(kernel) != 1 ||
        value_rank(op_result(kernel, 0)) != IMAGE_RANK || kernel_is_cascade(kernel))
        return false;
    int length = 0;
    FOR_EACH_OP (op, op_body(kernel))
        if (op_is(op, "check") || ++length > LONGEST_BODY) return false;
    const Op *anchor = kernel_anchor(kernel);
    if (!anchor) return true;
    if (winograd_patch(anchor)) return false;
    if (op_is(anchor, "concat"))
        return op_int(anchor, "axis") == CHANNEL_AXIS && !op_bool(anchor, "coalesce");
    return slides(anchor) && op_bool(anchor, "channels_last");
}

static bool is_near(LineReach r) {
    return r.stride <= FARTHEST_REACH && r.low >= -FARTHEST_REACH && r.high <= FARTHEST_REACH;
}

/* Makes `all`, whose stride is 0 while it is empty, cover `more` too. */
static bool widen(LineReach *all, LineReach more) {
    if (!all->stride) *all = more;
    *all = (LineReach){all->stride, min(all->low, more.low), max(all->high, more.high)};
    return all->stride == more.stride && is_near(*all);
}

static bool window_reach(const Op *op, LineReach *reach) {
    Window w = op_window(op);
    Dim pad = w.pad_low.at[0];
    if (!dim_is_constant(pad) || pad.constant > FARTHEST_REACH || w.size.at[0] > FARTHEST_REACH ||
        w.dilations.at[0] > FARTHEST_REACH)
        return false;
    int64_t span = (w.size.at[0] - 1) * w.dilations.at[0];
    return widen(reach, (LineReach){w.strides.at[0], -pad.constant, span - pad.constant});
}

static bool keeps_lines(const Op *op, const Value *operand) {
    bool within = op_class(op) == CLASS_ELEMENTWISE || op_is(op, "concat");
    if (op_is(op, "gather")) within = op_int(op, "axis") > 1 && op_operand(op, 1) != operand;
    if (op_is(op, "slice")) {
        Ints steps = op_ints(op, "steps");
        within = !steps.count || (steps.at[0] == 1 && steps.at[1] == 1);
        within = within && dim_is(op_dims(op, "starts").at[0], 0) &&
                 dim_is(op_dims(op, "starts").at[1], 0);
    }
    if (!within) return false;
    const Value *result = op_result(op, 0);
    return value_rank(result) == IMAGE_RANK && dims_equal(dims_slice(value_shape(result), 0, 2),
                                                          dims_slice(value_shape(operand), 0, 2));
}

/* Adds the lines of `value`, in a kernel's body, that a line of the kernel's result needs. The
 * walk gives up when it has no `steps` left. */
static bool find_reach(const Value *value, LineReach *reach, int *steps) {
    FOR_EACH_USE (use, value) {
        const Op *user = use_op(use);
        bool found = --*steps > 0;
        if (op_is(user, "return"))
            found = found && widen(reach, (LineReach){1, 0, 0});
        else if (slides(user))
            found = found && use_index(use) == 0 && window_reach(user, reach);
        else
            found =
                found && keeps_lines(user, value) && find_reach(op_result(user, 0), reach, steps);
        if (!found) return false;
    }
    return true;
}

const CascadeStage *cascade_stage_of(const Cascade *cascade, const Value *value) {
    for (int i = 0; i < cascade->count; i++)
        if (cascade->stages[i].kernel == value_op(value)) return &cascade->stages[i];
    return NULL;
}

static Dim line_bytes(const Op *kernel) {
    Type image = value_type(op_result(kernel, 0));
    return type_bytes((Type){image.dtype, dims_slice(image.shape, 2, IMAGE_RANK)});
}

int64_t stage_ring_bytes(const CascadeStage *stage) {
    int64_t bytes = stage->ring_lines * line_bytes(stage->kernel).constant;
    return (bytes + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
}

int64_t stage_overlap_flops(const CascadeStage *stage) {
    Dims shape = value_shape(op_result(stage->kernel, 0));
    int64_t lines = max(1, dim_typical(dim_mul(shape.at[0], shape.at[1])));
    int64_t shared = stage->reach.high - stage->reach.low + 1 - stage->reach.stride;
    return dim_typical(
        dim_times(dim_of(dim_typical(op_flops(stage->kernel)) / lines), max(shared, 0)));
}

/* For each line of the result, every stage in turn computes as many lines as its stride. The ring
 * reaches from the newest of those back to the oldest that a reader then needs. */
static const char *meet_readers(const Cascade *cascade, CascadeStage *stage) {
    int64_t oldest = INT64_MAX;
    FOR_EACH_USE (use, op_result(stage->kernel, 0)) {
        const Op *user = use_op(use);
        const CascadeStage *reader =
            op_result_count(user) == 1 ? cascade_stage_of(cascade, op_result(user, 0)) : NULL;
        if (!reader) return "its result is also read elsewhere";
        LineReach own = {0}, to = reader->reach;
        int steps = LONGEST_BODY * LONGEST_BODY;
        if (!find_reach(block_argument(op_body(user), use_index(use)), &own, &steps) ||
            !own.stride ||
            !widen(&stage->reach, (LineReach){to.stride * own.stride, to.low * own.stride + own.low,
                                              to.high * own.stride + own.high}))
            return "its result is not read line by line";
        oldest = min(oldest, (to.high - to.stride + 1) * own.stride + own.low);
    }
    if (oldest == INT64_MAX) return "its result is not read";
    stage->ring_lines = stage->reach.high - oldest + 1;
    return NULL;
}

const char *cascade_prepend(Cascade *cascade, const Op *kernel) {
    if (op_find_attr(kernel, "tied") || op_find_attr(kernel, "holds"))
        return "it has a memory plan";
    if (!runs_by_line(kernel)) return "it cannot run a line at a time";
    if (cascade->count == MOST_CASCADE_STAGES) return "there are too many stages";
    CascadeStage stage = {kernel, {cascade->count == 0}};
    if (cascade->count) {
        const char *obstacle = meet_readers(cascade, &stage);
        if (obstacle) return obstacle;
        Dim bytes = line_bytes(kernel);
        if (!dim_is_constant(bytes)) return "the length of its lines is open";
        if (bytes.constant < 1 || bytes.constant > MOST_RING_BYTES ||
            cascade->ring_bytes + stage_ring_bytes(&stage) > MOST_RING_BYTES)
            return "its lines do not fit in the scratch memory";
        cascade->ring_bytes += stage_ring_bytes(&stage);
    }
    cascade->stages[cascade->count++] = stage;
    return NULL;
}

const char *cascade_read(const Block *body, Cascade *cascade) {
    const Op *end = block_last(body);
    *cascade = (Cascade){0};
    if (op_operand_count(end) != 1 || value_op(op_operand(end, 0)) != op_previous(end))
        return "only the last one's result can be returned";
    for (const Op *op = op_previous(end); op; op = op_previous(op)) {
        const char *obstacle = cascade_prepend(cascade, op);
        if (obstacle) return obstacle;
        if (kernel_is_dense_conv(op) && !op_bool(op, "by_line")) return "a conv must be by_line";
    }
    return NULL;
}

int64_t kernel_overlap_flops(const Op *op) {
    Cascade cascade;
    if (!kernel_is_cascade(op) || cascade_read(op_body(op), &cascade)) return 0;
    Dim flops = dim_of(0);
    for (int i = 0; i < cascade.count; i++)
        flops = dim_plus(flops, stage_overlap_flops(&cascade.stages[i]));
    return max(flops.constant, 0);
}
