/* Ops that make a value from nothing. */
#include "ir/ops/families.h"

static void infer_constant(Builder *b, const Op *op, Type *results) {
    (void)b;
    results[0] = tensor_type(&op_find_attr(op, "value")->tensor);
}

static void infer_param(Builder *b, const Op *op, Type *results) {
    const Param *param = program_find_param(builder_program(b), op_string(op, "name"));
    if (param)
        results[0] = tensor_type(param_tensor(param));
    else
        ir_error(b, "no param is called '%s'", op_string(op, "name"));
}

static void infer_dims(Builder *b, const Op *op, Type *results) {
    Dims values = op_dims(op, "values");
    for (int i = 0; i < values.count; i++)
        if (!dim_is_valid(values.at[i])) ir_error(b, "dims: item %d overflows", i);
    results[0] = (Type){I64, DIMS(dim_of(values.count))};
}

static void infer_iota(Builder *b, const Op *op, Type *results) {
    results[0] = (Type){I64, op_dims(op, "shape")};
    expect_axis(b, op, op_int(op, "axis"), results[0].shape.count);
}

const OpDef source_ops[] = {
    {"constant", "a small tensor, written in the op", CLASS_SOURCE,
     .attrs = ATTR_DEFS({"value", ATTR_TENSOR}), .infer = infer_constant},
    {"param", "the program's state of that name", CLASS_SOURCE,
     .attrs = ATTR_DEFS({"name", ATTR_STRING}), .infer = infer_param},
    {"dims", "sizes, as an i64 vector", CLASS_SOURCE, .attrs = ATTR_DEFS({"values", ATTR_DIMS}),
     .infer = infer_dims},
    {"iota", "each element's index along an axis, as i64", CLASS_SOURCE,
     .attrs = ATTR_DEFS({"shape", ATTR_DIMS}, {"axis", ATTR_INT, ATTR_DEFAULTED}),
     .infer = infer_iota},
    {0},
};

Value *ir_constant(Builder *b, Tensor tensor) {
    if (tensor_count(&tensor) < 0) return ir_error(b, "a constant is too large");
    if (tensor_count(&tensor) <= MAX_KNOWN)
        return ir_op(b, "constant", NO_VALUES, ATTRS(attr_tensor("value", tensor)));
    const char *name = builder_origin(b).variable;
    return ir_param(
        b, program_add_param(builder_program(b), name ? name : "constant", PARAM_CONSTANT, tensor));
}

Value *ir_scalar(Builder *b, DType dtype, double value) {
    Tensor tensor = {dtype, .data = &(int64_t){0}};
    tensor_set_float(&tensor, 0, value);
    return ir_constant(b, tensor);
}

Value *ir_integer(Builder *b, DType dtype, int64_t value) {
    Tensor tensor = {dtype, .data = &(int64_t){0}};
    tensor_set_int(&tensor, 0, value);
    return ir_constant(b, tensor);
}

Value *ir_full(Builder *b, Type type, double value) {
    return ir_broadcast(b, ir_scalar(b, type.dtype, value), type.shape);
}

Value *ir_param(Builder *b, const Param *param) {
    return ir_op(b, "param", NO_VALUES, ATTRS(attr_string("name", param_name(param))));
}

Param *op_param(const Op *op) {
    if (!op_is(op, "param") && !op_is(op, "store")) return NULL;
    return program_find_param(function_program(block_function(op_parent(op))),
                              op_string(op, "name"));
}

Value *ir_dims(Builder *b, Dims values) {
    return ir_op(b, "dims", NO_VALUES, ATTRS(attr_dims("values", values)));
}

Value *ir_dim(Builder *b, DType dtype, Dim value) {
    if (dim_is_constant(value) && dim_is_valid(value)) return ir_integer(b, dtype, value.constant);
    return ir_cast(b, ir_reshape(b, ir_dims(b, DIMS(value)), (Dims){0}), dtype);
}

Value *ir_iota(Builder *b, Dims shape, int axis) {
    return ir_op(b, "iota", NO_VALUES, ATTRS(attr_dims("shape", shape), attr_int("axis", axis)));
}
