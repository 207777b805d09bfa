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

/* The length of the UTF-8 character at `at`; 0 for a control character or a malformed one. */
static size_t printable_length(const unsigned char *at) {
    static const uint32_t lowest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (*at < 0xc0 || *at > 0xf4) return *at >= ' ' && *at <= '~';
    size_t length = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool is_reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    return code < lowest[length] || code > 0x10ffff || is_reserved ? 0 : length;
}

void text_markup(Text *text, const char *string) {
    for (const char *at = string; *at;) {
        size_t length = printable_length((const unsigned char *)at);
        switch (*at) {
        case '<': text_puts(text, "&lt;"); break;
        case '>': text_puts(text, "&gt;"); break;
        case '&': text_puts(text, "&amp;"); break;
        default:
            if (length)
                text_append(text, at, length);
            else
                text_printf(text, "\\x%02x", (unsigned char)*at);
        }
        at += length ? length : 1;
    }
}
