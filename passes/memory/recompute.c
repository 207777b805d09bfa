/* Trading time for memory. What is repeated is a whole
 * kernel, which `cse` leaves alone, and which gives the same bits, random ones too. */
#include <inttypes.h>
#include <limits.h>

#include "passes/memory/eviction.h"
#include "passes/memory/order.h"
#include "passes/memory/placement.h"
#include "passes/memory/ties.h"

enum { MOST_ROUNDS = 12, MOST_REPEATS_PER_OP = 4 };

/* Plans as `buffer_shared_inplace` and `buffer_sharing` do, and returns the workspace's size. */
static int64_t plan(PassContext *context, Function *function) {
    order_for_memory(context, function);
    tie_values(context, function, true);
    Buffers buffers = function_buffers(pass_scratch(context), function);
    int64_t size = place_buffers(buffers);
    record_offsets(function, buffers);
    return size;
}

static bool has_open_sizes(const Function *function) {
    FOR_EACH_NESTED_OP (op, function)
        for (int i = 0; i < op_result_count(op); i++)
            if (value_is_in_workspace(op_result(op, i)) &&
                !dims_are_constant(value_shape(op_result(op, i))))
                return true;
    return false;
}

static int64_t flops_of(const Function *function) {
    int64_t flops = 0;
    FOR_EACH_OP (op, function_body(function)) flops += dim_typical(op_flops(op));
    return flops;
}

/* A plan has gaps, so each round that misses the budget aims lower. Returns the last size. */
static int64_t shrink(PassContext *context, Function *function, int64_t budget) {
    int repeats_left = 0;
    FOR_EACH_OP (op, function_body(function)) repeats_left += MOST_REPEATS_PER_OP;
    int64_t size = plan(context, function), limit = budget;
    for (int round = 0; size > budget && round < MOST_ROUNDS && repeats_left > 0; round++) {
        repeats_left -= evict_values(context, function, (Eviction){limit, repeats_left});
        size = plan(context, function);
        limit -= size - budget + budget / 100;
    }
    return size;
}

static void fit_budget(PassContext *context, Function *function) {
    Diag *diag = builder_diag(pass_builder(context));
    const char *name = function_name(function);
    int64_t budget = pass_option(context, "budget");
    if (budget < 0) diag_error(diag, "expected a budget in bytes, found %" PRId64, budget);
    if (budget <= 0 || !function_is_entry_point(function)) return;
    if (!expect_kernels(context, function)) {
        diag_error(diag, "'%s' is not yet made of kernels; put this pass after `default`", name);
        return;
    }
    if (has_open_sizes(function)) {
        diag_error(diag, "the workspace of '%s' depends on open sizes; fix them with --shape",
                   name);
        return;
    }
    int64_t flops = flops_of(function), size = shrink(context, function, budget);
    if (size > budget)
        diag_error(diag,
                   "cannot fit the workspace of '%s' into %" PRId64 " bytes; try a larger budget",
                   name, budget);
    pass_count(context, "workspace bytes", size);
    pass_count(context, "added flops", flops_of(function) - flops);
}

const Pass pass_recompute = {
    .name = "recompute",
    .help = "Drops values and computes them again later, until the workspace fits a budget",
    .options = (const PassOption[]){{"budget", OPTION_INT, "0", "in bytes; 0 does nothing"},
                                    SKIP_VARS_OPTION,
                                    {0}},
    .run_on_function = fit_budget,
};

static void repeat_cheap_kernels(PassContext *context, Function *function) {
    if (!function_is_entry_point(function) || !expect_kernels(context, function)) return;
    Arena *arena = pass_scratch(context);
    int64_t above = pass_option(context, "above");
    if (buffers_peak(arena, function_buffers(arena, function)) > above)
        evict_values(context, function, (Eviction){above, INT_MAX, .only_cheap = true});
}

const Pass pass_recompute_cheap = {
    .name = "recompute_cheap",
    .help = "Computes a value again, rather than keep it for long, if that is one pass over memory",
    .options = (const PassOption[]){{"above", OPTION_INT, "268435456",
                                     "the live bytes from which on it is worth the time"},
                                    {0}},
    .run_on_function = repeat_cheap_kernels,
};
