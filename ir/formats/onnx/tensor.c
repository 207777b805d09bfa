/* The ways in which a file holds a tensor's elements: as bytes, in a field of their type, in
 * another file, or sparsely. */
#include <string.h>

#include "ir/formats/onnx/model.h"

/* A sparse tensor is made dense, so a few bytes could ask for any amount of memory. */
#define MAX_SPARSE_BYTES ((size_t)1 << 31)

#define FAILURE(model, ...) ((Decoded){.error = arena_printf((model)->scratch, __VA_ARGS__)})

static Decoded typed(Model *model, int64_t code, const int64_t *dims, size_t rank) {
    const char *refusal = element_refusal(model->scratch, code);
    if (refusal) return (Decoded){.error = refusal};
    if (rank > MAX_RANK)
        return FAILURE(model, "expected at most %d axes, found %zu", MAX_RANK, rank);
    Tensor tensor = {onnx_element_type(code).dtype, {(int)rank}};
    for (size_t i = 0; i < rank; i++) tensor.shape.at[i] = dims[i];
    if (tensor_count(&tensor) >= 0) return (Decoded){tensor};
    Text shape = text_create(model->scratch);
    for (size_t i = 0; i < rank; i++) text_printf(&shape, i ? ",%lld" : "%lld", (long long)dims[i]);
    return FAILURE(model, "it has the impossible shape [%s]", shape.data);
}

static Decoded wrong_size(Model *model, Tensor tensor, size_t wanted, const char *unit,
                          size_t found) {
    return FAILURE(model, "expected %zu %s for %s, found %zu", wanted, unit,
                   type_string(model->scratch, tensor_type(&tensor)), found);
}

static Decoded from_bytes(Model *model, const Ox__Tensor *proto, Tensor tensor) {
    if (proto->raw.len != tensor_bytes(&tensor))
        return wrong_size(model, tensor, tensor_bytes(&tensor), "bytes", proto->raw.len);
    tensor.data = proto->raw.data;
    return (Decoded){tensor};
}

/* Elements of fewer than 32 bits each take an int32, and those of f16 and bf16 as their bits. */
static void *narrowed(Arena *arena, const int32_t *ints, size_t count, DType dtype) {
    uint16_t *halves = NEW_ARRAY(arena, uint16_t, count);
    uint8_t *bytes = (uint8_t *)halves;
    for (size_t i = 0; i < count; i++) {
        if (dtype_size(dtype) == 2)
            halves[i] = (uint16_t)ints[i];
        else
            bytes[i] = dtype == BOOL ? ints[i] != 0 : (uint8_t)ints[i];
    }
    return halves;
}

static Decoded from_field(Model *model, const Ox__Tensor *proto, Tensor tensor) {
    size_t count = proto->n_ints;
    tensor.data = proto->ints;
    if (tensor.dtype == F32) {
        count = proto->n_floats;
        tensor.data = proto->floats;
    } else if (tensor.dtype == F64) {
        count = proto->n_doubles;
        tensor.data = proto->doubles;
    } else if (tensor.dtype == I64) {
        count = proto->n_longs;
        tensor.data = proto->longs;
    } else if (tensor.dtype != I32) {
        tensor.data = narrowed(model->keep, proto->ints, count, tensor.dtype);
    }
    size_t wanted = (size_t)tensor_count(&tensor);
    return count == wanted ? (Decoded){tensor}
                           : wrong_size(model, tensor, wanted, "elements", count);
}

/* Compiled code takes a bool to be 0 or 1. */
static void *plain_bools(Arena *arena, const Tensor *tensor) {
    uint8_t *bools = arena_copy(arena, tensor->data, tensor_bytes(tensor));
    for (size_t i = 0; i < tensor_bytes(tensor); i++) bools[i] = bools[i] != 0;
    return bools;
}

static Decoded decode_dense(Model *model, const Ox__Tensor *proto) {
    Decoded found = typed(model, proto->element, proto->dims, proto->n_dims);
    if (found.error) return found;
    if (proto->has_segment) return FAILURE(model, "unsupported tensor in segments");
    if (proto->is_external)
        found = map_external(model, proto, found.tensor);
    else if (proto->has_raw)
        found = from_bytes(model, proto, found.tensor);
    else
        found = from_field(model, proto, found.tensor);
    if (found.error) return found;
    if (tensor_count(&found.tensor) == 0) found.tensor.data = NEW(model->keep, int64_t);
    if (found.tensor.dtype == BOOL) found.tensor.data = plain_bools(model->keep, &found.tensor);
    return found;
}

/* Indices are either positions, or a row of coordinates each. Gives -1 for one out of range. */
static int64_t sparse_position(const Tensor *indices, int64_t item, const Tensor *dense) {
    Ints shape = indices->shape.count == 1 ? INTS(tensor_count(dense)) : dense->shape;
    int64_t position = 0;
    for (int axis = 0; axis < shape.count; axis++) {
        int64_t index = tensor_get_int(indices, (item * shape.count) + axis);
        if (index < 0 || index >= shape.at[axis]) return -1;
        position = (position * shape.at[axis]) + index;
    }
    return position;
}

static Decoded scattered(Model *model, Tensor dense, const Tensor *values, const Tensor *indices) {
    int64_t count = tensor_count(values);
    if (indices->dtype != I64 || !(ints_equal(indices->shape, INTS(count)) ||
                                   ints_equal(indices->shape, INTS(count, dense.shape.count))))
        return FAILURE(model, "expected i64 indices for each of its %lld values, found %s",
                       (long long)count, type_string(model->scratch, tensor_type(indices)));
    if (tensor_bytes(&dense) > MAX_SPARSE_BYTES || !tensor_allocate(model->keep, &dense))
        return FAILURE(model, "a sparse tensor of %s is too large to be made dense",
                       type_string(model->scratch, tensor_type(&dense)));
    memset(dense.data, 0, tensor_bytes(&dense));
    int64_t size = dtype_size(dense.dtype);
    for (int64_t i = 0; i < count; i++) {
        int64_t position = sparse_position(indices, i, &dense);
        if (position < 0)
            return FAILURE(model, "the index of its value %lld is out of range", (long long)i);
        memcpy((char *)dense.data + (position * size), (char *)values->data + (i * size),
               (size_t)size);
    }
    return (Decoded){dense};
}

static Decoded decode_sparse(Model *model, const Ox__Sparse *proto) {
    if (!proto->values || !proto->indices)
        return FAILURE(model, "expected a sparse tensor to have values and indices");
    Decoded parts[] = {typed(model, proto->values->element, proto->dims, proto->n_dims),
                       decode_dense(model, proto->values), decode_dense(model, proto->indices)};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].error) return (Decoded){.error = parts[i].error};
    return scattered(model, parts[0].tensor, &parts[1].tensor, &parts[2].tensor);
}

Decoded decode_tensor(Model *model, Stored stored) {
    return stored.dense ? decode_dense(model, stored.dense) : decode_sparse(model, stored.sparse);
}
