/* Lets kernels write over the operands that die with them, and over the state that they update. */
#include "passes/memory/order.h"
#include "passes/memory/ties.h"

static void share_in_place(PassContext *context, Function *function) {
    if (!expect_kernels(context, function)) return;
    order_for_memory(context, function);
    tie_values(context, function, false);
}

const Pass pass_buffer_shared_inplace = {
    .name = "buffer_shared_inplace",
    .help = "Orders kernels for a low peak, and lets them overwrite what they read last",
    .options = (const PassOption[]){SKIP_VARS_OPTION, {0}},
    .run_on_function = share_in_place,
};
