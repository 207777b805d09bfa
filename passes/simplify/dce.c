/* Dead code elimination. */
#include "passes/simplify/prepare.h"

static void remove_dead_code(PassContext *context, Program *program) {
    for (int i = 0; i < program_function_count(program); i++)
        erase_unused_ops(context, program_function(program, i), "erase");
    trim_prepare(context);
    pass_count(context, "params removed", program_remove_unused_params(program));
}

const Pass pass_dce = {
    .name = "dce",
    .help = "Removes the ops and params that no output needs",
    .run_on_program = remove_dead_code,
};
