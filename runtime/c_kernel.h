/* What a kernel that is written in C sees of its op. The interpreter and a compiled model call it
 * alike. Generated code fills these structs, so every field is eight bytes wide. */
#ifndef PGC_RUNTIME_C_KERNEL_H
#define PGC_RUNTIME_C_KERNEL_H

#include <stdint.h>
#include <string.h>

enum { KERNEL_MAX_RANK = 12 };

/* Dense and row-major, aligned to its elements. A result overlaps nothing else. */
typedef struct KernelTensor {
    void *data;
    int64_t dtype; /* F32, I64 and so on */
    int64_t rank, count;
    int64_t shape[KERNEL_MAX_RANK];
    const char *name; /* only of an attribute */
} KernelTensor;

/* An attribute is a tensor too: a float is an F64, a string is U8 with its terminator, and
 * integers, bools, element types and sizes are I64. */
typedef struct KernelCall {
    const KernelTensor *operands, *results, *attrs;
    int64_t operand_count, result_count, attr_count;
} KernelCall;

/* Fills the results and returns NULL, or returns a string literal with which the run fails. It
 * must depend on nothing but `call`, and may run on several threads at once. */
typedef const char *KernelFunction(const KernelCall *call);

/* NULL if the op declares no such attribute. */
static inline const KernelTensor *kernel_attr(const KernelCall *call, const char *name) {
    for (int64_t i = 0; i < call->attr_count; i++)
        if (strcmp(call->attrs[i].name, name) == 0) return &call->attrs[i];
    return NULL;
}

/* An attribute that is absent reads as zero. */
static inline int64_t kernel_int(const KernelCall *call, const char *name) {
    const KernelTensor *attr = kernel_attr(call, name);
    return attr && attr->count ? *(const int64_t *)attr->data : 0;
}

static inline double kernel_float(const KernelCall *call, const char *name) {
    const KernelTensor *attr = kernel_attr(call, name);
    return attr && attr->count ? *(const double *)attr->data : 0;
}

#endif
