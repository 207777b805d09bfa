/* The gradients of `if` and `run_program`, which run one block once. */
#include "ir/autodiff/control_grad.h"
#include "ir/autodiff/replay.h"
#include "ir/ops/control.h"

/* The operands that get a gradient in any of the blocks; NULL if there are none. */
static const bool *active_operands(Builder *b, const Op *op, const Gradients *g) {
    bool *active = NEW_ARRAY(backprop_arena(g->backprop), bool, op_operand_count(op));
    for (const Block *block = op_body(op); block; block = block_next(block))
        mark_reached_arguments(b, g, block, g->wanted, g->flows, active);
    for (int i = 0; i < op_operand_count(op); i++)
        if (active[i]) return active;
    return NULL;
}

/* It returns the gradients of the active operands, and is incomplete after an error. */
static Block *backward_block(Builder *b, const Block *forward, const Gradients *g,
                             const bool *active) {
    Arena *arena = backprop_arena(g->backprop);
    const Op *op = block_owner(forward);
    Value **dy = NEW_ARRAY(arena, Value *, op_result_count(op));
    for (int i = 0; i < op_result_count(op); i++) dy[i] = g->flows[i] ? g->dy[i] : NULL;
    Replay r = replay_begin(b, g, forward);
    replay_run(&r, active, dy);
    VEC(Value *) dx = {0};
    for (int i = 0; i < op_operand_count(op); i++)
        if (active[i]) VEC_PUSH(arena, &dx, replay_gradient(&r, i));
    if (replay_end(&r, (Values){dx.items, dx.count}))
        for (int i = 0; i < op_operand_count(op); i++)
            value_replace(r.stand_ins[i], op_operand(op, i));
    return r.block;
}

static void hand_out(const Op *op, const Op *backward, const Gradients *g, const bool *active) {
    for (int i = 0, result = 0; backward && i < op_operand_count(op); i++)
        if (active[i]) g->dx[i] = op_result(backward, result++);
}

void if_grad(Builder *b, const Op *op, const Gradients *g) {
    const bool *active = active_operands(b, op, g);
    if (!active) return;
    Block *if_true = backward_block(b, op_body(op), g, active);
    Block *if_false = backward_block(b, block_next(op_body(op)), g, active);
    hand_out(op, ir_if(b, op_operand(op, 0), if_true, if_false), g, active);
}

void run_program_grad(Builder *b, const Op *op, const Gradients *g) {
    const bool *active = active_operands(b, op, g);
    if (active) hand_out(op, ir_run_block(b, backward_block(b, op_body(op), g, active)), g, active);
}
