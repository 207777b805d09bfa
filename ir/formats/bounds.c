#include "ir/formats/bounds.h"

#include <string.h>

#include "ir/ops/control.h"

Bound bound_of(Value *value) {
    Dim items[MAX_KNOWN];
    int count = 0;
    bool is_known = value_known_elements(value, items, &count) && count == 1;
    return is_known ? (Bound){NULL, items[0]} : (Bound){value};
}

Value *bound_value(Builder *b, Bound bound) {
    return bound.value ? bound.value : ir_dim(b, I64, bound.known);
}

static void add_elements(Node *n, Bounds *bounds, Value *list) {
    Dim count = dims_product(value_shape(list));
    if (!dim_is_constant(count) || count.constant > MAX_RANK - bounds->count) {
        node_error(n, "expected at most %d bounds, found %s", MAX_RANK, ir_type_name(n->b, list));
        return;
    }
    /* The lowest number, which means "to the start", is no Dim. */
    const Tensor *constant = value_constant(list);
    if (constant && constant->data) {
        for (int i = 0; i < count.constant; i++) {
            int64_t item = tensor_get_int(constant, i);
            bounds->at[bounds->count++].known = dim_of(item + (item == INT64_MIN));
        }
        return;
    }
    list = ir_cast(n->b, ir_reshape(n->b, list, DIMS(count)), I64);
    for (int i = 0; i < count.constant; i++) {
        Value *item = ir_slice_axis(n->b, list, 0, dim_of(i), 1, dim_of(1));
        bounds->at[bounds->count++] = bound_of(ir_reshape(n->b, item, (Dims){0}));
    }
}

static bool is_left_to_run_time(const Node *n, const char *name) {
    Dim items[MAX_KNOWN];
    int count = 0;
    for (int i = 0; i < n->arguments.count; i++) {
        const Argument *argument = &n->arguments.items[i];
        for (int k = 0; k < argument->values.count && !strcmp(argument->name, name); k++)
            if (!value_known_elements(argument->values.at[k], items, &count)) return true;
    }
    return false;
}

Bounds arg_bounds(Node *n, const char *name) {
    Bounds bounds = {0};
    if (!is_left_to_run_time(n, name)) {
        Dims known = arg_dims(n, name);
        for (; bounds.count < known.count; bounds.count++)
            bounds.at[bounds.count].known = known.at[bounds.count];
        return bounds;
    }
    Values lists = arg_values(n, name);
    for (int i = 0; i < lists.count; i++) {
        /* Exporters stack the bounds, of which some may be known. */
        const Op *stack = value_rank(lists.at[i]) == 1 ? value_op_if(lists.at[i], "concat") : NULL;
        if (!stack) add_elements(n, &bounds, lists.at[i]);
        for (int k = 0; stack && k < op_operand_count(stack); k++)
            add_elements(n, &bounds, op_operand(stack, k));
    }
    return bounds;
}

Dims arg_sizes(Node *n, const char *name) {
    Bounds bounds = arg_bounds(n, name);
    Dims sizes = {bounds.count};
    for (int i = 0; i < sizes.count; i++)
        sizes.at[i] =
            bounds.at[i].value ? ir_bind_size(n->b, bounds.at[i].value) : bounds.at[i].known;
    return sizes;
}

Value *checked_unless_known(Builder *b, Value *x, Value *ok, const char *message) {
    Bound known = bound_of(ok);
    return !known.value && dim_is(known.known, 1) ? x : ir_check(b, x, ok, message);
}

static Value *from_the_end_if_negative(Builder *b, Value *index, Dim size) {
    Value *is_negative = ir_binary_number(b, "lt", index, 0);
    /* "To the end" is the largest number, which must not overflow. */
    Value *wrapped = ir_add(b, ir_binary_number(b, "min", index, 0), ir_dim(b, I64, size));
    return ir_select(b, is_negative, wrapped, index);
}

Value *index_into(Node *n, Value *index, Dim size) {
    Builder *b = n->b;
    Value *above = ir_binary(b, "le", ir_dim(b, I64, dim_times(size, -1)), index);
    Value *below = ir_binary(b, "lt", index, ir_dim(b, I64, size));
    const char *message =
        arena_printf(n->arena, "expected an index into %s elements", dim_string(n->arena, size));
    index = checked_unless_known(b, index, ir_binary(b, "and", above, below), message);
    return from_the_end_if_negative(b, index, size);
}

Value *clamped_position(Builder *b, Bound bound, Dim size, int64_t low) {
    if (!bound.value && dim_is_constant(bound.known))
        bound.known = dim_max(dim_min(bound.known, dim_of(MAX_ELEMENTS)), dim_of(-MAX_ELEMENTS));
    Value *position = from_the_end_if_negative(b, bound_value(b, bound), size);
    position = ir_binary_number(b, "max", position, (double)low);
    return ir_binary(b, "min", position, ir_dim(b, I64, dim_plus(size, low)));
}

Span span_between(Builder *b, Value *first, Value *end, int64_t step) {
    Value *distance = step < 0 ? ir_sub(b, first, end) : ir_sub(b, end, first);
    distance = ir_binary_number(b, "max", distance, 0);
    double stride = (double)(step < 0 ? -step : step);
    if (stride == 1) return (Span){first, distance};
    distance = ir_binary_number(b, "add", distance, stride - 1);
    return (Span){first, ir_binary_number(b, "div", distance, stride)};
}

Value *slice_span(Builder *b, Value *x, int axis, Span span, int64_t step) {
    Value *offsets = ir_iota(b, DIMS(ir_bind_size(b, span.count)), 0);
    if (step != 1) offsets = ir_binary_number(b, "mul", offsets, (double)step);
    return ir_gather(b, x, ir_add(b, offsets, span.first), axis);
}

Value *slice_between(Builder *b, Value *x, int axis, Dim first, Dim end, int64_t step) {
    Dim distance = step < 0 ? dim_sub(first, end) : dim_sub(end, first);
    Dim count = dim_ceil_div(dim_max(distance, dim_of(0)), dim_of(step < 0 ? -step : step));
    return ir_slice_axis(b, x, axis, dim_is(count, 0) ? dim_of(0) : first, step, count);
}

Value *slice_at(Builder *b, Value *x, int axis, Dim index) {
    Dim size = value_dim(x, axis);
    if (dim_proves_lt(index, dim_of(0))) index = dim_add(index, size);
    if (!ir_require(b, index, RELATION_AT_LEAST, dim_of(0), "the index on axis %d", axis) ||
        !ir_require(b, size, RELATION_AT_LEAST, dim_plus(index, 1), "the size of axis %d", axis))
        return ir_poison(b);
    return ir_slice_axis(b, x, axis, index, 1, dim_of(1));
}
