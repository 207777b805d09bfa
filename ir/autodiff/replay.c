#include "ir/autodiff/replay.h"

#include "ir/ops/primitives.h"

static Backprop *traced(Builder *b, const Gradients *g, const Block *block, const bool *varies) {
    Backprop *p = backprop_nested(g->backprop, builder_create(builder_program(b), builder_diag(b)));
    for (int i = 0; i < block_argument_count(block); i++)
        if (varies[i]) backprop_vary(p, block_argument(block, i));
    backprop_trace(p, block_first(block), block_last(block));
    return p;
}

void mark_varying_results(Builder *b, const Gradients *g, const Block *block, const bool *varies,
                          bool *results) {
    const Backprop *p = traced(b, g, block, varies);
    const Op *end = block_last(block);
    for (int i = 0; i < op_operand_count(end); i++)
        results[i] |= backprop_varies(p, op_operand(end, i));
}

void mark_reached_arguments(Builder *b, const Gradients *g, const Block *block, const bool *varies,
                            const bool *seeded, bool *arguments) {
    Backprop *p = traced(b, g, block, varies);
    const Op *end = block_last(block);
    for (int i = 0; i < op_operand_count(end); i++)
        if (seeded[i]) backprop_add(p, op_operand(end, i), NULL);
    backprop_run(p, block_first(block), end);
    for (int i = 0; i < block_argument_count(block); i++)
        arguments[i] |= backprop_reaches(p, block_argument(block, i));
}

Replay replay_begin(Builder *b, const Gradients *g, const Block *forward) {
    Arena *arena = backprop_arena(g->backprop);
    Builder *own = builder_create(builder_program(b), builder_diag(b));
    builder_append_to(own, block_create(block_function(builder_block(b))));
    builder_set_origin(own, builder_origin(b));
    return (Replay){forward,
                    builder_block(own),
                    own,
                    cloner_create(arena, own),
                    backprop_nested(g->backprop, own),
                    NEW_ARRAY(arena, Value *, block_argument_count(forward))};
}

void replay_run(Replay *r, const bool *varies, Value *const *dy) {
    Origin origin = builder_origin(r->b);
    Block *nowhere = block_create(block_function(r->block));
    int count = block_argument_count(r->forward);
    for (int i = 0; i < count; i++) {
        Type type = cloner_type(r->cloner, value_type(block_argument(r->forward, i)));
        r->stand_ins[i] = block_add_argument(nowhere, type, NULL);
        if (varies[i]) backprop_vary(r->backprop, r->stand_ins[i]);
    }
    Values results = cloner_inline(r->cloner, r->forward, (Values){r->stand_ins, count});
    if (!diag_ok(builder_diag(r->b))) return;
    const Op *first = block_first(r->block), *last = block_last(r->block);
    backprop_trace(r->backprop, first, last);
    for (int i = 0; i < results.count; i++) /* outside, a found size has another name */
        if (dy[i])
            backprop_add(r->backprop, results.at[i],
                         ir_reshape(r->b, dy[i], value_shape(results.at[i])));
    backprop_run(r->backprop, first, last);
    builder_set_origin(r->b, origin);
}

Value *replay_gradient(const Replay *r, int argument) {
    Value *gradient = backprop_gradient(r->backprop, r->stand_ins[argument]);
    return gradient ? gradient : ir_full(r->b, value_type(r->stand_ins[argument]), 0);
}

/* Unlike `op_is_used`, this spares no check: the forward block has made them all. */
static bool is_needed(const Op *op) {
    for (int i = 0; i < op_result_count(op); i++)
        if (value_first_use(op_result(op, i))) return true;
    Dims bound = op_bound_sizes(op);
    for (int i = 0; i < bound.count; i++)
        for (const Op *later = op_next(op); later; later = op_next(later))
            if (op_depends_on_size(later, bound.at[i])) return true;
    return false;
}

bool replay_end(const Replay *r, Values results) {
    if (!diag_ok(builder_diag(r->b)) || !ir_return(r->b, results)) return false;
    for (Op *op = op_previous(block_last(r->block)), *previous; op; op = previous) {
        previous = op_previous(op);
        if (!is_needed(op)) op_erase(op);
    }
    return true;
}
