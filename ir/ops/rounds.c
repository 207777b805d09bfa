#include "ir/ops/rounds.h"

#include "ir/ops/control.h"

Rounds begin_rounds(Builder *b, int64_t first, Value *limit, Values states) {
    Rounds loop = {.limit = limit, .count = states.count, .outer = builder_block(b)};
    loop.first[1] = ir_integer(b, I64, first);
    loop.first[0] = ir_binary(b, "lt", loop.first[1], limit);
    loop.body = block_create(block_function(loop.outer));
    block_add_argument(loop.body, (Type){BOOL}, NULL);
    loop.round = block_add_argument(loop.body, (Type){I64}, NULL);
    for (int i = 0; i < states.count; i++) {
        loop.first[i + 2] = states.at[i];
        loop.states[i] = value_is_poison(states.at[i])
                             ? states.at[i]
                             : block_add_argument(loop.body, value_type(states.at[i]), NULL);
    }
    builder_append_to(b, loop.body);
    return loop;
}

void end_rounds(Builder *b, Rounds *loop) {
    Value *next[MAX_STATES + 2];
    next[1] = ir_binary_number(b, "add", loop->round, 1);
    next[0] = ir_binary(b, "lt", next[1], loop->limit);
    for (int i = 0; i < loop->count; i++) next[i + 2] = loop->states[i];
    bool ok = ir_return(b, (Values){next, loop->count + 2}) != NULL;
    builder_append_to(b, loop->outer);
    const Op *op = ok ? ir_while(b, (Values){loop->first, loop->count + 2}, loop->body) : NULL;
    for (int i = 0; i < loop->count; i++) loop->states[i] = ir_result(b, op, i + 2);
}

Value *with_row(Builder *b, Value *x, Value *index, Value *row) {
    Value *rows = ir_align(b, ir_iota(b, DIMS(value_dim(x, 0)), 0), 0, value_rank(x));
    return ir_select(b, ir_binary(b, "eq", rows, index), row, x);
}

Value *ir_sweep(Builder *b, Sweep *sweep, Value *inputs) {
    if (value_is_poison(inputs) || value_is_poison(sweep->states[0])) return ir_poison(b);
    Dim times = value_dim(inputs, 0);
    int count = sweep->states[1] ? 2 : 1;
    Value *zero = ir_scalar(b, value_dtype(inputs), 0);
    Value *blank = ir_broadcast(b, zero, dims_join(DIMS(times), value_shape(sweep->states[0])));
    Value *first[] = {blank, sweep->states[0], sweep->states[1]};

    Rounds loop = begin_rounds(b, 0, ir_dim(b, I64, times), (Values){first, count + 1});
    Value *time = loop.round, *next[] = {loop.states[1], loop.states[2]};
    if (sweep->backward) time = ir_sub(b, ir_dim(b, I64, dim_plus(times, -1)), time);
    sweep->advance(b, sweep->cell, ir_gather(b, inputs, time, 0), next);
    Value *output = next[0];
    if (sweep->lengths) {
        Value *is_live = ir_binary(b, "lt", time, sweep->lengths);
        output = ir_select(b, is_live, output, ir_scalar(b, value_dtype(inputs), 0));
        for (int i = 0; i < count; i++)
            next[i] = ir_select(b, is_live, next[i], loop.states[i + 1]);
    }
    loop.states[0] = with_row(b, loop.states[0], time, output);
    for (int i = 0; i < count; i++) loop.states[i + 1] = next[i];
    end_rounds(b, &loop);

    for (int i = 0; i < count; i++) sweep->states[i] = loop.states[i + 1];
    return loop.states[0];
}
