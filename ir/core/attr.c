#include "ir/core/attr.h"

#include <string.h>

Attr attr_int(const char *name, int64_t value) { return (Attr){name, ATTR_INT, .integer = value}; }

Attr attr_float(const char *name, double value) { return (Attr){name, ATTR_FLOAT, .real = value}; }

Attr attr_bool(const char *name, bool value) { return (Attr){name, ATTR_BOOL, .integer = value}; }

Attr attr_string(const char *name, const char *value) {
    return (Attr){name, ATTR_STRING, .string = value};
}

Attr attr_dtype(const char *name, DType value) { return (Attr){name, ATTR_DTYPE, .dtype = value}; }

Attr attr_ints(const char *name, Ints value) { return (Attr){name, ATTR_INTS, .ints = value}; }

Attr attr_dims(const char *name, Dims value) { return (Attr){name, ATTR_DIMS, .dims = value}; }

Attr attr_tensor(const char *name, Tensor value) {
    return (Attr){name, ATTR_TENSOR, .tensor = value};
}

const char *attr_kind_name(AttrKind kind) {
    static const char *const names[] = {
        [ATTR_INT] = "an integer",        [ATTR_FLOAT] = "a number",
        [ATTR_BOOL] = "true or false",    [ATTR_STRING] = "a string",
        [ATTR_DTYPE] = "an element type", [ATTR_INTS] = "a list of integers",
        [ATTR_DIMS] = "a list of sizes",  [ATTR_TENSOR] = "a tensor",
    };
    return names[kind];
}

static void append_bytes(Text *key, const void *data, size_t size) {
    text_append(key, (const char *)&size, sizeof size);
    text_append(key, data, size);
}

static void append_ints(Text *key, const Ints *list) {
    append_bytes(key, list->at, sizeof list->at[0] * (size_t)list->count);
}

void attr_append_key(Text *key, const Attr *attr) {
    switch (attr->kind) {
    case ATTR_INT:
    case ATTR_BOOL: append_bytes(key, &attr->integer, sizeof attr->integer); break;
    case ATTR_FLOAT: append_bytes(key, &attr->real, sizeof attr->real); break;
    case ATTR_STRING: append_bytes(key, attr->string, strlen(attr->string)); break;
    case ATTR_DTYPE: append_bytes(key, &attr->dtype, sizeof attr->dtype); break;
    case ATTR_INTS: append_ints(key, &attr->ints); break;
    case ATTR_DIMS: append_bytes(key, attr->dims.at, sizeof(Dim) * (size_t)attr->dims.count); break;
    case ATTR_TENSOR:
        append_bytes(key, &attr->tensor.dtype, sizeof attr->tensor.dtype);
        append_ints(key, &attr->tensor.shape);
        append_bytes(key, attr->tensor.data, tensor_bytes(&attr->tensor));
        break;
    }
}

bool attr_equal(const Attr *a, const Attr *b) {
    if (a->kind != b->kind) return false;
    Arena *arena = arena_create();
    Text x = text_create(arena), y = text_create(arena);
    attr_append_key(&x, a);
    attr_append_key(&y, b);
    bool equal = x.length == y.length && !memcmp(x.data, y.data, x.length);
    arena_destroy(arena);
    return equal;
}
