#include "ir/support/diag.h"

#include <stdio.h>
#include <string.h>

#include "ir/support/text.h"

enum { LONGEST_LINE = 2000 };

static const char overflow_line[] = "(more errors are not shown)\n";

static bool has_line(const Diag *diag, const char *line) {
    for (const char *at = strstr(diag->text, line); at; at = strstr(at + 1, line))
        if (at == diag->text || at[-1] == '\n') return true;
    return false;
}

static void add_line(Diag *diag, const char *line) {
    size_t used = strlen(diag->text);
    if (used + strlen(line) + sizeof overflow_line > DIAG_CAPACITY) line = overflow_line;
    if (!has_line(diag, line)) memcpy(diag->text + used, line, strlen(line) + 1);
}

PRINTF_LIKE(2, 0) static const char *printable(Arena *arena, const char *format, va_list args) {
    char *raw = arena_vprintf(arena, format, args);
    if (strlen(raw) > LONGEST_LINE) memcpy(raw + LONGEST_LINE - 3, "...", sizeof "...");
    Text text = text_create(arena);
    text_printable(&text, raw);
    return text.data;
}

bool diag_error(Diag *diag, const char *format, ...) {
    Arena *arena = arena_create();
    va_list args;
    va_start(args, format);
    add_line(diag, arena_printf(arena, "%s\n", printable(arena, format, args)));
    va_end(args);
    arena_destroy(arena);
    diag->count++;
    return false;
}

bool diag_context(Diag *diag, const char *format, ...) {
    Arena *arena = arena_create();
    va_list args;
    va_start(args, format);
    const char *context = printable(arena, format, args);
    va_end(args);
    const char *line = arena_strdup(arena, diag->text);
    diag->text[0] = '\0';
    for (const char *end = strchr(line, '\n'); end; line = end + 1, end = strchr(line, '\n'))
        add_line(diag, arena_printf(arena, "%s: %.*s\n", context, (int)(end - line), line));
    arena_destroy(arena);
    return false;
}
