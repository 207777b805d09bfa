/* The gradient of `while`: a loop over the same rounds, last first. It carries the gradient of each
 * carried value, and a running sum for each operand that the body only reads. The forward loop
 * records the carried values that this loop turns out to need, and no others. */
#include <string.h>

#include "ir/autodiff/control_grad.h"
#include "ir/autodiff/replay.h"
#include "ir/autodiff/tape.h"
#include "ir/ops/control.h"
#include "ir/ops/primitives.h"

/* The backward loop carries these before the gradients. */
enum { GOES_ON, ROUNDS_LEFT, FIRST_GRADIENT };

typedef struct Reversal {
    Arena *arena;
    const Gradients *g;
    Op *loop;
    int carried, count; /* of its operands, before it gains tapes */
    Value **operands, **arguments;
    bool *active; /* the operands whose gradient is carried */
    Replay replay;
    Value *round; /* the one that the backward body undoes */
} Reversal;

/* Either mark may spread from a result to the next round's argument, so each is repeated until it
 * settles. False if no operand is active. */
static bool find_active(Builder *b, const Reversal *r) {
    const Block *body = op_body(r->loop);
    size_t size = sizeof(bool) * (size_t)r->count;
    bool *varies = arena_copy(r->arena, r->g->wanted, size), *before = arena_alloc(r->arena, size);
    do mark_varying_results(b, r->g, body, memcpy(before, varies, size), varies);
    while (memcmp(before, varies, size) != 0);
    for (int i = 0; i < r->carried; i++) r->active[i] = varies[i] && r->g->flows[i];
    do mark_reached_arguments(b, r->g, body, varies, memcpy(before, r->active, size), r->active);
    while (memcmp(before, r->active, size) != 0);
    return memchr(r->active, true, size) != NULL;
}

/* A round has two values of each size that changes: at its start, which the replay's types get, and
 * at its end, which the gradients that come in have. Gives the cloner for the second. */
static Cloner *rename_sizes(const Reversal *r) {
    Program *program = builder_program(r->replay.b);
    Cloner *at_end = cloner_create(r->arena, r->replay.b);
    Dims sizes = op_bound_sizes(r->loop);
    for (int i = 0; i < sizes.count; i++) {
        cloner_map_size(r->replay.cloner, sizes.at[i], program_found_size(program));
        cloner_map_size(at_end, sizes.at[i], program_found_size(program));
    }
    return at_end;
}

static Value *any_left(Builder *b, Value *rounds) {
    return ir_binary(b, "lt", ir_integer(b, I64, 0), rounds);
}

static bool build_body(Reversal *r) {
    Builder *b = r->replay.b;
    Block *block = r->replay.block;
    block_add_argument(block, (Type){BOOL}, NULL);
    r->round = ir_binary_number(b, "sub", block_add_argument(block, (Type){I64}, NULL), 1);
    const Cloner *at_end = rename_sizes(r);
    Value **so_far = NEW_ARRAY(r->arena, Value *, r->count);
    for (int i = 0; i < r->count; i++)
        if (r->active[i])
            so_far[i] =
                block_add_argument(block, cloner_type(at_end, value_type(r->arguments[i])), NULL);
    replay_run(&r->replay, r->active, so_far);

    VEC(Value *) next = {0};
    VEC_PUSH(r->arena, &next, any_left(b, r->round));
    VEC_PUSH(r->arena, &next, r->round);
    for (int i = 0; i < r->count; i++) {
        if (!r->active[i]) continue;
        Value *gradient = replay_gradient(&r->replay, i);
        VEC_PUSH(r->arena, &next, i < r->carried ? gradient : ir_add(b, so_far[i], gradient));
    }
    return replay_end(&r->replay, (Values){next.items, next.count});
}

static bool is_same_in_every_round(const Reversal *r, int index) {
    return index >= r->carried ||
           (op_operand(block_last(op_body(r->loop)), index) == r->arguments[index] &&
            type_equal(value_type(r->arguments[index]), value_type(r->operands[index])));
}

/* Starts the backward body with the sizes and the arguments of the round that it undoes. */
static void recall_round(const Reversal *r, Tapes *tapes) {
    Builder *b = tapes->reader = r->replay.b;
    Origin origin = builder_origin(b);
    builder_insert_before(b, op_next(value_op(r->round)));
    builder_set_origin(b, origin);
    tapes->round = ir_bind_size(b, r->round);
    for (int i = 0; i < tapes->own_sizes.count; i++) {
        Dim size = tapes->own_sizes.at[i];
        ir_bind_size_as(b, tapes_recall_size(tapes, size), cloner_dim(r->replay.cloner, size));
    }
    for (int i = 0; i < r->count; i++) {
        Value *stand_in = r->replay.stand_ins[i];
        if (!value_first_use(stand_in)) continue;
        Value *value = is_same_in_every_round(r, i)
                           ? r->operands[i]
                           : tapes_recall(tapes, r->arguments[i], value_shape(stand_in));
        if (!value_is_poison(value)) value_replace(stand_in, value);
    }
}

static void build_loop(Builder *b, const Reversal *r, Value *rounds) {
    VEC(Value *) first = {0};
    VEC_PUSH(r->arena, &first, any_left(b, rounds));
    VEC_PUSH(r->arena, &first, rounds);
    for (int i = 0; i < r->count; i++)
        if (r->active[i])
            VEC_PUSH(r->arena, &first,
                     i < r->carried ? r->g->dy[i] : ir_full(b, value_type(r->operands[i]), 0));
    const Op *backward = ir_while(b, (Values){first.items, first.count}, r->replay.block);
    for (int i = 0, result = FIRST_GRADIENT; backward && i < r->count; i++)
        if (r->active[i])
            r->g->dx[i] = ir_reshape(b, op_result(backward, result++), value_shape(r->operands[i]));
}

void while_grad(Builder *b, const Op *op, const Gradients *g) {
    Arena *arena = backprop_arena(g->backprop);
    int count = op_operand_count(op);
    Reversal r = {arena, g, block_owner(op_body(op)), op_result_count(op), count};
    r.operands = NEW_ARRAY(arena, Value *, count);
    r.arguments = NEW_ARRAY(arena, Value *, count);
    r.active = NEW_ARRAY(arena, bool, count);
    for (int i = 0; i < count; i++) {
        r.operands[i] = op_operand(op, i);
        r.arguments[i] = block_argument(op_body(op), i);
    }
    if (!find_active(b, &r)) return;
    r.replay = replay_begin(b, g, op_body(op));
    if (!build_body(&r)) return;
    Tapes tapes = tapes_begin(b, r.loop);
    recall_round(&r, &tapes);
    Value *rounds = tapes_count_rounds(&tapes);
    if (diag_ok(builder_diag(b))) build_loop(b, &r, rounds);
}
