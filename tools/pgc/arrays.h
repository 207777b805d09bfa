/* The arrays that flags name: FILE.npy, FILE.npz, or FILE.npz:ARRAY. */
#ifndef PGC_TOOLS_PGC_ARRAYS_H
#define PGC_TOOLS_PGC_ARRAYS_H

#include "tools/pgc/command.h"

/* From an archive of several arrays, it takes the one that `path` names, or else that called
 * `name`, which may be NULL. */
MUST_USE bool read_array(Arena *arena, const char *path, const char *name, Tensor *tensor,
                         Diag *diag);

/* Whether `path` is a whole archive, with an array called `name`. */
bool archive_has(const char *path, const char *name);

/* Gives the array from `path` the element type of the input `name`, and says so if it had another.
 */
MUST_USE bool convert_array(Job *job, const char *path, const char *name, DType dtype,
                            Tensor *tensor);

#endif
