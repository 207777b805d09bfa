/* Exporters compute sizes, scales and conditions in the graph, often through floats, and importers
 * need them while they build. The IR tracks only integers, so what else is small and follows from
 * literals is worked out here, node by node. Weights are never folded, so they can be trained. */
#include "ir/formats/onnx/import.h"

/* How many ops of one node are followed, which bounds the recursion. */
enum { MOST_FOLDED_OPS = 64 };

typedef struct Folder {
    Arena *arena;
    int budget;
} Folder;

static bool is_small(const Value *value) {
    Dims shape = value_shape(value);
    return dims_are_constant(shape) && dims_product(shape).constant <= MAX_KNOWN;
}

static bool tracked_tensor(Arena *arena, const Value *value, Tensor *tensor) {
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!value_known_elements(value, items, &count)) return false;
    *tensor =
        (Tensor){value_dtype(value), {value_rank(value)}, NEW_ARRAY(arena, int64_t, MAX_KNOWN)};
    for (int i = 0; i < value_rank(value); i++) tensor->shape.at[i] = value_dim(value, i).constant;
    for (int i = 0; i < count; i++) {
        if (!dim_is_constant(items[i])) return false;
        tensor_set_int(tensor, i, items[i].constant);
    }
    return true;
}

static bool can_interpret(const Op *op) {
    if (op_class(op) == CLASS_COMPOSITE || op_class(op) >= CLASS_STRUCTURE || op_is(op, "param"))
        return false;
    for (int i = 0; i < op_attr_count(op); i++)
        if (op_attr_at(op, i)->kind == ATTR_DIMS && !dims_are_constant(op_attr_at(op, i)->dims))
            return false;
    return true;
}

static bool evaluate(Folder *f, const Value *value, Tensor *tensor) {
    const Op *op = value_op(value);
    if (op_is(op, "constant")) {
        *tensor = *value_constant(value);
        return true;
    }
    if (!op || !is_small(value) || f->budget-- <= 0) return false;
    if (tracked_tensor(f->arena, value, tensor)) return true;
    if (!can_interpret(op)) return false;
    Tensor *operands = NEW_ARRAY(f->arena, Tensor, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++)
        if (!evaluate(f, op_operand(op, i), &operands[i])) return false;
    return interpret_op(f->arena, op, operands, tensor, NEW(f->arena, Diag));
}

/* ---- Dividing open sizes ---- */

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
    Folder f = {arena_create(), MOST_FOLDED_OPS};
    Tensor tensor;
    if (evaluate(&f, value, &tensor)) value = ir_constant(b, tensor);
    arena_destroy(f.arena);
    return value;
}
