/* Calling an op's C kernel. */
#include <string.h>

#include "ir/core/kernel_attrs.h"
#include "ir/interpreter/evaluate.h"

_Static_assert(sizeof((KernelTensor){0}.shape) == sizeof((Ints){0}.at),
               "a KernelTensor holds any shape");

static KernelTensor view_of(const Tensor *tensor, const char *name) {
    KernelTensor view = {tensor->data, tensor->dtype, tensor->shape.count, tensor_count(tensor),
                         .name = name};
    memcpy(view.shape, tensor->shape.at, sizeof(int64_t) * (size_t)view.rank);
    return view;
}

/* Weights are mapped from their file, where they may lie at any address. */
static bool align(const Evaluation *e, Tensor *tensor) {
    const void *data = tensor->data;
    if ((uintptr_t)data % (uintptr_t)dtype_size(tensor->dtype) == 0) return true;
    if (!evaluation_allocate(e, e->scratch, tensor)) return false;
    memcpy(tensor->data, data, tensor_bytes(tensor));
    return true;
}

static void add_attrs(const Evaluation *e, KernelCall *call) {
    KernelTensor *attrs = NEW_ARRAY(e->scratch, KernelTensor, op_attr_count(e->op));
    for (int i = 0; i < op_attr_count(e->op); i++) {
        Attr attr = *op_attr_at(e->op, i);
        if (!attr_reaches_kernel(&attr)) continue;
        if (attr.kind == ATTR_DIMS) attr = attr_ints(attr.name, evaluate_dims(e, attr.dims));
        Tensor tensor = attr_as_tensor(e->scratch, &attr);
        attrs[call->attr_count++] = view_of(&tensor, attr.name);
    }
    call->attrs = attrs;
}

bool evaluate_c_kernel(const Evaluation *e) {
    int operand_count = op_operand_count(e->op), result_count = op_result_count(e->op);
    KernelTensor *tensors = NEW_ARRAY(e->scratch, KernelTensor, operand_count + result_count);
    for (int i = 0; i < operand_count + result_count; i++) {
        Tensor tensor = i < operand_count ? e->operands[i] : e->result[i - operand_count];
        if (i < operand_count && !align(e, &tensor)) return false;
        tensors[i] = view_of(&tensor, NULL);
    }
    KernelCall call = {tensors, tensors + operand_count, NULL, operand_count, result_count};
    add_attrs(e, &call);
    const char *failure = op_def(e->op)->kernel->function(&call);
    return !failure || evaluation_error(e, "%s", failure);
}
