#include "ir/support/text.h"

#include <stdio.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

Text text_create(Arena *arena) {
    return (Text){arena, arena_alloc(arena, FIRST_CAPACITY), 0, FIRST_CAPACITY};
}

static void reserve(Text *text, size_t more) {
    if (text->length + more < text->capacity) return;
    text->capacity = 2 * (text->length + more + 1);
    text->data = memcpy(arena_alloc(text->arena, text->capacity), text->data, text->length);
}

void text_append(Text *text, const char *data, size_t length) {
    reserve(text, length);
    if (length) memcpy(text->data + text->length, data, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_puts(Text *text, const char *string) { text_append(text, string, strlen(string)); }

void text_printf(Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (length <= 0) return;
    reserve(text, (size_t)length);
    va_start(args, format);
    (void)vsnprintf(text->data + text->length, (size_t)length + 1, format, args);
    va_end(args);
    text->length += (size_t)length;
}

static void append_escaped(Text *text, const char *string, const char *special) {
    for (const char *at = string; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        if (byte < ' ' || byte == 0x7f) {
            text_printf(text, "\\x%02x", byte);
            continue;
        }
        if (strchr(special, *at)) text_puts(text, "\\");
        text_append(text, at, 1);
    }
}

void text_printable(Text *text, const char *string) { append_escaped(text, string, ""); }

void text_quote(Text *text, const char *string) {
    text_puts(text, "\"");
    append_escaped(text, string, "\"\\");
    text_puts(text, "\"");
}
