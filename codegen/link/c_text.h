/* Pieces of C source. */
#ifndef PGC_CODEGEN_LINK_C_TEXT_H
#define PGC_CODEGEN_LINK_C_TEXT_H

#include "ir/core/type.h"
#include "ir/support/text.h"

/* A string literal, which is harmless inside a comment too. NULL gives "". */
const char *c_string(Arena *arena, const char *string);

/* As in `PGC_F32`. */
const char *c_dtype(Arena *arena, DType dtype);

/* The initialiser of a pgc_tensor_info. */
const char *c_tensor_info(Arena *arena, const char *name, Type type);

/* A field of a struct's initialiser that points to an array. The array is a compound literal, and
 * ends in an unused zero so that it is never empty. */
void c_begin_array(Text *text, const char *field, const char *type);
void c_end_array(Text *text);
void c_strings(Text *text, const char *field, const char *const *strings, int count);

#endif
