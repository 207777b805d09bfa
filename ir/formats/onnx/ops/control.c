/* If, Loop and Scan. */
#include <string.h>

#include "ir/formats/blocks.h"
#include "ir/formats/onnx/onnx.h"
#include "ir/formats/onnx/ops/loop.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"

static Values part(Values values, int first, int end) {
    return (Values){values.at + first, end - first};
}

static Values joined(Arena *arena, Values head, Values tail) {
    Value **all = NEW_ARRAY(arena, Value *, head.count + tail.count);
    for (int i = 0; i < head.count + tail.count; i++)
        all[i] = i < head.count ? head.at[i] : tail.at[i - head.count];
    return (Values){all, head.count + tail.count};
}

static Value *one_element(Node *n, Value *x, DType dtype, const char *what) {
    if (!x || value_is_poison(x)) return x;
    Dim count = dims_product(value_shape(x));
    if (value_dtype(x) == dtype && (!dim_is_constant(count) || count.constant == 1))
        return ir_reshape(n->b, x, (Dims){0});
    return node_error(n, "expected one %s as its %s, found %s", dtype_name(dtype), what,
                      ir_type_name(n->b, x));
}

/* A body may have more outputs than the node asks for. */
static bool check_ports(Node *n, Subgraph subgraph, const char *name, int inputs, int outputs) {
    const Graph *graph = subgraph.graph;
    if (!graph) return false;
    if (graph->inputs.count == inputs && graph->outputs.count >= outputs) return true;
    node_refuse(n, "expected its %s to have %d inputs and %d outputs, found %d and %d", name,
                inputs, outputs, graph->inputs.count, graph->outputs.count);
    return false;
}

/* ---- If ---- */

/* The first result whose element type or rank differs between the arms; -1 if there is none. */
static int first_conflict(Values first, Values second) {
    for (int i = 0; i < first.count; i++)
        if (value_dtype(first.at[i]) != value_dtype(second.at[i]) ||
            value_rank(first.at[i]) != value_rank(second.at[i]))
            return i;
    return -1;
}

/* Whether the condition is that two sizes are equal. */
static bool compares_sizes(const Value *condition, Dim sizes[2]) {
    while (value_op_if(condition, "reshape")) condition = op_operand(value_op(condition), 0);
    const Op *op = value_op_if(condition, "eq");
    for (int i = 0; op && i < 2; i++) {
        Dim items[MAX_KNOWN];
        int count = 0;
        if (!value_known_elements(op_operand(op, i), items, &count) || count != 1) return false;
        sizes[i] = items[0];
    }
    return op != NULL;
}

/* PyTorch writes `squeeze` of an open size as a choice between two ranks. No value can have both,
 * so the size is required to be the one that the model tests for. */
static Value *assume_true(Node *n, Value *condition, Subgraph arm, const Value *x, const Value *y) {
    Dim sizes[2];
    if (!compares_sizes(condition, sizes))
        return node_error(n,
                          "its branches give %s and %s, and which one runs is not known until "
                          "the program does; --shape or --const may settle that",
                          ir_type_name(n->b, x), ir_type_name(n->b, y));
    ir_require(n->b, sizes[0], RELATION_EQUAL, sizes[1],
               "its branches differ in type, so without --shape it takes the first, for the size "
               "that it tests");
    return node_results(n, import_subgraph(n, arm, NO_VALUES));
}

static Value *choose_at_run_time(Node *n, Value *condition, const Subgraph arms[2]) {
    Block *outside = builder_block(n->b), *blocks[2];
    Values results[2];
    int count = onnx_output_count(n);
    for (int side = 0; side < 2; side++) {
        blocks[side] = block_create(block_function(outside));
        builder_append_to(n->b, blocks[side]);
        results[side] = part(import_subgraph(n, arms[side], NO_VALUES), 0, count);
        ir_return(n->b, results[side]);
    }
    builder_append_to(n->b, outside);
    bool ok = !any_poison(results[0]) && !any_poison(results[1]) && !value_is_poison(condition);
    int conflict = ok ? first_conflict(results[0], results[1]) : -1;
    if (conflict >= 0) {
        for (int side = 0; side < 2; side++) discard_block(blocks[side]);
        return assume_true(n, condition, arms[0], results[0].at[conflict], results[1].at[conflict]);
    }
    const Op *op = ok ? ir_if(n->b, condition, blocks[0], blocks[1]) : NULL;
    Value **chosen = NEW_ARRAY(n->arena, Value *, count);
    for (int i = 0; i < count; i++) chosen[i] = ir_result(n->b, op, i);
    return node_results(n, (Values){chosen, count});
}

/* A branch that cannot run is never typed, since it is often written for other shapes. */
static Value *branch(Node *n) {
    static const char *const names[] = {"then_branch", "else_branch"};
    Value *condition = one_element(n, arg_value(n, "condition"), BOOL, "condition");
    Subgraph arms[2];
    bool ok = true;
    for (int side = 0; side < 2; side++) {
        arms[side] = arg_graph(n, names[side]);
        ok &= check_ports(n, arms[side], names[side], 0, onnx_output_count(n));
    }
    if (!ok) return ir_poison(n->b);
    int64_t known = 0;
    if (!is_known_integer(condition, &known)) return choose_at_run_time(n, condition, arms);
    return node_results(n, import_subgraph(n, arms[known ? 0 : 1], NO_VALUES));
}

/* ---- Loop ---- */

/* The index and the condition are scalars, unless the body declares them as vectors. */
static Value *as_declared(Builder *b, Value *scalar, const Ox__Port *port) {
    const Ox__TensorType *type = port->type ? port->type->tensor : NULL;
    bool is_vector = type && type->shape && type->shape->n_sizes == 1;
    return is_vector ? insert_axis(b, scalar, 0) : scalar;
}

static Round loop_round(Node *n, const void *context, Value *index, Values state) {
    const Subgraph *body = context;
    Ox__Port *const *ports = body->graph->proto->inputs;
    Value *number = as_declared(n->b, index, ports[0]);
    Value *runs = as_declared(n->b, ir_integer(n->b, BOOL, true), ports[1]);
    Values outputs = import_subgraph(n, *body, joined(n->arena, VALUES(number, runs), state));
    return (Round){one_element(n, outputs.at[0], BOOL, "body's first output"),
                   part(outputs, 1, outputs.count)};
}

static Value *repeat(Node *n) {
    Value *limit = one_element(n, arg_optional(n, "count"), I64, "trip count");
    Value *starts = one_element(n, arg_optional(n, "condition"), BOOL, "condition");
    Values state = arg_given(n, "state") ? arg_values(n, "state") : NO_VALUES;
    Subgraph body = arg_graph(n, "body");
    int stacks = onnx_output_count(n) > state.count ? onnx_output_count(n) - state.count : 0;
    if (!check_ports(n, body, "body", 2 + state.count, 1 + state.count + stacks))
        return ir_poison(n->b);
    return node_results(n, build_loop(n, &(Loop){limit, starts, state, stacks, loop_round, &body}));
}

/* ---- Scan ---- */

typedef struct Scan {
    Subgraph body;
    Values state, sequences; /* the rounds go along the sequences' first axes */
    int stack_count;
    Tensor backward; /* by sequence; empty if none is */
    Dim length;
    Value *lengths; /* in opset 8, those of a batch; NULL if all are whole */
} Scan;

static int64_t item_or_zero(const Tensor *list, int i) {
    return i < tensor_count(list) ? tensor_get_int(list, i) : 0;
}

static Tensor arg_list_of(Node *n, const char *name, int count) {
    Tensor list = arg_numbers(n, name);
    if (tensor_count(&list) && tensor_count(&list) != count)
        node_refuse(n, "expected %d items in its %s, found %lld", count, name,
                    (long long)tensor_count(&list));
    return list;
}

static bool read_scan(Node *n, Scan *scan, const char *directions) {
    Values inputs = arg_values(n, "inputs");
    int64_t count = arg_int(n, "num_scan_inputs", 0);
    scan->body = arg_graph(n, "body");
    if (count < 1 || count > inputs.count) {
        node_refuse(n, "expected num_scan_inputs to be from 1 to %d, found %lld", inputs.count,
                    (long long)count);
        return false;
    }
    int states = inputs.count - (int)count;
    scan->state = part(inputs, 0, states);
    scan->sequences = part(inputs, states, inputs.count);
    scan->backward = arg_list_of(n, directions, (int)count);
    scan->stack_count = onnx_output_count(n) > states ? onnx_output_count(n) - states : 0;
    return check_ports(n, scan->body, "body", inputs.count, states + scan->stack_count);
}

/* The size that they must all have on that axis. */
static Dim common_size(Node *n, Values values, int axis, const char *what) {
    for (int i = 0; i < values.count; i++) {
        if (!node_check_rank(n, values.at[i], axis + 1, MAX_RANK)) return dim_of(1);
        ir_require(n->b, value_dim(values.at[i], axis), RELATION_EQUAL,
                   value_dim(values.at[0], axis), "its inputs must have one %s", what);
    }
    return value_dim(values.at[0], axis);
}

static Round scan_round(Node *n, const void *context, Value *index, Values state) {
    const Scan *scan = context;
    Value **items = NEW_ARRAY(n->arena, Value *, scan->sequences.count);
    for (int i = 0; i < scan->sequences.count; i++) {
        Value *at = index;
        if (item_or_zero(&scan->backward, i))
            at = ir_sub(n->b, ir_dim(n->b, I64, dim_plus(scan->length, -1)), index);
        items[i] = ir_gather(n->b, scan->sequences.at[i], at, 0);
    }
    Values inputs = joined(n->arena, state, (Values){items, scan->sequences.count});
    return (Round){NULL, import_subgraph(n, scan->body, inputs)};
}

static Values run_scan(Node *n, const Scan *scan) {
    Value *limit = ir_dim(n->b, I64, scan->length);
    return build_loop(n, &(Loop){limit, NULL, scan->state, scan->stack_count, scan_round, scan});
}

static Value *placed_stack(Node *n, Value *stack, bool is_backward, int64_t axis) {
    if (value_is_poison(stack)) return stack;
    Dim length = value_dim(stack, 0);
    if (is_backward) stack = ir_slice_axis(n->b, stack, 0, dim_plus(length, -1), -1, length);
    return move_axis(n->b, stack, 0, node_axis(n, axis, value_rank(stack)));
}

static Value *scan_along_axes(Node *n) {
    Scan scan = {0};
    if (!read_scan(n, &scan, "scan_input_directions")) return node_skip(n);
    Tensor input_axes = arg_list_of(n, "scan_input_axes", scan.sequences.count);
    int all_stacks = scan.body.graph->outputs.count - scan.state.count;
    Tensor output_axes = arg_list_of(n, "scan_output_axes", all_stacks);
    Tensor backward = arg_list_of(n, "scan_output_directions", all_stacks);
    Value **sequences = NEW_ARRAY(n->arena, Value *, scan.sequences.count);
    for (int i = 0; i < scan.sequences.count; i++) {
        Value *x = scan.sequences.at[i];
        int axis = node_axis(n, item_or_zero(&input_axes, i), value_rank(x));
        sequences[i] =
            node_check_rank(n, x, 1, MAX_RANK) ? move_axis(n->b, x, axis, 0) : ir_poison(n->b);
    }
    scan.sequences.at = sequences;
    scan.length = common_size(n, scan.sequences, 0, "length");

    Values results = run_scan(n, &scan);
    Value **stacks = NEW_ARRAY(n->arena, Value *, scan.stack_count);
    for (int i = 0; i < scan.stack_count; i++)
        stacks[i] = placed_stack(n, results.at[scan.state.count + i], item_or_zero(&backward, i),
                                 item_or_zero(&output_axes, i));
    return node_results(n, joined(n->arena, part(results, 0, scan.state.count),
                                  (Values){stacks, scan.stack_count}));
}

/* ---- Scan in opset 8, where every input has a batch axis ---- */

static Values rows_of(Node *n, Values batches, Value *index) {
    Value **rows = NEW_ARRAY(n->arena, Value *, batches.count);
    for (int i = 0; i < batches.count; i++) rows[i] = ir_gather(n->b, batches.at[i], index, 0);
    return (Values){rows, batches.count};
}

static Dim own_length(Builder *b, const Scan *batch, Value *index) {
    Value *length = ir_gather(b, batch->lengths, index, 0);
    Value *fits = ir_binary(b, "le", length, ir_dim(b, I64, batch->length));
    fits = ir_binary(b, "and", fits, ir_binary(b, "le", ir_integer(b, I64, 0), length));
    return ir_bind_size(b, ir_check(b, length, fits, "expected a length that the sequences have"));
}

static Value *padded_to(Builder *b, Value *stack, Dim length) {
    if (value_is_poison(stack)) return stack;
    Dims low = dims_repeat(value_rank(stack), dim_of(0)), high = low;
    high.at[0] = dim_sub(length, value_dim(stack, 0));
    return ir_pad(b, stack, ir_scalar(b, value_dtype(stack), 0), low, high);
}

static Round batch_round(Node *n, const void *context, Value *index, Values state) {
    (void)state;
    const Scan *batch = context;
    Scan one = *batch;
    one.state = rows_of(n, batch->state, index);
    one.sequences = rows_of(n, batch->sequences, index);
    if (batch->lengths) one.length = own_length(n->b, batch, index);
    Values results = run_scan(n, &one);
    Value **outputs = NEW_ARRAY(n->arena, Value *, results.count);
    for (int i = 0; i < results.count; i++)
        outputs[i] =
            i < one.state.count ? results.at[i] : padded_to(n->b, results.at[i], batch->length);
    return (Round){NULL, {outputs, results.count}};
}

static Value *scan_batch(Node *n) {
    Scan scan = {.lengths = arg_optional(n, "sequence_lens")};
    if (!read_scan(n, &scan, "directions")) return node_skip(n);
    Values batched = arg_values(n, "inputs");
    if (scan.lengths) batched = joined(n->arena, batched, VALUES(scan.lengths));
    scan.length = common_size(n, scan.sequences, 1, "length");
    Value *count = ir_dim(n->b, I64, common_size(n, batched, 0, "batch size"));
    Loop loop = {count, NULL, NO_VALUES, scan.state.count + scan.stack_count, batch_round, &scan};
    return node_results(n, build_loop(n, &loop));
}

const OnnxImporter onnx_control_importers[] = {
    {"If(condition)", 1, branch},
    {"Loop(count, condition, state...)", 1, repeat},
    {"Scan(sequence_lens, inputs...)", 8, scan_batch},
    {"Scan(inputs...)", 9, scan_along_axes},
    {0},
};

bool onnx_reserves(const char *type) {
    return !strcmp(type, "If") || !strcmp(type, "Loop") || !strcmp(type, "Scan");
}
