/* The params that a library holds, on their way through the linker or around it. */
#ifndef PGC_CODEGEN_LINK_CONSTANTS_H
#define PGC_CODEGEN_LINK_CONSTANTS_H

#include "ir/core/type.h"
#include "ir/support/file.h"
#include "ir/support/map.h"

#define CONSTANTS_SYMBOL "pgc_constants"
/* A linker that keeps this symbol leaves room in the file for the constants of a hollow object. */
#define BALLAST_SYMBOL "pgc_ballast"

/* All zeros is none. */
typedef struct Constants {
    VEC(Bytes) pieces;
    size_t size;
    Map *offsets; /* by where the data lies now */
} Constants;

/* Returns the data's offset, a multiple of 64. Tensors that share their data share that too. */
int64_t constants_add(Arena *arena, Constants *constants, const Tensor *tensor);

/* Such constants get huge pages, and are worth keeping from the linker, which copies them twice. */
bool constants_are_large(const Constants *constants);

/* An object file that defines CONSTANTS_SYMBOL. A hollow one has only their size. */
MUST_USE bool write_constants_object(Arena *arena, const Constants *constants, bool is_hollow,
                                     const char *triple, const char *path, Diag *diag);

/* Writes them into a library that was linked with a hollow object. */
MUST_USE bool fill_constants(Arena *arena, const Constants *constants, const char *path,
                             int64_t offset, Diag *diag);

#endif
