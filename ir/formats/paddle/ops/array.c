#include "ir/formats/paddle/ops/array.h"

#include <string.h>

#include "ir/formats/paddle/ops/axes.h"
#include "ir/formats/paddle/ops/bounds.h"
#include "ir/ops/control.h"

Value *empty_array(Builder *b) { return ir_broadcast(b, ir_scalar(b, F32, 0), DIMS(dim_of(0))); }

bool misuses_array(Arena *arena, const SourceOp *op) {
    if (strstr(op->type, "array") || !strcmp(op->type, "assign") || !strcmp(op->type, "slice"))
        return false;
    Variables operands = slot_variables(arena, op->inputs);
    for (int i = 0; i < operands.count; i++)
        if (operands.items[i]->is_array) return true;
    return false;
}

static Value *array_operand(Node *n) {
    Value *array = arg_value(n, "array");
    return node_check_rank(n, array, 1, MAX_RANK) ? array : empty_array(n->b);
}

static Value *create(Node *n) { return empty_array(n->b); }

static Value *length(Node *n) { return ir_dims(n->b, DIMS(value_dim(array_operand(n), 0))); }

/* The array, typed for items like `item`. While it is empty, its items may have any sizes. */
static Value *fitted(Node *n, Value *array, const Value *item) {
    Builder *b = n->b;
    Dim count = value_dim(array, 0);
    Dims shape = dims_join(DIMS(count), value_shape(item));
    if (dim_is(count, 0)) return ir_broadcast(b, ir_scalar(b, value_dtype(item), 0), shape);
    if (!node_check_rank(n, item, value_rank(array) - 1, value_rank(array) - 1))
        return ir_poison(b);
    for (int axis = 1; axis < shape.count; axis++)
        ir_require(b, dim_mul(count, shape.at[axis]), RELATION_EQUAL,
                   dim_mul(count, value_dim(array, axis)),
                   "the items of an array must agree on axis %d", axis - 1);
    return ir_reshape(b, array, shape);
}

/* Writing past the end makes the array longer. */
static Value *write_item(Node *n) {
    Builder *b = n->b;
    Value *item = arg_value(n, "x"), *index = arg_scalar(n, "i", I64, 0);
    Value *array = fitted(n, array_operand(n), item);
    if (value_is_poison(array) || value_is_poison(index)) return ir_poison(b);
    Dim count = value_dim(array, 0);
    Bound bound = bound_of(index);
    if (!bound.value && dim_equal(bound.known, count)) {
        Value *layer = insert_axis(b, item, 0);
        return dim_is(count, 0) ? layer : ir_concat(b, VALUES(array, layer), 0);
    }
    Value *is_valid = ir_binary(b, "le", ir_integer(b, I64, 0), index);
    index = checked_unless_known(b, index, is_valid, "expected an index that is not negative");
    Value *missing = ir_sub(b, index, ir_dim(b, I64, dim_plus(count, -1)));
    Dims low = dims_repeat(value_rank(array), dim_of(0)), high = low;
    high.at[0] = ir_bind_size(b, ir_binary_number(b, "max", missing, 0));
    array = ir_pad(b, array, ir_scalar(b, value_dtype(item), 0), low, high);
    return with_row(b, array, index, item);
}

static Value *read_item(Node *n) {
    Value *array = array_operand(n), *index = arg_scalar(n, "i", I64, 0);
    return ir_gather(n->b, array, index_into(n, index, value_dim(array, 0)), 0);
}

static Value *to_tensor(Node *n) {
    Value *array = array_operand(n);
    bool stacks = arg_bool(n, "use_stack", false);
    int axis = arg_axis(n, "axis", 0, value_rank(array) - !stacks);
    if (!node_check_rank(n, array, stacks ? 1 : 2, MAX_RANK)) return ir_poison(n->b);
    array = move_axis(n->b, array, 0, axis);
    return stacks ? array : merge_axes(n->b, array, axis, axis + 2);
}

const Importer array_importers[] = {
    {create, NULL, NULL, "create_array(_: dtype)"},
    {length, NULL, "lod_array_length(array: X)", "array_length(array)"},
    {read_item, NULL, "read_from_array(array: X, i: I)", "array_read(array, i)"},
    {read_item, NULL, NULL, "slice_array_dense(array, i)"},
    {to_tensor, NULL, "tensor_array_to_tensor(array: X)", "array_to_tensor(array)"},
    {write_item, NULL, "write_to_array(array: Array, i: I)", "array_write_(array, x, i)"},
    {0},
};
