/* Ops that walk along a sequence, built as loops. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"
#include "ir/ops/rounds.h"

static Value *zeros(Builder *b, DType dtype, Dims shape) {
    return ir_broadcast(b, ir_scalar(b, dtype, 0), shape);
}

static Value *row_at(Builder *b, Value *x, Dim index) {
    return drop_axes(b, ir_slice_axis(b, x, 0, index, 1, dim_of(1)), INTS(0));
}

/* The lengths of the sequences as i64 [batch, 1]. */
static Value *as_lengths(Builder *b, Value *lengths, Dim batch) {
    return ir_reshape(b, ir_cast(b, lengths, I64), DIMS(batch, dim_of(1)));
}

/* ---- rnn ---- */

typedef enum Cell { CELL_LSTM, CELL_GRU, CELL_TANH, CELL_RELU } Cell;

typedef struct Recurrence {
    Cell cell;
    Value *weight, *bias;
} Recurrence;

static Value *projected(Builder *b, Value *x, Value *weight, Value *bias) {
    return ir_add(b, ir_matmul(b, x, ir_transpose(b, weight, INTS(1, 0))), bias);
}

static Value *gate(Builder *b, Value *gates, int index, Dim width) {
    return ir_slice_axis(b, gates, 1, dim_times(width, index), 1, width);
}

static Value *sigmoid(Builder *b, Value *x) { return ir_op(b, "sigmoid", VALUES(x), NO_ATTRS); }

static void advance(Builder *b, const void *context, Value *from_input, Value *states[2]) {
    const Recurrence *r = context;
    Dim width = value_dim(states[0], 1);
    Value *from_state = projected(b, states[0], r->weight, r->bias);
    Value *sum = ir_add(b, from_input, from_state);
    if (r->cell == CELL_LSTM) {
        Value *admitted = sigmoid(b, gate(b, sum, 0, width));
        Value *kept = ir_mul(b, sigmoid(b, gate(b, sum, 1, width)), states[1]);
        Value *candidate = ir_unary(b, "tanh", gate(b, sum, 2, width));
        states[1] = ir_add(b, kept, ir_mul(b, admitted, candidate));
        Value *shown = sigmoid(b, gate(b, sum, 3, width));
        states[0] = ir_mul(b, shown, ir_unary(b, "tanh", states[1]));
    } else if (r->cell == CELL_GRU) {
        Value *reset = sigmoid(b, gate(b, sum, 0, width));
        Value *kept = sigmoid(b, gate(b, sum, 1, width));
        Value *recalled = ir_mul(b, reset, gate(b, from_state, 2, width));
        Value *candidate = ir_unary(b, "tanh", ir_add(b, gate(b, from_input, 2, width), recalled));
        states[0] = ir_add(b, candidate, ir_mul(b, kept, ir_sub(b, states[0], candidate)));
    } else {
        states[0] = ir_op(b, r->cell == CELL_TANH ? "tanh" : "relu", VALUES(sum), NO_ATTRS);
    }
}

static bool check_rnn(Node *n, Cell cell, Values states, Values weights, int64_t sweeps) {
    static const int gate_counts[] = {4, 3, 1, 1};
    int state_count = cell == CELL_LSTM ? 2 : 1;
    if (states.count != state_count || weights.count != 4 * sweeps) {
        node_error(n, "expected %d states and %lld weights, found %d and %d", state_count,
                   4 * (long long)sweeps, states.count, weights.count);
        return false;
    }
    for (int i = 0; i < states.count; i++)
        if (!node_check_rank(n, states.at[i], 3, 3) ||
            !ir_require(n->b, value_dim(states.at[i], 0), RELATION_EQUAL, dim_of(sweeps),
                        "the number of initial states"))
            return false;
    Dim rows = dim_times(value_dim(states.at[0], 2), gate_counts[cell]);
    for (int i = 0; i < weights.count; i++) {
        int rank = i < 2 * sweeps ? 2 : 1;
        if (!node_check_rank(n, weights.at[i], rank, rank) ||
            !ir_require(n->b, value_dim(weights.at[i], 0), RELATION_EQUAL, rows,
                        "the rows of weight %d", i))
            return false;
    }
    return true;
}

/* x is [time, batch, features]. The list has two weights for each sweep, then two biases each. */
static Value *rnn(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *lengths = arg_optional(n, "sequence_length");
    Values states = arg_values(n, "pre_state"), weights = arg_values(n, "weight_list");
    Cell cell = (Cell)arg_choice(n, "mode", "LSTM|GRU|RNN_TANH|RNN_RELU");
    int layers = (int)arg_int(n, "num_layers", 1), ways = arg_bool(n, "is_bidirec", false) ? 2 : 1;
    if (!arg_is(n, "dropout_prob", 0) && !arg_bool(n, "is_test", false) && layers > 1)
        return node_refuse(n, "unsupported dropout in training mode");
    if (n->has_poison || !node_check_rank(n, x, 3, 3) ||
        !check_rnn(n, cell, states, weights, (int64_t)layers * ways))
        return ir_poison(b);
    if (lengths) lengths = as_lengths(b, lengths, value_dim(x, 1));

    int sweeps = layers * ways;
    Value **last[] = {NEW_ARRAY(n->arena, Value *, sweeps), NEW_ARRAY(n->arena, Value *, sweeps)};
    Value *outputs[2];
    for (int i = 0; i < sweeps; i++) {
        Value *const *weight = weights.at + (2 * (size_t)i), *const *bias =
                                                                 weight + (2 * (size_t)sweeps);
        Recurrence recurrence = {cell, weight[1], bias[1]};
        Sweep sweep = {advance, &recurrence, i % ways == 1, lengths};
        for (int k = 0; k < states.count; k++) sweep.states[k] = row_at(b, states.at[k], dim_of(i));
        outputs[i % ways] = ir_sweep(b, &sweep, projected(b, x, weight[0], bias[0]));
        for (int k = 0; k < states.count; k++) last[k][i] = insert_axis(b, sweep.states[k], 0);
        if (i % ways == ways - 1) x = ir_concat(b, (Values){outputs, ways}, 2);
    }

    /* PIR has the state of the dropout as its second result. */
    if (paddle_node(n)->format == FORMAT_PIR && paddle_node(n)->outputs.count > 1) {
        paddle_node(n)->outputs.items[1] = paddle_node(n)->outputs.items[0];
        paddle_node(n)->outputs =
            (Variables){paddle_node(n)->outputs.items + 1, paddle_node(n)->outputs.count - 1};
    }
    Value **results = NEW_ARRAY(n->arena, Value *, states.count + 1);
    results[0] = x;
    for (int k = 0; k < states.count; k++)
        results[k + 1] = ir_concat(b, (Values){last[k], sweeps}, 0);
    return node_results(n, (Values){results, states.count + 1});
}

/* ---- viterbi_decode ---- */

typedef struct Lattice {
    Value *emissions, *transitions; /* [time, batch, tag] and [from, to] */
    Value *last_times;              /* [batch, 1] */
    Value *steps;                   /* the longest length */
    bool has_ends;                  /* the last two tags are "stop" and "start" */
} Lattice;

static Value *with_stop(Builder *b, const Lattice *lattice, Value *scores, Value *time) {
    if (!lattice->has_ends) return scores;
    Value *stop = row_at(b, lattice->transitions, dim_plus(value_dim(lattice->transitions, 0), -2));
    Value *ends_here = ir_binary(b, "eq", lattice->last_times, time);
    return ir_select(b, ends_here, ir_add(b, scores, stop), scores);
}

static Value *best_on_axis_1(Builder *b, Value *scores) {
    return ir_op(b, "arg_max", VALUES(scores), ATTRS(attr_int("axis", 1)));
}

/* The score of the best path to each tag; and in `origins`, the tag before it at each time. */
static Value *score_paths(Builder *b, const Lattice *lattice, Value **origins) {
    Value *transitions = lattice->transitions, *scores = row_at(b, lattice->emissions, dim_of(0));
    if (lattice->has_ends)
        scores = ir_add(b, scores, row_at(b, transitions, dim_plus(value_dim(transitions, 0), -1)));
    scores = with_stop(b, lattice, scores, ir_integer(b, I64, 0));
    Value *blank = zeros(b, I32, value_shape(lattice->emissions));

    Rounds loop = begin_rounds(b, 1, lattice->steps, VALUES(scores, blank));
    Value *ways = ir_add(b, insert_axis(b, loop.states[0], 2), transitions);
    Value *origin = ir_cast(b, drop_axes(b, best_on_axis_1(b, ways), INTS(1)), I32);
    Value *next = drop_axes(b, ir_reduce(b, "reduce_max", ways, INTS(1)), INTS(1));
    next = ir_add(b, next, ir_gather(b, lattice->emissions, loop.round, 0));
    next = ir_select(b, ir_binary(b, "le", loop.round, lattice->last_times), next, loop.states[0]);
    loop.states[0] = with_stop(b, lattice, next, loop.round);
    loop.states[1] = with_row(b, loop.states[1], loop.round, origin);
    end_rounds(b, &loop);
    *origins = loop.states[1];
    return loop.states[0];
}

/* [time, batch, 1], with zeros past the end of a sequence. */
static Value *trace_back(Builder *b, const Lattice *lattice, Value *origins, Value *last_tags) {
    Dims shape = value_shape(lattice->emissions), column = DIMS(shape.at[1], dim_of(1));
    Value *rows = ir_iota(b, column, 0);
    rows = ir_mul(b, rows, ir_dim(b, I64, shape.at[2]));
    Value *blank = zeros(b, I64, dims_join(DIMS(shape.at[0]), column));

    Rounds loop = begin_rounds(b, 0, lattice->steps, VALUES(last_tags, blank));
    Value *later = ir_sub(b, lattice->steps, loop.round);
    Value *time = ir_binary_number(b, "sub", later, 1);
    Value *table = merge_axes(b, ir_gather(b, origins, later, 0), 0, 2);
    Value *origin = ir_cast(b, ir_gather(b, table, ir_add(b, rows, loop.states[0]), 0), I64);
    loop.states[0] =
        ir_select(b, ir_binary(b, "lt", time, lattice->last_times), origin, loop.states[0]);
    Value *is_live = ir_binary(b, "le", time, lattice->last_times);
    Value *tags = ir_select(b, is_live, loop.states[0], ir_integer(b, I64, 0));
    loop.states[1] = with_row(b, loop.states[1], time, tags);
    end_rounds(b, &loop);
    return loop.states[1];
}

static Value *viterbi_decode(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *transitions = arg_value(n, "transition");
    Value *lengths = arg_value(n, "length");
    Lattice lattice = {.transitions = transitions,
                       .has_ends = arg_bool(n, "include_bos_eos_tag", true)};
    if (n->has_poison || !node_check_rank(n, x, 3, 3) || !node_check_rank(n, transitions, 2, 2))
        return ir_poison(b);
    lattice.emissions = move_axis(b, x, 1, 0);
    lengths = as_lengths(b, lengths, value_dim(x, 0));
    Value *fits = ir_binary(b, "le", lengths, ir_dim(b, I64, value_dim(x, 1)));
    lengths = ir_check(b, lengths, fits, "expected a length within the input");
    lattice.last_times = ir_binary_number(b, "sub", lengths, 1);
    Value *longest = ir_reshape(b, ir_reduce(b, "reduce_max", lengths, INTS(0)), (Dims){0});
    lattice.steps = ir_binary_number(b, "max", longest, 0);

    Value *origins = NULL, *scores = score_paths(b, &lattice, &origins);
    Value *path = trace_back(b, &lattice, origins, best_on_axis_1(b, scores));
    path = ir_slice_axis(b, path, 0, dim_of(0), 1, ir_bind_size(b, lattice.steps));
    Value **results = NEW_ARRAY(n->arena, Value *, 2);
    results[0] = drop_axes(b, ir_reduce(b, "reduce_max", scores, INTS(1)), INTS(1));
    results[1] = ir_transpose(b, drop_axes(b, path, INTS(2)), INTS(1, 0));
    return node_results(n, (Values){results, 2});
}

const Importer recurrent_importers[] = {
    {rnn, NULL,
     "rnn(x: Input, pre_state: PreState, weight_list: WeightList, sequence_length: SequenceLength, "
     "_: input_size|hidden_size|seed) -> Out, State",
     "rnn(x, pre_state, weight_list, sequence_length, dropout_state, "
     "_: dropout_state|input_size|hidden_size|seed)"},
    {viterbi_decode, NULL,
     "viterbi_decode(x: Input, transition: Transition, length: Length) -> Scores, Path",
     "viterbi_decode(x, transition, length)"},
    {0},
};
