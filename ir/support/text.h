/* A growing string. */
#ifndef PGC_IR_SUPPORT_TEXT_H
#define PGC_IR_SUPPORT_TEXT_H

#include "ir/support/arena.h"

typedef struct Text {
    Arena *arena;
    char *data; /* always terminated */
    size_t length, capacity;
} Text;

Text text_create(Arena *arena);
void text_append(Text *text, const char *data, size_t length);
void text_puts(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends `string` with each control character as \xNN. */
void text_printable(Text *text, const char *string);

/* Appends `string` in double quotes, with \", \\ and \xNN escapes. */
void text_quote(Text *text, const char *string);

/* Appends `string` as the content of an HTML or XML element, not of an attribute. Control
 * characters, and bytes that are not UTF-8, become \xNN. */
void text_markup(Text *text, const char *string);

#endif
