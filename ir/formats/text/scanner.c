#include "ir/formats/text/scanner.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { LONGEST_QUOTE = 40 };

static size_t word_length(const char *at) { return strspn(at, WORD_CHARACTERS); }
static size_t name_length(const char *at) { return strspn(at, WORD_CHARACTERS "."); }

static size_t token_length(const char *at) {
    if (*at == '%' || *at == '@') return 1 + name_length(at + 1);
    return name_length(at) ? name_length(at) : 1;
}

bool name_is_plain(const char *name) { return *name && !name[name_length(name)]; }

/* Moves over `length` bytes, and the space and comments after them. */
static void advance(Scanner *s, size_t length) {
    s->at += length;
    s->on_new_line = false;
    for (;;) {
        if (s->at[0] == '/' && s->at[1] == '/') s->at += strcspn(s->at, "\r\n");
        if (!isspace((unsigned char)*s->at)) return;
        if (*s->at == '\n' || *s->at == '\r') s->on_new_line = true;
        s->at++;
    }
}

static const char *take(Scanner *s, size_t length) {
    const char *token = arena_strndup(s->arena, s->at, length);
    advance(s, length);
    return token;
}

Scanner scanner_create(Arena *arena, const char *path, Bytes file, Diag *diag) {
    file = without_byte_order_mark(file);
    const char *text = arena_strndup(arena, (const char *)file.data, file.size);
    Scanner s = {arena, diag, path, text, text + file.size};
    s.at = s.start;
    advance(&s, 0);
    return s;
}

const char *scan_location(const Scanner *s, const char *place) {
    size_t line = 1, column = 1;
    for (const char *at = s->start; at < place; at++) {
        column++;
        if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            line++;
            column = 1;
        }
    }
    return arena_printf(s->arena, "%s:%zu:%zu", s->path, line, column);
}

void scan_stop(Scanner *s) {
    s->failed = true;
    s->at = s->end;
}

void scan_error(Scanner *s, const char *place, const char *format, ...) {
    if (s->failed) return;
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(s->arena, format, args);
    va_end(args);
    diag_error(s->diag, "%s: %s", scan_location(s, place), message);
    scan_stop(s);
}

static const char *describe_token(const Scanner *s) {
    if (scan_at_end(s)) return "the end of the file";
    if (!isgraph((unsigned char)*s->at))
        return arena_printf(s->arena, "the byte 0x%02x", (unsigned char)*s->at);
    size_t length = token_length(s->at);
    return arena_printf(s->arena, "'%.*s'", length < LONGEST_QUOTE ? (int)length : LONGEST_QUOTE,
                        s->at);
}

void scan_expected(Scanner *s, const char *what) {
    scan_error(s, s->at, "expected %s, found %s", what, describe_token(s));
}

bool scan_sees(const Scanner *s, const char *token) {
    size_t length = strlen(token);
    return strncmp(s->at, token, length) == 0 &&
           !(word_length(token) && word_length(s->at + length));
}

bool scan_sees_digit(const Scanner *s) { return isdigit((unsigned char)*s->at); }

bool scan_accept(Scanner *s, const char *token) {
    if (!scan_sees(s, token)) return false;
    advance(s, strlen(token));
    return true;
}

bool scan_accept_on_line(Scanner *s, const char *token) {
    return !s->on_new_line && scan_accept(s, token);
}

void scan_expect(Scanner *s, const char *token) {
    if (!scan_accept(s, token)) scan_expected(s, arena_printf(s->arena, "'%s'", token));
}

bool scan_list_goes_on(Scanner *s, int index, const char *close) {
    if (index > 0 && !scan_accept(s, ",") && !scan_sees(s, close))
        scan_expected(s, arena_printf(s->arena, "',' or '%s'", close));
    return !s->failed && !scan_accept(s, close);
}

void scan_skip_group(Scanner *s) {
    size_t depth = 0;
    do {
        if (*s->at == '{') depth++;
        if (*s->at == '}' && depth) depth--;
        if (*s->at == '"')
            scan_string(s, "a string");
        else if (!scan_at_end(s))
            advance(s, token_length(s->at));
    } while (depth && !scan_at_end(s));
}

const char *scan_word(Scanner *s, const char *what) {
    if (!word_length(s->at) || scan_sees_digit(s)) scan_expected(s, what);
    return take(s, word_length(s->at));
}

/* Appends the byte that the escape at `at` stands for, and returns the escape's length. */
static size_t unescape(Scanner *s, const char *at, Text *text) {
    if (at[1] == '"' || at[1] == '\\') {
        text_append(text, at + 1, 1);
        return 2;
    }
    if (at[1] == 'x' && isxdigit((unsigned char)at[2]) && isxdigit((unsigned char)at[3])) {
        char byte = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
        text_append(text, &byte, 1);
        if (byte) return 4;
    }
    scan_error(s, at, "expected \\\", \\\\ or \\x01 to \\xff, found '%.2s'", at);
    return 0;
}

const char *scan_string(Scanner *s, const char *what) {
    if (*s->at != '"') {
        scan_expected(s, what);
        return "";
    }
    Text text = text_create(s->arena);
    const char *at = s->at + 1;
    while (!s->failed && *at != '"') {
        size_t plain = strcspn(at, "\"\\\r\n");
        text_append(&text, at, plain);
        at += plain;
        if (*at == '\\')
            at += unescape(s, at, &text);
        else if (*at != '"')
            scan_error(s, s->at, "expected a closing '\"', found the end of the line");
    }
    if (s->failed) return "";
    advance(s, (size_t)(at + 1 - s->at));
    return text.data;
}

const char *scan_name(Scanner *s, char sigil, const char *what) {
    if (*s->at != sigil || (s->at[1] != '"' && !name_length(s->at + 1))) {
        scan_expected(s, what);
        return "";
    }
    s->at++;
    return *s->at == '"' ? scan_string(s, what) : take(s, name_length(s->at));
}

const char *scan_literal(Scanner *s, const char *what) {
    size_t sign = *s->at == '-' || *s->at == '+', length = sign + name_length(s->at + sign);
    if (length == sign) {
        scan_expected(s, what);
        return "";
    }
    bool has_exponent = tolower((unsigned char)s->at[length - 1]) == 'e';
    if (has_exponent && (s->at[length] == '-' || s->at[length] == '+'))
        length += 1 + word_length(s->at + length + 1);
    return take(s, length);
}
