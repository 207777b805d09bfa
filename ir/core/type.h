/* Element types, shapes, tensor types and tensor data. */
#ifndef PGC_IR_CORE_TYPE_H
#define PGC_IR_CORE_TYPE_H

#include "ir/core/dim.h"

enum { MAX_RANK = 12 };
#define MAX_ELEMENTS ((int64_t)1 << 40)

/* The values are those of the model ABI's pgc_dtype. */
typedef enum DType { F32, F64, F16, BF16, I8, I16, I32, I64, U8, BOOL, DTYPE_COUNT } DType;

const char *dtype_name(DType dtype);
bool dtype_from_name(const char *name, DType *dtype);
int dtype_size(DType dtype);
static inline bool dtype_is_float(DType dtype) { return dtype <= BF16; }
static inline bool dtype_is_integer(DType dtype) { return dtype >= I8 && dtype <= U8; }

/* Short lists, passed by value: one item an axis. */
typedef struct Ints {
    int count;
    int64_t at[MAX_RANK];
} Ints;

typedef struct Dims {
    int count;
    Dim at[MAX_RANK];
} Dims;

#define INTS(...) ((Ints){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define DIMS(...) ((Dims){COUNT_OF(((Dim[]){__VA_ARGS__})), {__VA_ARGS__}})

Ints ints_repeat(int count, int64_t value);
Ints ints_range(int first, int end);
bool ints_equal(Ints a, Ints b);
/* The position of `value`, or -1. */
int ints_find(Ints list, int64_t value);
/* For a permutation p, the q with q[p[i]] = i. */
Ints ints_inverse(Ints perm);

Dims dims_of(Ints sizes);
Dims dims_repeat(int count, Dim value);
bool dims_equal(Dims a, Dims b);
bool dims_are_constant(Dims dims);
bool dims_depend_on(Dims dims, Dim symbol);
Dim dims_product(Dims dims);
/* Items [first, end). */
Dims dims_slice(Dims dims, int first, int end);
/* If the two do not fit in MAX_RANK, the result's last item is invalid. */
Dims dims_join(Dims a, Dims b);
/* Item i of the result is dims[perm[i]]. */
Dims dims_permute(Dims dims, Ints perm);
/* The row-major position of `index` in `shape`, and back. */
Dim dims_flatten(Dims index, Dims shape);
Dims dims_unflatten(Dim position, Dims shape);
/* The index into an operand of `shape` that is broadcast to where `index` points. */
Dims dims_broadcast_index(Dims index, Dims shape);
void dims_print(Text *text, Dims dims);
const char *dims_string(Arena *arena, Dims dims);

typedef struct Type {
    DType dtype;
    Dims shape;
} Type;

bool type_equal(Type a, Type b);
Dim type_bytes(Type type);
/* As in `f32[n,3,224,224]`. */
void type_print(Text *text, Type type);
const char *type_string(Arena *arena, Type type);

/* Dense row-major data. It is often mapped from a file, so it may be unaligned and read-only. */
typedef struct Tensor {
    DType dtype;
    Ints shape;
    void *data;
} Tensor;

/* The number of elements; -1 if a size is negative or the product is over MAX_ELEMENTS. */
int64_t tensor_count(const Tensor *tensor);
size_t tensor_bytes(const Tensor *tensor);
Type tensor_type(const Tensor *tensor);
/* Gives `tensor`, whose type is set, uninitialised data. False if it is too large. */
MUST_USE bool tensor_allocate(Arena *arena, Tensor *tensor);

/* One element, converted as the `cast` op converts. */
double tensor_get_float(const Tensor *tensor, int64_t position);
int64_t tensor_get_int(const Tensor *tensor, int64_t position);
void tensor_set_float(Tensor *tensor, int64_t position, double value);
void tensor_set_int(Tensor *tensor, int64_t position, int64_t value);

#endif
