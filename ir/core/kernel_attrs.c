#include "ir/core/kernel_attrs.h"

#include <string.h>

bool attr_reaches_kernel(const Attr *attr) { return strcmp(attr->name, "offsets") != 0; }

Tensor attr_as_tensor(Arena *arena, const Attr *attr) {
    int64_t code = attr->kind == ATTR_DTYPE ? attr->dtype : 0;
    Tensor tensor = {I64, {0}, (void *)&attr->integer};
    switch (attr->kind) {
    case ATTR_FLOAT: tensor = (Tensor){F64, {0}, (void *)&attr->real}; break;
    case ATTR_DTYPE: tensor.data = &code; break;
    case ATTR_INTS: tensor = (Tensor){I64, INTS(attr->ints.count), (void *)attr->ints.at}; break;
    case ATTR_STRING:
        tensor = (Tensor){U8, INTS((int64_t)strlen(attr->string) + 1), (void *)attr->string};
        break;
    case ATTR_TENSOR: return attr->tensor;
    default: break;
    }
    tensor.data = arena_copy(arena, tensor.data, tensor_bytes(&tensor));
    return tensor;
}
