#include "ir/core/type.h"

#include <string.h>

static const struct {
    const char *name;
    int size;
} dtypes[DTYPE_COUNT] = {
    [F32] = {"f32", 4}, [F64] = {"f64", 8},   [F16] = {"f16", 2}, [BF16] = {"bf16", 2},
    [I8] = {"i8", 1},   [I16] = {"i16", 2},   [I32] = {"i32", 4}, [I64] = {"i64", 8},
    [U8] = {"u8", 1},   [BOOL] = {"bool", 1},
};

const char *dtype_name(DType dtype) { return dtypes[dtype].name; }

int dtype_size(DType dtype) { return dtypes[dtype].size; }

bool dtype_from_name(const char *name, DType *dtype) {
    for (int i = 0; i < DTYPE_COUNT; i++) {
        if (strcmp(name, dtypes[i].name) != 0) continue;
        *dtype = (DType)i;
        return true;
    }
    return false;
}

Ints ints_repeat(int count, int64_t value) {
    Ints list = {count};
    for (int i = 0; i < count; i++) list.at[i] = value;
    return list;
}

Ints ints_range(int first, int end) {
    Ints list = {0};
    for (int i = first; i < end; i++) list.at[list.count++] = i;
    return list;
}

bool ints_equal(Ints a, Ints b) {
    return a.count == b.count && !memcmp(a.at, b.at, sizeof a.at[0] * (size_t)a.count);
}

int ints_find(Ints list, int64_t value) {
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == value) return i;
    return -1;
}

Ints ints_inverse(Ints perm) {
    Ints inverse = {perm.count};
    for (int i = 0; i < perm.count; i++) inverse.at[perm.at[i]] = i;
    return inverse;
}

Dims dims_of(Ints sizes) {
    Dims dims = {sizes.count};
    for (int i = 0; i < sizes.count; i++) dims.at[i] = dim_of(sizes.at[i]);
    return dims;
}

Dims dims_repeat(int count, Dim value) {
    Dims dims = {count};
    for (int i = 0; i < count; i++) dims.at[i] = value;
    return dims;
}

bool dims_equal(Dims a, Dims b) {
    for (int i = 0; i < a.count && i < b.count; i++)
        if (!dim_equal(a.at[i], b.at[i])) return false;
    return a.count == b.count;
}

bool dims_are_constant(Dims dims) {
    for (int i = 0; i < dims.count; i++)
        if (!dim_is_constant(dims.at[i])) return false;
    return true;
}

bool dims_depend_on(Dims dims, Dim symbol) {
    for (int i = 0; i < dims.count; i++)
        if (dim_depends_on(dims.at[i], symbol)) return true;
    return false;
}

Dim dims_product(Dims dims) {
    Dim product = dim_of(1);
    for (int i = 0; i < dims.count; i++) product = dim_mul(product, dims.at[i]);
    return product;
}

Dims dims_slice(Dims dims, int first, int end) {
    Dims part = {0};
    for (int i = first < 0 ? 0 : first; i < end && i < dims.count; i++)
        part.at[part.count++] = dims.at[i];
    return part;
}

Dims dims_join(Dims a, Dims b) {
    for (int i = 0; i < b.count; i++) {
        if (a.count < MAX_RANK)
            a.at[a.count++] = b.at[i];
        else
            a.at[MAX_RANK - 1] = dim_of(INT64_MIN);
    }
    return a;
}

Dims dims_permute(Dims dims, Ints perm) {
    Dims result = {perm.count};
    for (int i = 0; i < perm.count; i++) result.at[i] = dims.at[perm.at[i]];
    return result;
}

Dim dims_flatten(Dims index, Dims shape) {
    Dim position = dim_of(0);
    for (int i = 0; i < shape.count; i++)
        position = dim_add(dim_mul(position, shape.at[i]), index.at[i]);
    return position;
}

Dims dims_unflatten(Dim position, Dims shape) {
    Dims index = {shape.count};
    int first = 0; /* this axis takes all that is left, with no remainder to compute */
    while (first < shape.count && dim_is(shape.at[first], 1)) first++;
    for (int i = shape.count - 1; i > first && i < MAX_RANK; i--) {
        Dim outer = dim_is(shape.at[i], 0) ? dim_of(0) : dim_div(position, shape.at[i]);
        index.at[i] = dim_sub(position, dim_mul(outer, shape.at[i]));
        position = outer;
    }
    if (first < shape.count) index.at[first] = position;
    return index;
}

Dims dims_broadcast_index(Dims index, Dims shape) {
    index = dims_slice(index, index.count - shape.count, index.count);
    for (int i = 0; i < shape.count; i++)
        if (dim_is(shape.at[i], 1)) index.at[i] = dim_of(0);
    return index;
}

void dims_print(Text *text, Dims dims) {
    text_puts(text, "[");
    for (int i = 0; i < dims.count; i++) {
        if (i) text_puts(text, ",");
        dim_print(text, dims.at[i]);
    }
    text_puts(text, "]");
}

const char *dims_string(Arena *arena, Dims dims) {
    Text text = text_create(arena);
    dims_print(&text, dims);
    return text.data;
}

bool type_equal(Type a, Type b) { return a.dtype == b.dtype && dims_equal(a.shape, b.shape); }

Dim type_bytes(Type type) { return dim_times(dims_product(type.shape), dtype_size(type.dtype)); }

void type_print(Text *text, Type type) {
    text_puts(text, dtype_name(type.dtype));
    dims_print(text, type.shape);
}

const char *type_string(Arena *arena, Type type) {
    Text text = text_create(arena);
    type_print(&text, type);
    return text.data;
}
