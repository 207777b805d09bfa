#include <ctype.h>
#include <stdlib.h>

#include "tests/cuda/stand_in/ptx/reader.h"

void refuse(Reader *reader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *reason = arena_vprintf(reader->scratch, format, arguments);
    va_end(arguments);
    reader->module->error =
        reader->kernel ? arena_printf(reader->arena, "kernel %s, line %d: %s", reader->kernel->name,
                                      reader->blank.line, reason)
                       : arena_printf(reader->arena, "line %d: %s", reader->token.line, reason);
    longjmp(reader->on_error, 1);
}

static const char *skip_space(const char *at, int *line) {
    for (;;) {
        const char *end = at + 1;
        if (at[0] == '/' && at[1] == '/') {
            end = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            end = strstr(at + 2, "*/");
            end = end ? end + 2 : strchr(at, 0);
        } else if (!isspace((unsigned char)*at)) {
            return at;
        }
        for (; at < end; at++) *line += *at == '\n';
    }
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static const char *end_of_token(const char *at) {
    if (*at == '"') {
        at = strchrnul(at + 1, '"');
        return *at ? at + 1 : at;
    }
    if (!is_in_word(*at)) return *at ? at + 1 : at;
    while (is_in_word(*at) || (at[0] == ':' && at[1] == ':')) at += *at == ':' ? 2 : 1;
    return at;
}

Token next_token(Reader *reader) {
    Token taken = reader->token, *token = &reader->token;
    token->text = skip_space(taken.text + taken.length, &token->line);
    token->length = (int)(end_of_token(token->text) - token->text);
    return taken;
}

bool token_is(Token token, const char *text) {
    return *token.text == *text && !strncmp(token.text, text, (size_t)token.length) &&
           !text[token.length];
}

bool consume(Reader *reader, const char *text) {
    if (!token_is(reader->token, text)) return false;
    next_token(reader);
    return true;
}

static _Noreturn void refuse_token(Reader *reader, const char *expected) {
    refuse(reader, "expected %s, found '%.*s'", expected, reader->token.length, reader->token.text);
}

void expect(Reader *reader, const char *text) {
    if (!consume(reader, text)) refuse_token(reader, arena_printf(reader->scratch, "'%s'", text));
}

bool is_at_number(const Reader *reader) {
    return isdigit((unsigned char)*reader->token.text) || *reader->token.text == '-';
}

Token expect_name(Reader *reader) {
    char first = *reader->token.text;
    if (!is_in_word(first) || first == '.' || is_at_number(reader)) refuse_token(reader, "a name");
    return next_token(reader);
}

Operand read_number(Reader *reader) {
    bool is_negative = consume(reader, "-");
    if (!isdigit((unsigned char)*reader->token.text)) refuse_token(reader, "a number");
    const char *text = reader->token.text;
    char *end = NULL;
    int letter = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    Operand number = {INTEGER};
    if (letter == 'f' || letter == 'd') {
        number = (Operand){REAL, {FLOAT, letter == 'f' ? 4 : 8}};
        number.value = strtoull(text + 2, &end, 16) ^ (uint64_t)is_negative
                                                          << (8 * number.type.bytes - 1);
    } else {
        number.value = strtoull(text, &end, 0);
        if (is_negative) number.value = -number.value;
        if (*end == 'U') end++;
    }
    if (end != text + reader->token.length) refuse_token(reader, "an integer, or a float's bits");
    next_token(reader);
    return number;
}

uint32_t read_count(Reader *reader) {
    Operand number = read_number(reader);
    if (number.kind != INTEGER || number.value >= 1 << 28)
        refuse(reader, "a count is out of range");
    return (uint32_t)number.value;
}

void skip_line(Reader *reader) {
    for (int line = reader->token.line; reader->token.length && reader->token.line == line;)
        next_token(reader);
}
