/* Passes with faults, for `pgc check` and `pgc reduce` to find. Only `wrong` joins the default
 * pipeline. */
#include <pgc.h>

/* Right, so that the search has to tell one pass's rewrites apart. */
static Value *expand(PassContext *context, Builder *b, Op *op) {
    (void)context;
    Value *result = NULL;
    op_def(op)->decompose(b, op, &result);
    return result;
}

/* Moves a depthwise conv's padding from the top to the bottom. The shape stays. */
static Value *shift(PassContext *context, Builder *b, Op *conv) {
    (void)context;
    Dims low = op_dims(conv, "pad_low"), high = op_dims(conv, "pad_high");
    if (!op_is_depthwise_conv(conv) || !low.count || !high.count || !dim_is(low.at[0], 1))
        return NULL;
    low.at[0] = dim_of(0);
    high.at[0] = dim_plus(high.at[0], 1);
    Attrs padding = ATTRS(attr_dims("pad_low", low), attr_dims("pad_high", high));
    return ir_result(
        b, ir_clone(b, conv, VALUES(op_operand(conv, 0), op_operand(conv, 1)), padding), 0);
}

static Value *skip(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    return op_operand(op, 0);
}

static Value *refuse(PassContext *context, Builder *b, Op *op) {
    (void)context;
    return ir_error(b, "cannot handle %s", op_name(op));
}

/* Makes an op read its own result. */
static void tangle(PassContext *context, Function *function) {
    Op *op = op_previous(block_last(function_body(function)));
    op_set_operand(op, 0, op_result(op, 0));
    pass_changed(context);
}

static const Pass passes[] = {
    {.name = "wrong",
     .help = "Expands relu, and shifts depthwise convs",
     .rules = (const Rule[]){{"expand", "relu", expand}, {"shift", "conv", shift}, {0}}},
    {.name = "skip_abs", .help = "Drops abs", .rules = (const Rule[]){{"skip", "abs", skip}, {0}}},
    {.name = "refuse", .help = "Fails", .rules = (const Rule[]){{"refuse", "abs", refuse}, {0}}},
    {.name = "tangle", .help = "Breaks the program", .run_on_function = tangle},
};

PGC_PLUGIN(registry) {
    for (int i = 0; i < COUNT_OF(passes); i++) registry_add_pass(registry, &passes[i]);
    registry_place(registry, "wrong", PLACE_AT, "composites");
}
