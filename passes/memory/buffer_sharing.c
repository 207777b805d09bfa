/* Plans the workspace: values that are never alive together may share memory.
 *
 * The largest is placed first, each in the lowest gap that the values alive with it leave. */
#include <stdlib.h>

#include "passes/memory/occupancy.h"

/* A value that is alive with this many goes above them all, which keeps the work linear. */
enum { CROWD = 256 };

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int largest_first(const void *left, const void *right) {
    const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
    return a->size != b->size ? compare(b->size, a->size) : compare(a->first, b->first);
}

static int lowest_first(const void *left, const void *right) {
    return compare((*(Buffer *const *)left)->offset, (*(Buffer *const *)right)->offset);
}

static void sort(Buffer **buffers, int count, int (*order)(const void *, const void *)) {
    if (count) qsort((void *)buffers, (size_t)count, sizeof(Buffer *), order);
}

static int64_t lowest_gap(const Occupancy *placed, const Buffer *buffer) {
    Buffer *others[CROWD];
    int count = occupancy_list(placed, buffer, others, CROWD);
    if (count == CROWD) return occupancy_top(placed, buffer);
    sort(others, count, lowest_first);
    int64_t offset = 0;
    for (int i = 0; i < count; i++) {
        const Buffer *other = others[i];
        if (other->offset >= offset + buffer->size) break;
        if (other->offset + other->size > offset) offset = other->offset + other->size;
    }
    return offset;
}

static void record_offset(const Value *value, int64_t offset) {
    Op *op = value_op(value);
    Ints offsets = op_ints(op, "offsets");
    offsets.at[value_index(value)] = offset;
    op_annotate(op, attr_ints("offsets", offsets));
}

static void plan_workspace(PassContext *context, Function *function) {
    bool share = pass_option(context, "share");
    if (!share && function_is_planned(function)) return;
    FOR_EACH_NESTED_OP (op, function) {
        if (op_is_planned(op))
            op_annotate(op, attr_ints("offsets", ints_repeat(op_result_count(op), IN_OUTPUT)));
        else if (op_class(op) != CLASS_STRUCTURE && op_class(op) != CLASS_SOURCE)
            pass_missed(context, op, "not planned: it is in no kernel; run fusion_group first");
    }

    Buffers buffers = function_buffers(pass_scratch(context), function);
    Occupancy *placed = occupancy_create(pass_scratch(context), buffers);
    sort(buffers.items, buffers.count, largest_first);
    int64_t end = 0;
    for (int i = 0; i < buffers.count; i++) {
        Buffer *buffer = buffers.items[i];
        bool shares = share && pass_may_rewrite(context, value_op(buffer->value), "share");
        buffer->offset = shares ? lowest_gap(placed, buffer) : end;
        occupancy_add(placed, buffer);
        if (buffer->offset + buffer->size > end) end = buffer->offset + buffer->size;
        record_offset(buffer->value, buffer->offset);
        for (int j = 0; j < buffer->heirs.count; j++)
            record_offset(buffer->heirs.items[j], buffer->offset);
    }
    pass_count(context, "workspace bytes", end);
    pass_count(context, "live bytes at the peak", buffers_peak(pass_scratch(context), buffers));
}

const Pass pass_buffer_sharing = {
    .name = "buffer_sharing",
    .help = "Places every intermediate value in one workspace",
    .options =
        (const PassOption[]){{"share", OPTION_BOOL, "true",
                              "false keeps a plan that exists, or gives each value its own place"},
                             {0}},
    .run_on_function = plan_workspace,
};
