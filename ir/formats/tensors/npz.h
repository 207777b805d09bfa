/* NumPy's .npz files: zip archives, compressed or not, of a .npy file for each array. */
#ifndef PGC_IR_FORMATS_TENSORS_NPZ_H
#define PGC_IR_FORMATS_TENSORS_NPZ_H

#include "ir/core/type.h"
#include "ir/support/file.h"

typedef struct Npz {
    VEC(const char *) names; /* of its arrays */
    Arena *arena;
    struct zip *archive;
} Npz;

bool looks_like_npz(Bytes file);

/* It stays open for the life of the arena. */
MUST_USE bool npz_open(Arena *arena, Bytes file, Npz *npz, Diag *diag);
/* The position of that array, or -1. */
int npz_find(const Npz *npz, const char *name);
MUST_USE bool npz_read(const Npz *npz, int position, Tensor *tensor, Diag *diag);

#endif
