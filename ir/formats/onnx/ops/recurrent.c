/* RNN, GRU and LSTM: one layer, in one direction or both. */
#include <strings.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/expressions.h"
#include "ir/ops/rounds.h"

/* ---- Activations ---- */

typedef enum Curve {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    AFFINE,
    SCALED_TANH,
    HARD_SIGMOID
} Curve;

typedef struct Activation {
    Curve curve;
    double alpha, beta;
} Activation;

/* With the number of parameters that each takes, and their defaults. */
static const struct {
    const char *name, *op;
    int parameters;
    float alpha, beta;
} curves[] = {
    [SIGMOID] = {"Sigmoid", "sigmoid"},
    [TANH] = {"Tanh", "tanh"},
    [RELU] = {"Relu", "relu"},
    [SOFTSIGN] = {"Softsign", "softsign"},
    [SOFTPLUS] = {"Softplus", "softplus"},
    [LEAKY_RELU] = {"LeakyRelu", "leaky_relu", 1, 0.01F},
    [THRESHOLDED_RELU] = {"ThresholdedRelu", NULL, 1, 1},
    [ELU] = {"Elu", "elu", 1, 1},
    [AFFINE] = {"Affine", NULL, 2, 1, 0},
    [SCALED_TANH] = {"ScaledTanh", NULL, 2, 1, 1},
    [HARD_SIGMOID] = {"HardSigmoid", "hard_sigmoid", 2, 0.2F, 0.5F},
};

static Value *activated(Builder *b, Activation f, Value *x) {
    const char *op = curves[f.curve].op;
    switch (f.curve) {
    case LEAKY_RELU: return ir_op(b, op, VALUES(x), ATTRS(attr_float("slope", f.alpha)));
    case THRESHOLDED_RELU: return only_where(b, x, is_above(b, x, f.alpha));
    case ELU: return ir_op(b, op, VALUES(x), ATTRS(attr_float("alpha", f.alpha)));
    case AFFINE: return ir_stretch(b, x, f.alpha, f.beta);
    case SCALED_TANH: return times(b, ir_unary(b, "tanh", times(b, x, f.beta)), f.alpha);
    case HARD_SIGMOID:
        return ir_op(b, op, VALUES(x),
                     ATTRS(attr_float("slope", f.alpha), attr_float("offset", f.beta)));
    default: return ir_op(b, op, VALUES(x), NO_ATTRS);
    }
}

static Curve curve_named(Node *n, const char *name) {
    for (int i = 0; i < COUNT_OF(curves); i++)
        if (!strcasecmp(name, curves[i].name)) return (Curve)i;
    node_refuse(n, "unsupported activation \"%s\"", name);
    return TANH;
}

/* Only an activation that has such a parameter takes one from its list. */
static double next_parameter(const Tensor *list, int *taken, bool is_wanted, double fallback) {
    return is_wanted && *taken < tensor_count(list) ? tensor_get_float(list, (*taken)++) : fallback;
}

/* ---- Cells ---- */

enum { MOST_ACTIVATIONS = 3, MOST_WAYS = 2 };

/* One direction's weights and settings. A gate is a run of `width` columns. */
typedef struct Cell {
    Dim width;
    Value *weight;         /* [width, gates * width] */
    Value *candidate_bias; /* of a GRU's state, if it is added before the reset; else NULL */
    Value *peepholes;      /* [3 * width], or NULL */
    Activation f[MOST_ACTIVATIONS];
    double clip; /* 0 if there is none */
    bool linear_before_reset, input_forget;
} Cell;

static Value *gates(Builder *b, const Cell *cell, Value *x, int first, int count) {
    return ir_slice_axis(b, x, value_rank(x) - 1, dim_times(cell->width, first), 1,
                         dim_times(cell->width, count));
}

static Value *gate(Builder *b, const Cell *cell, Value *x, int index) {
    return gates(b, cell, x, index, 1);
}

static Value *opened(Builder *b, const Cell *cell, int function, Value *x) {
    if (cell->clip > 0)
        x = ir_binary_number(b, "min", ir_binary_number(b, "max", x, -cell->clip), cell->clip);
    return activated(b, cell->f[function], x);
}

static void advance_rnn(Builder *b, const void *context, Value *input, Value *states[2]) {
    const Cell *cell = context;
    states[0] = opened(b, cell, 0, ir_add(b, input, ir_matmul(b, states[0], cell->weight)));
}

static void advance_gru(Builder *b, const void *context, Value *input, Value *states[2]) {
    enum { UPDATE, RESET, CANDIDATE };
    const Cell *cell = context;
    int early = cell->linear_before_reset ? 3 : 2;
    Value *product = ir_matmul(b, states[0], gates(b, cell, cell->weight, 0, early));
    Value *sum = ir_add(b, gates(b, cell, input, 0, early), product), *recalled;
    Value *kept = opened(b, cell, 0, gate(b, cell, sum, UPDATE));
    Value *reset = opened(b, cell, 0, gate(b, cell, sum, RESET));
    if (cell->linear_before_reset) {
        recalled = gate(b, cell, product, CANDIDATE);
        if (cell->candidate_bias) recalled = ir_add(b, recalled, cell->candidate_bias);
        recalled = ir_mul(b, reset, recalled);
    } else {
        recalled = ir_mul(b, reset, states[0]);
        recalled = ir_matmul(b, recalled, gate(b, cell, cell->weight, CANDIDATE));
    }
    Value *candidate = opened(b, cell, 1, ir_add(b, gate(b, cell, input, CANDIDATE), recalled));
    states[0] = ir_add(b, candidate, ir_mul(b, kept, ir_sub(b, states[0], candidate)));
}

static Value *lstm_gate(Builder *b, const Cell *cell, Value *sum, int index, Value *memory) {
    Value *x = gate(b, cell, sum, index);
    if (cell->peepholes) x = ir_add(b, x, ir_mul(b, gate(b, cell, cell->peepholes, index), memory));
    return opened(b, cell, 0, x);
}

static void advance_lstm(Builder *b, const void *context, Value *input, Value *states[2]) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    const Cell *cell = context;
    Value *sum = ir_add(b, input, ir_matmul(b, states[0], cell->weight));
    Value *admitted = lstm_gate(b, cell, sum, INPUT, states[1]);
    Value *kept =
        cell->input_forget ? one_minus(b, admitted) : lstm_gate(b, cell, sum, FORGET, states[1]);
    kept = ir_mul(b, kept, states[1]);
    Value *candidate = opened(b, cell, 1, gate(b, cell, sum, CANDIDATE));
    states[1] = ir_add(b, kept, ir_mul(b, admitted, candidate));
    Value *shown = lstm_gate(b, cell, sum, OUTPUT, states[1]);
    states[0] = ir_mul(b, shown, activated(b, cell->f[2], states[1]));
}

/* ---- The layer ---- */

typedef struct Kind {
    void (*advance)(Builder *b, const void *cell, Value *input, Value *states[2]);
    int gates, states, activations;
    Curve defaults[MOST_ACTIVATIONS];
} Kind;

/* The operands, in at least f32, with time and direction before the batch. */
typedef struct Layer {
    const Kind *kind;
    int ways;
    bool is_reversed, batch_first;
    Value *x, *input_weights, *state_weights, *biases, *peepholes, *lengths, *states[2];
    Cell cells[MOST_WAYS];
} Layer;

static void read_activations(Node *n, Layer *layer) {
    Strings names = arg_strings(n, "activations");
    Tensor alphas = arg_numbers(n, "activation_alpha"), betas = arg_numbers(n, "activation_beta");
    int each = layer->kind->activations, count = each * layer->ways, taken[2] = {0};
    if (names.count && names.count != count && names.count != each * MOST_WAYS)
        node_error(n, "expected %d activations, found %d", count, names.count);
    for (int i = 0; i < count; i++) {
        Activation *f = &layer->cells[i / each].f[i % each];
        f->curve = i < names.count ? curve_named(n, names.at[i]) : layer->kind->defaults[i % each];
        int parameters = curves[f->curve].parameters;
        f->alpha = next_parameter(&alphas, &taken[0], parameters > 0, curves[f->curve].alpha);
        f->beta = next_parameter(&betas, &taken[1], parameters > 1, curves[f->curve].beta);
    }
}

/* NULL if it is left out. */
static Value *shaped(Node *n, const char *name, Dims shape) {
    Value *x = arg_optional(n, name);
    if (!x) return NULL;
    bool ok = node_check_rank(n, x, shape.count, shape.count);
    for (int i = 0; ok && i < shape.count; i++)
        ok = ir_require(n->b, value_dim(x, i), RELATION_EQUAL, shape.at[i],
                        "the size of its %s on axis %d", name, i);
    return ok ? widened(n->b, ir_reshape(n->b, x, shape)) : ir_poison(n->b);
}

static Value *read_lengths(Node *n, Dim steps, Dim batch) {
    Builder *b = n->b;
    if (!arg_given(n, "sequence_lens")) return NULL;
    Value *lengths = ir_cast(b, arg_value(n, "sequence_lens"), I64);
    lengths = ir_reshape(b, lengths, DIMS(batch, dim_of(1)));
    return checked_below(b, lengths, dim_plus(steps, 1), "expected a length within the input");
}

static Value *read_state(Node *n, const Layer *layer, const char *name, Dim width) {
    Dims shape = DIMS(dim_of(layer->ways), value_dim(layer->x, 1), width);
    Ints order = layer->batch_first ? INTS(1, 0, 2) : INTS(0, 1, 2);
    Value *state = shaped(n, name, dims_permute(shape, order));
    if (state) return ir_transpose(n->b, state, order);
    return ir_broadcast(n->b, number_like(n->b, layer->x, 0), shape);
}

static bool read_layer(Node *n, Layer *layer) {
    enum { FORWARD, REVERSE, BOTH };
    Builder *b = n->b;
    int direction = arg_choice(n, "direction", "forward|reverse|bidirectional");
    layer->ways = direction == BOTH ? 2 : 1;
    layer->is_reversed = direction == REVERSE;
    layer->batch_first = arg_bool(n, "layout", false);
    const Value *recurrence = arg_value(n, "R");
    Value *x = widened(b, arg_value(n, "x"));
    if (n->has_poison || !node_check_rank(n, x, 3, 3) || !node_check_rank(n, recurrence, 3, 3) ||
        value_is_poison(arg_value(n, "W")))
        return false;

    Dim width = value_dim(recurrence, 2), ways = dim_of(layer->ways);
    if (arg_given(n, "hidden_size")) width = dim_of(arg_int(n, "hidden_size", 0));
    Dim rows = dim_times(width, layer->kind->gates);
    layer->x = x = layer->batch_first ? move_axis(b, x, 1, 0) : x;
    layer->state_weights = shaped(n, "R", DIMS(ways, rows, width));
    if (value_is_poison(layer->state_weights)) return false;
    layer->input_weights = shaped(n, "W", DIMS(ways, rows, value_dim(x, 2)));
    layer->biases = shaped(n, "B", DIMS(ways, dim_times(rows, 2)));
    layer->peepholes = shaped(n, "P", DIMS(ways, dim_times(width, 3)));
    layer->lengths = read_lengths(n, value_dim(x, 0), value_dim(x, 1));
    for (int i = 0; i < layer->kind->states; i++)
        layer->states[i] = read_state(n, layer, i ? "initial_c" : "initial_h", width);
    layer->cells[0] = layer->cells[1] =
        (Cell){width, .clip = arg_float(n, "clip", 0),
               .linear_before_reset =
                   layer->kind->advance == advance_gru && arg_bool(n, "linear_before_reset", false),
               .input_forget = layer->kind->states == 2 && arg_bool(n, "input_forget", false)};
    read_activations(n, layer);
    return true;
}

static Value *matrix_of(Builder *b, Value *weights, int way) {
    return ir_transpose(b, take_index(b, weights, 0, way), INTS(1, 0));
}

/* All that the state's bias can join is added to the input, outside the loop. */
static Value *input_bias(Builder *b, Cell *cell, Value *biases, int count) {
    Value *of_input = gates(b, cell, biases, 0, count),
          *of_state = gates(b, cell, biases, count, count);
    if (cell->linear_before_reset) {
        cell->candidate_bias = gate(b, cell, of_state, 2);
        Value *early = gates(b, cell, of_state, 0, 2);
        of_state = ir_pad(b, early, number_like(b, early, 0), DIMS(dim_of(0)), DIMS(cell->width));
    }
    return ir_add(b, of_input, of_state);
}

/* Fills `results` with the outputs and the last states, each with an axis for the direction. */
static void run_one_way(Builder *b, const Layer *layer, int way, Value *results[3]) {
    const Kind *kind = layer->kind;
    Cell cell = layer->cells[way];
    cell.weight = matrix_of(b, layer->state_weights, way);
    if (layer->peepholes) cell.peepholes = take_index(b, layer->peepholes, 0, way);
    Value *inputs = ir_matmul(b, layer->x, matrix_of(b, layer->input_weights, way));
    if (layer->biases) {
        Value *biases = take_index(b, layer->biases, 0, way);
        inputs = ir_add(b, inputs, input_bias(b, &cell, biases, kind->gates));
    }
    Sweep sweep = {kind->advance, &cell, way == 1 || layer->is_reversed, layer->lengths};
    for (int i = 0; i < kind->states; i++)
        sweep.states[i] = take_index(b, layer->states[i], 0, way);
    results[0] = insert_axis(b, ir_sweep(b, &sweep, inputs), 1);
    for (int i = 0; i < kind->states; i++) {
        Value *last = sweep.states[i];
        /* An empty sequence has no last output. */
        if (layer->lengths) last = only_where(b, last, is_above(b, layer->lengths, 0));
        results[1 + i] = insert_axis(b, last, 0);
    }
}

static Value *recurrent(Node *n, const Kind *kind) {
    Builder *b = n->b;
    Layer layer = {kind};
    if (!read_layer(n, &layer)) return node_skip(n);
    Value *parts[MOST_WAYS][3] = {0}, *results[3];
    for (int way = 0; way < layer.ways; way++) run_one_way(b, &layer, way, parts[way]);
    for (int i = 0; i <= kind->states; i++) {
        int direction_axis = i == 0;
        Value *ways[] = {parts[0][i], parts[1][i]};
        Value *y = ir_concat(b, (Values){ways, layer.ways}, direction_axis);
        if (layer.batch_first) y = move_axis(b, y, direction_axis + 1, 0);
        results[i] = cast_like(b, y, arg_value(n, "x"));
    }
    return node_results(n, (Values){results, 1 + kind->states});
}

static Value *rnn(Node *n) { return recurrent(n, &(Kind){advance_rnn, 1, 1, 1, {TANH}}); }
static Value *gru(Node *n) { return recurrent(n, &(Kind){advance_gru, 3, 1, 2, {SIGMOID, TANH}}); }

static Value *lstm(Node *n) {
    return recurrent(n, &(Kind){advance_lstm, 4, 2, 3, {SIGMOID, TANH, TANH}});
}

const OnnxImporter onnx_recurrent_importers[] = {
    {"GRU(x, W, R, B, sequence_lens, initial_h)", 1, gru},
    {"LSTM(x, W, R, B, sequence_lens, initial_h, initial_c, P)", 1, lstm},
    {"RNN(x, W, R, B, sequence_lens, initial_h)", 1, rnn},
    {0},
};
