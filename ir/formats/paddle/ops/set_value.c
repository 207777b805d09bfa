/* Assignment to a slice: each element of the result chooses between the old one and the new. */
#include "ir/formats/paddle/ops/index.h"
#include "ir/ops/axes.h"

static Value *listed_values(Node *n, DType dtype) {
    Tensor numbers = arg_numbers(n, "values"), tensor = {dtype, arg_ints(n, "shape")};
    if (tensor_count(&tensor) != tensor_count(&numbers) ||
        !tensor_allocate(builder_arena(n->b), &tensor))
        return node_error(n, "expected values for the shape %s, found %lld",
                          dims_string(n->arena, dims_of(tensor.shape)),
                          (long long)tensor_count(&numbers));
    for (int64_t i = 0; i < tensor_count(&numbers); i++) {
        if (dtype_is_float(numbers.dtype))
            tensor_set_float(&tensor, i, tensor_get_float(&numbers, i));
        else
            tensor_set_int(&tensor, i, tensor_get_int(&numbers, i));
    }
    return ir_constant(n->b, tensor);
}

/* The value broadcasts against the slice without its `dropped` axes, and with a new one in front
 * of each axis in `added`. This gives it x's axes instead. */
static Value *on_axes_of(Node *n, Value *value, int rank, Ints dropped, Ints added) {
    Dims given = value_shape(value), shape = dims_repeat(rank, dim_of(1));
    for (int i = given.count - 1, axis = rank - 1; i >= 0; i--) {
        bool is_added = added.count && added.at[added.count - 1] > axis;
        while (!is_added && axis >= 0 && ints_find(dropped, axis) >= 0) {
            axis--;
            is_added = added.count && added.at[added.count - 1] > axis;
        }
        added.count -= is_added;
        if (axis >= 0 && !is_added)
            shape.at[axis--] = given.at[i];
        else
            ir_require(n->b, given.at[i], RELATION_EQUAL, dim_of(1), "axis %d of the value", i);
    }
    return ir_reshape(n->b, value, shape);
}

/* The value's axis has the slice's length, or 1. */
static Span checked_against(Builder *b, Span span, Dim given) {
    if (dim_is(given, 1)) return span;
    Value *size = ir_dim(b, I64, given), *fits = ir_binary(b, "eq", span.count, size);
    fits = ir_binary(b, "or", fits, ir_binary_number(b, "eq", size, 1));
    fits = ir_binary(b, "or", fits, ir_binary_number(b, "eq", span.count, 0));
    span.count = checked_unless_known(b, span.count, fits, "expected a slice as long as the value");
    return span;
}

/* Spreads the value over one whole axis of x, and returns where on it the slice lies. */
static Value *spread(Builder *b, Value **value, int axis, Dim size, Span span, int64_t step) {
    Dim given = value_dim(*value, axis);
    span = checked_against(b, span, given);
    Value *offset = ir_sub(b, ir_iota(b, DIMS(size), 0), span.first);
    Value *item = step == 1 ? offset : ir_binary_number(b, "div", offset, (double)step);
    Value *inside = ir_binary(b, "le", ir_integer(b, I64, 0), item);
    inside = ir_binary(b, "and", inside, ir_binary(b, "lt", item, span.count));
    if (step != 1) {
        Value *on_step = ir_binary(b, "eq", ir_binary_number(b, "mul", item, (double)step), offset);
        inside = ir_binary(b, "and", inside, on_step);
    }
    int rank = value_rank(*value);
    if (!dim_proves_le(dim_of(1), given)) {
        /* A gather needs an element to read. */
        Dims low = dims_repeat(rank, dim_of(0)), high = low;
        high.at[axis] = dim_of(1);
        *value = ir_pad(b, *value, ir_scalar(b, value_dtype(*value), 0), low, high);
        item = ir_binary(b, "min", item, ir_dim(b, I64, dim_plus(given, -1)));
    }
    if (!dim_is(given, 1)) *value = ir_gather(b, *value, item, axis);
    return ir_align(b, inside, axis, rank);
}

static Value *set_value(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *value = arg_optional(n, "value");
    int rank = value_rank(x);
    Ints axes = arg_axes(n, "axes", rank), dropped = arg_axes(n, "decrease_axes", rank);
    Ints steps = arg_ints(n, "steps"), added = arg_ints(n, "none_axes");
    Bounds starts = arg_bounds(n, "starts"), ends = arg_bounds(n, "ends");
    if (value) {
        arg_given(n, "values");
        arg_given(n, "shape");
    }
    value = value ? ir_cast(b, value, value_dtype(x)) : listed_values(n, value_dtype(x));
    if (steps.count == 0) steps = ints_repeat(axes.count, 1);
    if (starts.count != axes.count || ends.count != axes.count || steps.count != axes.count)
        return node_error(n, "expected a start, an end and a step for each of %d axes", axes.count);
    if (axes.count && !node_check_rank(n, x, 1, MAX_RANK)) return ir_poison(b);

    value = on_axes_of(n, value, rank, dropped, added);
    Value *inside = ir_integer(b, BOOL, 1);
    for (int i = 0; i < axes.count && !value_is_poison(value); i++) {
        int axis = (int)axes.at[i];
        int64_t step = steps.at[i];
        Dim size = value_dim(x, axis);
        if (step == 0 || step < -MAX_ELEMENTS || step > MAX_ELEMENTS)
            return node_error(n, "its step is %lld", (long long)step);
        Span span;
        if (ints_find(dropped, axis) >= 0) {
            span.first = index_into(n, bound_value(b, starts.at[i]), size);
            span.count = ir_integer(b, I64, 1);
        } else {
            span = span_of(n, starts.at[i], ends.at[i], step, size, -1);
        }
        Value *on_axis = spread(b, &value, axis, size, span, step);
        inside = i ? ir_binary(b, "and", inside, on_axis) : on_axis;
    }
    return ir_select(b, inside, ir_broadcast(b, value, value_shape(x)), x);
}

static Value *increment(Node *n) {
    Value *x = arg_value(n, "x");
    return ir_add(n->b, x, arg_scalar(n, "value", value_dtype(x), 1));
}

const Importer set_value_importers[] = {
    {increment, NULL, "increment(value: step)", "increment|increment_"},
    {set_value, NULL,
     "set_value(x: Input, value: ValueTensor, starts: StartsTensorList|starts, "
     "ends: EndsTensorList|ends, steps: StepsTensorList|steps, _: dtype, "
     "values: values|fp32_values|fp64_values|fp16_values|int32_values|int64_values|bool_values)",
     "set_value|set_value_(x, starts, ends, steps)"},
    {set_value, NULL, NULL,
     "set_value_with_tensor|set_value_with_tensor_(x, value, starts, ends, steps)"},
    {0},
};
