/* Plans the workspace: values that are never alive together may share memory. */
#include <inttypes.h>

#include "passes/memory/holding.h"
#include "passes/memory/placement.h"

static void plan_workspace(PassContext *context, Function *function) {
    bool share = pass_option(context, "share");
    if (!share && function_is_planned(function)) return;
    FOR_EACH_NESTED_OP (op, function)
        if (!op_is_planned(op) && op_class(op) != CLASS_STRUCTURE && op_class(op) != CLASS_SOURCE)
            pass_missed(context, op, "not planned: it is in no kernel; run fusion_group first");

    if (share) hold_parts(context, function);
    Buffers buffers = function_buffers(pass_scratch(context), function);
    sort_largest_first(buffers);
    Buffers sharing = {buffers.items};
    while (share && sharing.count < buffers.count &&
           pass_may_rewrite(context, value_op(buffers.items[sharing.count]->value), "share"))
        sharing.count++;
    int64_t end = place_buffers(sharing);
    for (int i = sharing.count; i < buffers.count; i++) {
        buffers.items[i]->offset = end;
        end += buffers.items[i]->size;
    }
    record_offsets(function, buffers);
    pass_count(context, "workspace bytes", end);
    int64_t peak = buffers_peak(pass_scratch(context), buffers);
    pass_count(context, "live bytes at the peak", peak);
    pass_remark(context, NULL, "'%s' takes %" PRId64 " bytes, for a peak of %" PRId64,
                function_name(function), end, peak);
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
