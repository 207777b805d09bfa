/* safetensors files: named tensors after a JSON header. */
#ifndef PGC_IR_FORMATS_TENSORS_SAFETENSORS_H
#define PGC_IR_FORMATS_TENSORS_SAFETENSORS_H

#include "ir/core/type.h"
#include "ir/support/file.h"
#include "ir/support/map.h"

typedef struct NamedTensor {
    const char *name;
    Tensor tensor;
} NamedTensor;

typedef struct Safetensors {
    NamedTensor *items; /* in the header's order */
    int count;
    Map *by_name;
} Safetensors;

bool looks_like_safetensors(Bytes file);

/* The tensors' data is mapped. */
MUST_USE bool safetensors_read(Arena *arena, const char *path, Safetensors *file, Diag *diag);

/* NULL if there is none of that name. */
const Tensor *safetensors_find(const Safetensors *file, const char *name);

/* The data starts on a 64-byte boundary, widest elements first, so every tensor is aligned to its
 * element size. The format needs names to be distinct and valid UTF-8. */
MUST_USE bool safetensors_stage(Staging *staging, const char *path, const NamedTensor *tensors,
                                int count, Diag *diag);

#endif
