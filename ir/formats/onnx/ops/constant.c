/* Ops that only hand on a value. */
#include "ir/formats/onnx/import.h"
#include "ir/formats/onnx/ops/tables.h"

static Value *identity(Node *n) { return weight_copy(n, arg_value(n, "x")); }

static Value *listed(Node *n, const char *name, DType dtype, bool is_list) {
    Tensor numbers = arg_numbers(n, name);
    int64_t count = tensor_count(&numbers);
    Tensor tensor = {dtype, is_list ? INTS(count) : (Ints){0}};
    if (!is_list && count != 1) return node_error(n, "expected one number as its %s", name);
    tensor.data = NEW_ARRAY(builder_arena(n->b), int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        if (dtype == I64)
            tensor_set_int(&tensor, i, tensor_get_int(&numbers, i));
        else
            tensor_set_float(&tensor, i, tensor_get_float(&numbers, i));
    }
    return ir_constant(n->b, tensor);
}

static Value *constant(Node *n) {
    static const struct {
        const char *name;
        DType dtype;
        bool is_list;
    } lists[] = {{"value_float", F32},
                 {"value_floats", F32, true},
                 {"value_int", I64},
                 {"value_ints", I64, true}};
    ScopedAttrs attrs = onnx_node(n)->attrs;
    for (int i = 0; i < attrs.count; i++) {
        Stored stored = {attrs.items[i].proto->tensor, attrs.items[i].proto->sparse};
        if (is_stored(stored) && arg_given(n, attrs.items[i].name))
            return import_constant(n, stored);
    }
    for (int i = 0; i < COUNT_OF(lists); i++)
        if (arg_given(n, lists[i].name))
            return listed(n, lists[i].name, lists[i].dtype, lists[i].is_list);
    if (arg_given(n, "value_string") || arg_given(n, "value_strings"))
        return node_refuse(n, "unsupported element type string");
    return node_refuse(n, "expected an attribute that holds its value");
}

const OnnxImporter onnx_constant_importers[] = {
    {"Constant()", 1, constant},
    {"Identity", 1, identity},
    {0},
};
