/* Marks the entry points whose launches are worked out once for each input shape. */
#include "passes/pass.h"

static void explain(PassContext *context, const Function *function) {
    FOR_EACH_NESTED_OP (op, function)
        if (op_is_launched(op) && op_needs_found_size(op))
            pass_missed(context, op, "not cached: a size of it depends on the data");
}

static void cache_launches(PassContext *context, Function *function) {
    if (!function_is_entry_point(function) || function_is_cached(function) ||
        !pass_may_rewrite(context, NULL, "cache"))
        return;
    function_set_cached(function);
    if (pass_wants_remarks(context)) explain(context, function);
}

const Pass pass_runtime_context_cache = {
    .name = "runtime_context_cache",
    .help = "Computes the arguments of launches when input shapes change, not in every run",
    .run_on_function = cache_launches,
};
