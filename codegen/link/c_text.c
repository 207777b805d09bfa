#include "codegen/link/c_text.h"

#include <ctype.h>
#include <string.h>

#include "runtime/model.h"

_Static_assert(PGC_MAX_RANK - MAX_RANK == 0 && PGC_BOOL - BOOL == 0 && BOOL + 1 == DTYPE_COUNT,
               "the IR's types must be those of the model ABI");

const char *c_string(Arena *arena, const char *string) {
    Text text = text_create(arena);
    text_puts(&text, "\"");
    for (const char *at = string ? string : ""; *at; at++) {
        /* An asterisk could open or close a comment, and a question mark start a trigraph. */
        if (*at >= ' ' && *at <= '~' && !strchr("\"\\*?", *at))
            text_append(&text, at, 1);
        else
            text_printf(&text, "\\%03o", (unsigned char)*at);
    }
    text_puts(&text, "\"");
    return text.data;
}

const char *c_dtype(Arena *arena, DType dtype) {
    char *name = arena_printf(arena, "PGC_%s", dtype_name(dtype));
    for (char *at = name; *at; at++) *at = (char)toupper(*at);
    return name;
}
