/* A plugin whose passes misbehave. */
#include <pgc.h>

static void give_up(PassContext *context, Function *function) {
    (void)function;
    ir_error(pass_builder(context), "this cannot be done");
}

/* The first op becomes its own operand. */
static void tangle(PassContext *context, Function *function) {
    (void)context;
    Op *op = block_first(function_body(function));
    op_set_operand(op, 0, op_result(op, 0));
}

/* It neither asks nor says that it changed anything. */
static void return_input(PassContext *context, Function *function) {
    (void)context;
    Block *body = function_body(function);
    op_set_operand(block_last(body), 0, block_argument(body, 0));
}

PGC_PLUGIN(registry) {
    static const Pass passes[] = {
        {.name = "give_up", .help = "Fails", .run_on_function = give_up},
        {.name = "tangle", .help = "Breaks the verifier", .run_on_function = tangle},
        {.name = "silent", .help = "Changes the result", .run_on_function = return_input},
    };
    for (int i = 0; i < COUNT_OF(passes); i++) registry_add_pass(registry, &passes[i]);
}
