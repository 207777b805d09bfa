/* Ops that make a tensor from numbers and shapes. */
#include <math.h>

#include "ir/formats/bounds.h"
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"
#include "ir/ops/control.h"

static Value *filled(Node *n, Dims shape, DType default_dtype) {
    Value *value = arg_scalar(n, "value", arg_dtype(n, "dtype", default_dtype), 0);
    return ir_broadcast(n->b, value, shape);
}

/* In the program's arena, since a large constant keeps its data. */
static Value *converted(Node *n, const Tensor *numbers, DType dtype, Ints shape) {
    Tensor tensor = {dtype, shape};
    int64_t count = tensor_count(numbers);
    if (tensor_count(&tensor) != count)
        return node_error(n, "expected values for the shape %s, found %lld",
                          dims_string(n->arena, dims_of(shape)), (long long)count);
    if (!tensor_allocate(builder_arena(n->b), &tensor)) return node_error(n, "out of memory");
    for (int64_t i = 0; i < count; i++) {
        if (dtype_is_float(numbers->dtype))
            tensor_set_float(&tensor, i, tensor_get_float(numbers, i));
        else
            tensor_set_int(&tensor, i, tensor_get_int(numbers, i));
    }
    return ir_constant(n->b, tensor);
}

static Value *full(Node *n) {
    Dims shape = arg_sizes(n, "shape");
    Value *value = arg_scalar(n, "value", arg_dtype(n, "dtype", F32), 0);
    /* PIR passes attributes as tensors of shape [1], which their readers need as constants. */
    const Tensor *constant = value_constant(value);
    if (constant && dims_equal(shape, DIMS(dim_of(1))))
        return converted(n, constant, constant->dtype, INTS(1));
    return ir_broadcast(n->b, value, shape);
}

static Value *full_like(Node *n) {
    Value *x = arg_value(n, "x");
    return filled(n, value_shape(x), value_dtype(x));
}

static Value *full_batch_size_like(Node *n) {
    Dims like = value_shape(arg_value(n, "x")), shape = arg_dims(n, "shape");
    Dim batch = like.at[arg_axis(n, "input_dim_idx", 0, like.count)];
    shape.at[arg_axis(n, "output_dim_idx", 0, shape.count)] = batch;
    return filled(n, shape, F32);
}

static Value *assign_value(Node *n) {
    Tensor values = arg_numbers(n, "values");
    DType dtype = arg_dtype(n, "dtype", F32);
    return converted(n, &values, dtype, arg_ints(n, "shape"));
}

static Value *int_array(Node *n) {
    Tensor values = arg_numbers(n, "value");
    return converted(n, &values, arg_dtype(n, "dtype", I64), values.shape);
}

static Value *shape_as(Node *n, DType dtype) {
    return ir_cast(n->b, ir_dims(n->b, value_shape(arg_value(n, "x"))), dtype);
}

static Value *shape32(Node *n) { return shape_as(n, I32); }
static Value *shape64(Node *n) { return shape_as(n, I64); }

static Value *element_count(Node *n) {
    return ir_dim(n->b, I64, dims_product(value_shape(arg_value(n, "x"))));
}

/* A bound of a range: a whole number, which may depend on the open sizes. */
static bool whole_bound(Node *n, const char *name, Dim *bound) {
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!value_known_elements(arg_value(n, name), items, &count) || count != 1) return false;
    *bound = items[0];
    return true;
}

static Dim length_at_run_time(Node *n, double step) {
    Builder *b = n->b;
    Value *start = arg_scalar(n, "start", I64, 0), *end = arg_scalar(n, "end", I64, 0);
    Value *span = step > 0 ? ir_sub(b, end, start) : ir_sub(b, start, end);
    span = ir_binary_number(b, "add", ir_binary_number(b, "max", span, 0), fabs(step) - 1);
    return ir_bind_size(b, ir_binary_number(b, "div", span, fabs(step)));
}

static Dim range_length(Node *n) {
    Dim start, end;
    double step = arg_float(n, "step", 1);
    if (step == 0) node_error(n, "its step is 0");
    if (whole_bound(n, "start", &start) && whole_bound(n, "end", &end) && step == floor(step) &&
        fabs(step) >= 1 && fabs(step) < (double)MAX_ELEMENTS) {
        Dim span = step > 0 ? dim_sub(end, start) : dim_sub(start, end);
        return dim_max(dim_ceil_div(span, dim_of((int64_t)fabs(step))), dim_of(0));
    }
    bool is_whole = dtype_is_integer(value_dtype(arg_value(n, "start"))) &&
                    dtype_is_integer(value_dtype(arg_value(n, "end")));
    if (is_whole && step == floor(step) && fabs(step) >= 1) return length_at_run_time(n, step);
    double first = arg_float(n, "start", 0), span = arg_float(n, "end", 0) - first;
    /* The length is rounded as the elements are: 0.3 / 0.1 is 3 in f32. */
    bool is_single = value_dtype(arg_value(n, "step")) == F32;
    double length = ceil(is_single ? (float)span / (float)step : span / step);
    if (!(length < (double)MAX_ELEMENTS)) node_error(n, "its length is too large");
    return dim_of(length > 0 && length < (double)MAX_ELEMENTS ? (int64_t)length : 0);
}

static Value *range(Node *n) {
    Builder *b = n->b;
    DType dtype = arg_dtype(n, "dtype", value_dtype(arg_value(n, "start")));
    Value *index = ir_cast(b, ir_iota(b, DIMS(range_length(n)), 0), dtype);
    Value *offset = ir_mul(b, index, arg_scalar(n, "step", dtype, 1));
    return ir_add(b, offset, arg_scalar(n, "start", dtype, 0));
}

const Importer creation_importers[] = {
    {assign_value, NULL,
     "assign_value(values: values|fp32_values|fp64_values|int32_values|int64_values|bool_values)",
     "assign_value"},
    {assign_value, NULL, NULL, "assign_value_(output, _: output)"},
    {element_count, NULL, "size(x: Input)", "numel"},
    {full, NULL,
     "fill_constant(shape: ShapeTensor|ShapeTensorList|shape, value: ValueTensor|str_value|value)",
     "full|full_with_tensor(value, shape)"},
    {full_batch_size_like, NULL, "fill_constant_batch_size_like(x: Input, value: str_value|value)",
     "full_batch_size_like"},
    {full, NULL, "empty(shape: ShapeTensor|ShapeTensorList|shape)", "empty(shape)"},
    {full_like, NULL, "fill_any_like|fill_zeros_like", "full_like(x, value)"},
    {int_array, NULL, NULL, "full_int_array"},
    {range, NULL, "range(start: Start, end: End, step: Step)", "arange(start, end, step)"},
    {shape32, NULL, "shape(x: Input)", "shape"},
    {shape64, NULL, NULL, "shape64"},
    {0},
};
