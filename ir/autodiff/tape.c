#include "ir/autodiff/tape.h"

#include "ir/ops/control.h"
#include "ir/ops/primitives.h"

Tapes tapes_begin(Builder *b, Op *loop) {
    return (Tapes){loop, builder_create(builder_program(b), builder_diag(b)), op_bound_sizes(loop),
                   program_found_size(builder_program(b))};
}

static Builder *before_loop(const Tapes *t) {
    builder_insert_before(t->writer, t->loop);
    return t->writer;
}

static Builder *at_end_of_round(const Tapes *t) {
    builder_insert_before(t->writer, block_last(op_body(t->loop)));
    builder_set_origin(t->writer, op_origin(t->loop));
    return t->writer;
}

/* The argument that starts as `first`; poison on an error. */
static Value *carry(const Tapes *t, Value *first, Type type) {
    if (value_is_poison(first)) return first;
    Value *argument = loop_carry(t->loop, first, type);
    if (argument) return argument;
    return ir_error(t->writer, "while: its gradient needs more than %d sizes that change",
                    MAX_RANK);
}

/* Gives the loop's result. */
static Value *set_next(const Tapes *t, const Value *argument, Value *next) {
    if (value_is_poison(next)) return next;
    op_set_operand(block_last(op_body(t->loop)), value_index(argument), next);
    return op_result(t->loop, value_index(argument));
}

Value *tapes_count_rounds(Tapes *t) {
    Value *count = carry(t, ir_integer(before_loop(t), I64, 0), (Type){I64});
    return set_next(t, count, ir_binary_number(at_end_of_round(t), "add", count, 1));
}

/* The entries of all the rounds, joined on their first axis, whose size is then `length`. */
static Value *record(const Tapes *t, Value *entry, Dim length) {
    if (value_is_poison(entry)) return entry;
    Type empty = value_type(entry), whole = empty;
    empty.shape.at[0] = dim_of(0);
    whole.shape.at[0] = length;
    Value *tape = carry(t, ir_full(before_loop(t), empty, 0), whole);
    return set_next(t, tape, ir_concat(at_end_of_round(t), VALUES(tape, entry), 0));
}

static Value *recall_row(Tapes *t, Value *value) {
    Value *row = ir_align(at_end_of_round(t), value, 1, value_rank(value) + 1);
    row = ir_slice_axis(t->reader, record(t, row, t->rounds), 0, t->round, 1, dim_of(1));
    return ir_reshape(t->reader, row, value_shape(value));
}

Value *tapes_recall_size(Tapes *t, Dim size) {
    return recall_row(t, ir_dim(at_end_of_round(t), I64, size));
}

/* A value whose size changes is recorded flat, and so is where each round's part starts. */
static Value *recall_part(Tapes *t, Value *value, Dims shape) {
    Dim length = program_found_size(builder_program(t->writer));
    Value *flat = ir_reshape(at_end_of_round(t), value, DIMS(dims_product(value_shape(value))));
    Value *tape = record(t, flat, length);
    Dim start = ir_bind_size(t->reader, tapes_recall_size(t, length));
    return ir_reshape(t->reader, ir_slice_axis(t->reader, tape, 0, start, 1, dims_product(shape)),
                      shape);
}

Value *tapes_recall(Tapes *t, Value *value, Dims shape) {
    bool fits_a_row = value_rank(value) < MAX_RANK;
    for (int i = 0; i < t->own_sizes.count; i++)
        fits_a_row &= !dims_depend_on(value_shape(value), t->own_sizes.at[i]);
    return fits_a_row ? recall_row(t, value) : recall_part(t, value, shape);
}
