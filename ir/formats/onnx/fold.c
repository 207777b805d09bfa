/* Exporters compute sizes, scales and conditions in the graph, often through floats, and importers
 * need them while they build. The IR tracks only integers, so what else is small and follows from
 * literals is worked out here, node by node. Weights stay, so that they can be trained. */
#include "ir/formats/evaluate.h"
#include "ir/formats/onnx/import.h"

static Dim one_larger(const void *context, Dim symbol) {
    (void)context;
    return dim_plus(symbol, 1);
}

/* Whether only an empty input can make `size` less than `least`. */
static bool holds_unless_empty(Builder *b, Dim size, int64_t least) {
    if (dim_proves_le(dim_of(least), size)) return true;
    return !dims_are_found(builder_program(b), DIMS(size)) &&
           dim_proves_le(dim_of(least), dim_translate(size, one_larger, NULL));
}

static bool known_pair(Builder *b, const Op *op, Dim *x, Dim *y, int *count) {
    Dims shape = value_shape(op_result(op, 0));
    for (int i = 0; i < 2; i++)
        if (!value_known_elements(op_operand(op, i), x, count)) return false;
    return value_known_elements(ir_broadcast(b, op_operand(op, 0), shape), x, count) &&
           value_known_elements(ir_broadcast(b, op_operand(op, 1), shape), y, count);
}

/* The IR does not track (h - 1) / 8 or (n * m) / n, which are other Dims where a size is 0. They
 * are how PyTorch writes sizes, so they are folded here, and the size is required not to be 0. */
static Value *divided_sizes(Builder *b, Value *value) {
    const Op *op = value_op(value);
    bool is_mod = op_is(op, "mod");
    Dim x[MAX_KNOWN], y[MAX_KNOWN];
    int count = 0;
    if (!(is_mod || op_is(op, "rem") || op_is(op, "div")) ||
        value_known_elements(value, x, &count) || !known_pair(b, op, x, y, &count) ||
        count > MAX_RANK)
        return value;
    for (int i = 0; i < count; i++)
        if (!holds_unless_empty(b, y[i], 1) || !(is_mod || holds_unless_empty(b, x[i], 0)))
            return value;
    Dims results = {count};
    for (int i = 0; i < count; i++) {
        ir_require(b, y[i], RELATION_AT_LEAST, dim_of(1), "a size to divide by");
        if (!is_mod) ir_require(b, x[i], RELATION_AT_LEAST, dim_of(0), "a size to divide");
        results.at[i] = op_is(op, "div") ? dim_div(x[i], y[i]) : dim_mod(x[i], y[i]);
    }
    return ir_cast(b, ir_reshape(b, ir_dims(b, results), value_shape(value)), value_dtype(value));
}

Value *folded(Builder *b, Value *value) {
    if (value_is_poison(value) || value_constant(value) || !is_small(value)) return value;
    value = divided_sizes(b, value);
    /* An exporter's small tables look like weights, but a size is not learned. */
    Through through = value_dtype(value) == I64 ? THROUGH_WEIGHTS : THROUGH_LITERALS;
    Arena *scratch = arena_create();
    Tensor tensor;
    if (evaluate_small(scratch, value, through, &tensor)) value = ir_constant(b, tensor);
    arena_destroy(scratch);
    return value;
}
