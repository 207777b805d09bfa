/* A plugin with an option of each kind. -DINSTALL=... replaces what it registers. */
#include <pgc.h>

#ifndef FACTOR
#define FACTOR 2
#endif
#ifndef INSTALL
#define INSTALL registry_place(registry, "probe", PLACE_AT, "start")
#endif

/* Reports its options, and scales the output so that a stale library would show. */
static void run(PassContext *context, Function *function) {
    Op *end = block_last(function_body(function));
    pass_remark(context, end, "%d %d %g <%s>", (int)pass_option(context, "flag"),
                (int)pass_option(context, "count"), pass_option_float(context, "rate"),
                pass_option_string(context, "label"));
    Builder *b = pass_builder(context);
    builder_insert_before(b, end);
    op_set_operand(end, 0, ir_binary_number(b, "mul", op_operand(end, 0), FACTOR));
    pass_changed(context);
}

static const PassOption options[] = {
    {"flag", OPTION_BOOL, "false", "a switch"},
    {"count", OPTION_INT, "3", "a whole number"},
    {"rate", OPTION_FLOAT, "0.5", "a fraction"},
    {"label", OPTION_STRING, "", "any text"},
    {0},
};

static const Pass probe = {"probe", "Scales the output", options, .run_on_function = run};

PGC_PLUGIN(registry) {
    registry_add_pass(registry, &probe);
    INSTALL;
}
