#include "ir/formats/paddle/ops/array.h"

#include <string.h>

#include "ir/formats/bounds.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"
#include "ir/ops/rounds.h"

typedef struct Array {
    Value *items, *row_counts;
} Array;

static Value *zeros(Builder *b, DType dtype, Dims shape) {
    return ir_broadcast(b, ir_scalar(b, dtype, 0), shape);
}

Value *empty_array(Builder *b) { return zeros(b, F32, DIMS(dim_of(0))); }

static Array array_operand(Node *n) {
    Values halves = arg_values(n, "array");
    if (halves.count == 2 && value_rank(halves.at[0]) > 0 && value_rank(halves.at[1]) == 1)
        return (Array){halves.at[0], halves.at[1]};
    node_error(n, "expected a tensor array as its operand");
    return (Array){empty_array(n->b), empty_array(n->b)};
}

static Value *array_result(Node *n, Array array) {
    Value *halves[] = {array.items, array.row_counts};
    return node_results(n, (Values){arena_copy(n->arena, (void *)halves, sizeof halves), 2});
}

static bool is_ragged(const Builder *b, Array array) {
    return value_rank(array.items) > 1 &&
           dims_are_found(builder_program(b), DIMS(value_dim(array.items, 1)));
}

static Value *create(Node *n) {
    Value *empty = empty_array(n->b);
    return array_result(n, (Array){empty, empty});
}

static Value *copy(Node *n) { return array_result(n, array_operand(n)); }

static Value *length(Node *n) { return ir_dims(n->b, DIMS(value_dim(array_operand(n).items, 0))); }

/* ---- Writing ---- */

static Value *extended(Builder *b, Value *x, int axis, Dim extra) {
    Dims low = dims_repeat(value_rank(x), dim_of(0)), high = low;
    high.at[axis] = extra;
    return ir_pad(b, x, ir_scalar(b, value_dtype(x), 0), low, high);
}

static Value *with_room(Builder *b, Value *x, int axis, Dim room) {
    Value *padded = extended(b, x, axis, dim_sub(room, value_dim(x, axis)));
    return value_is_poison(padded)
               ? padded
               : ir_reshape(b, padded, spliced_shape(x, axis, axis + 1, DIMS(room)));
}

/* Gives the items and the new `item` one shape. While there are none, they may have any sizes. */
static Value *fitted(Node *n, Value *items, Value **item) {
    Builder *b = n->b;
    Dim count = value_dim(items, 0);
    int rank = value_rank(items);
    if (dim_is(count, 0))
        return zeros(b, value_dtype(*item), dims_join(DIMS(count), value_shape(*item)));
    if (!node_check_rank(n, *item, rank - 1, rank - 1)) return ir_poison(b);
    if (rank > 1 && !dim_equal(value_dim(items, 1), value_dim(*item, 0))) {
        /* Found even where it is known, since that is what marks the array as ragged. */
        Dim room = program_found_size(builder_program(b));
        Value *most = ir_dim(b, I64, dim_max(value_dim(items, 1), value_dim(*item, 0)));
        ir_create(b, "bind_size", VALUES(most), ATTRS(attr_dims("binds", DIMS(room))), NULL);
        items = with_room(b, items, 1, room);
        *item = with_room(b, *item, 0, room);
    }
    Dims shape = dims_join(DIMS(count), value_shape(*item));
    for (int axis = 2; axis < rank; axis++)
        ir_require(b, dim_mul(count, shape.at[axis]), RELATION_EQUAL,
                   dim_mul(count, value_dim(items, axis)),
                   "the items of an array must agree on axis %d", axis - 1);
    return ir_reshape(b, items, shape);
}

static Value *appended(Builder *b, Value *stack, Value *item) {
    Value *layer = insert_axis(b, item, 0);
    return dim_is(value_dim(stack, 0), 0) ? layer : ir_concat(b, VALUES(stack, layer), 0);
}

/* Writing past the end makes the array longer. */
static Value *write_item(Node *n) {
    Builder *b = n->b;
    Value *item = arg_value(n, "x"), *index = arg_scalar(n, "i", I64, 0);
    Value *rows = ir_dim(b, I64, value_rank(item) ? value_dim(item, 0) : dim_of(1));
    Array array = array_operand(n);
    Value *items = fitted(n, array.items, &item), *counts = ir_cast(b, array.row_counts, I64);
    if (value_is_poison(items) || value_is_poison(index)) return ir_poison(b);
    Dim count = value_dim(items, 0);
    Bound bound = bound_of(index);
    if (!bound.value && dim_equal(bound.known, count)) {
        items = appended(b, items, item);
        return array_result(n, (Array){items, appended(b, counts, rows)});
    }
    Value *is_valid = ir_binary(b, "le", ir_integer(b, I64, 0), index);
    index = checked_unless_known(b, index, is_valid, "expected an index that is not negative");
    Value *missing = ir_sub(b, index, ir_dim(b, I64, dim_plus(count, -1)));
    Dim extra = ir_bind_size(b, ir_binary_number(b, "max", missing, 0));
    items = with_row(b, extended(b, items, 0, extra), index, item);
    return array_result(n, (Array){items, with_row(b, extended(b, counts, 0, extra), index, rows)});
}

/* ---- Reading ---- */

static Value *read_item(Node *n) {
    Builder *b = n->b;
    Array array = array_operand(n);
    Value *index = index_into(n, arg_scalar(n, "i", I64, 0), value_dim(array.items, 0));
    Value *item = ir_gather(b, array.items, index, 0);
    if (!is_ragged(b, array)) return item;
    Dim rows = ir_bind_size(b, ir_gather(b, array.row_counts, index, 0));
    return ir_slice_axis(b, item, 0, dim_of(0), 1, rows);
}

static Value *slice_item(Node *n) {
    if (arg_ints(n, "decrease_axis").count != 1) node_refuse(n, "unsupported slice of an array");
    return read_item(n);
}

static Value *sum_of_rows(Builder *b, Value *x) {
    return drop_axes(b, ir_reduce(b, "reduce_sum", x, INTS(0)), INTS(0));
}

/* Each row of the result is found by skipping the padding of the items that end before it. */
static Value *without_padding(Builder *b, Array array) {
    Dim count = value_dim(array.items, 0);
    Value *zero = ir_integer(b, I64, 0), *order = ir_iota(b, DIMS(count), 0);
    Value *counts = ir_reshape(b, array.row_counts, DIMS(count, dim_of(1)));
    Value *is_earlier = ir_binary(b, "le", insert_axis(b, order, 1), order);
    Value *ends = insert_axis(b, sum_of_rows(b, ir_select(b, is_earlier, counts, zero)), 1);
    Value *padding = ir_sub(b, ir_dim(b, I64, value_dim(array.items, 1)), counts);
    Value *rows = ir_iota(b, DIMS(ir_bind_size(b, sum_of_rows(b, counts))), 0);
    Value *skipped = sum_of_rows(b, ir_select(b, ir_binary(b, "le", ends, rows), padding, zero));
    Value *padded = merge_axes(b, array.items, 0, 2);
    return ir_gather(b, padded, ir_add(b, rows, skipped), 0);
}

/* The items of a ragged array, which must have turned out to agree. */
static Value *even_items(Builder *b, Array array) {
    Value *counts = array.row_counts;
    Value *most = ir_binary_number(b, "max", ir_reduce(b, "reduce_max", counts, INTS(0)), 0);
    counts = ir_check(b, counts, ir_binary(b, "eq", counts, most),
                      "expected the items of the array to have the same first size");
    most = ir_binary_number(b, "max", ir_reduce(b, "reduce_max", counts, INTS(0)), 0);
    return ir_slice_axis(b, array.items, 1, dim_of(0), 1, ir_bind_size(b, most));
}

static Value *to_tensor(Node *n) {
    Builder *b = n->b;
    Array array = array_operand(n);
    bool stacks = arg_bool(n, "use_stack", false);
    int axis = arg_axis(n, "axis", 0, value_rank(array.items) - !stacks);
    if (!node_check_rank(n, array.items, stacks ? 1 : 2, MAX_RANK)) return ir_poison(b);
    if (is_ragged(b, array) && !stacks && axis == 0) return without_padding(b, array);
    Value *items = move_axis(b, is_ragged(b, array) ? even_items(b, array) : array.items, 0, axis);
    return stacks ? items : merge_axes(b, items, axis, axis + 2);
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

/* ---- Ops that are not only for arrays ---- */

static bool reads_array(Arena *arena, const SourceOp *op) {
    Variables operands = slot_variables(arena, op->inputs);
    for (int i = 0; i < operands.count; i++)
        if (operands.items[i]->is_array) return true;
    return false;
}

const Importer *array_importer(Arena *arena, const SourceOp *op) {
    static const Importer assign = {copy, NULL, "assign(array: X)", "assign(array)"};
    static const Importer slice = {slice_item, NULL,
                                   "slice(array: Input, i: StartsTensor|StartsTensorList|starts, "
                                   "_: EndsTensor|EndsTensorList|ends|axes|infer_flags)",
                                   "slice(array, i, ends, _: ends|axes|infer_flags)"};
    if (!reads_array(arena, op)) return NULL;
    if (strcmp(op->type, "assign") == 0) return &assign;
    return strcmp(op->type, "slice") == 0 ? &slice : NULL;
}

bool misuses_array(Arena *arena, const SourceOp *op) {
    return !strstr(op->type, "array") && reads_array(arena, op);
}
