#include "codegen/link/c_text.h"

#include <ctype.h>
#include <inttypes.h>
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

void c_begin_array(Text *text, const char *field, const char *type) {
    text_printf(text, ".%s = (%s const[]){\n", field, type);
}

void c_end_array(Text *text) { text_puts(text, "    {0}},\n"); }

void c_strings(Text *text, const char *field, const char *const *strings, int count) {
    c_begin_array(text, field, "const char *");
    for (int i = 0; i < count; i++)
        text_printf(text, "    %s,\n", c_string(text->arena, strings[i]));
    text_puts(text, "    0},\n");
}

const char *c_tensor_info(Arena *arena, const char *name, Type type) {
    Text text = text_create(arena);
    text_printf(&text, "{%s, %s, %d, {", c_string(arena, name), c_dtype(arena, type.dtype),
                type.shape.count);
    for (int axis = 0; axis < type.shape.count; axis++) {
        Dim size = type.shape.at[axis];
        text_printf(&text, "%" PRId64 ",", dim_is_constant(size) ? size.constant : -1);
    }
    text_printf(&text, "}, %s}", c_string(arena, type_string(arena, type)));
    return text.data;
}
