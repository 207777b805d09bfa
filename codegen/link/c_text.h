/* Pieces of C source. */
#ifndef PGC_CODEGEN_LINK_C_TEXT_H
#define PGC_CODEGEN_LINK_C_TEXT_H

#include "ir/core/type.h"

/* A string literal, which is harmless inside a comment too. NULL gives "". */
const char *c_string(Arena *arena, const char *string);

/* As in `PGC_F32`. */
const char *c_dtype(Arena *arena, DType dtype);

#endif
