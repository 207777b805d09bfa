/* The grammar is fixed, so nothing here recurses. The first error sticks: after it no token
 * matches, and every loop ends. */
#include "runtime/weights_header.h"

#include <string.h>

static void header_error(HeaderReader *reader, const char *expected) {
    if (!reader->expected) reader->expected = expected;
}

static void skip_space(HeaderReader *reader) {
    if (!reader->expected) reader->at += strspn(reader->at, " \t\r\n");
}

static bool accept_token(HeaderReader *reader, const char *token) {
    skip_space(reader);
    if (reader->expected || strncmp(reader->at, token, strlen(token)) != 0) return false;
    reader->at += strlen(token);
    return true;
}

static void expect_token(HeaderReader *reader, const char *token, const char *description) {
    if (!accept_token(reader, token)) header_error(reader, description);
}

/* Steps to the next item of a list that `closer` ends; false if there is none. */
static bool has_item(HeaderReader *reader, bool is_first, const char *closer) {
    if (accept_token(reader, closer)) return false;
    if (!is_first) expect_token(reader, ",", "a comma or a closing bracket");
    return !reader->expected;
}

static int64_t read_count(HeaderReader *reader) {
    skip_space(reader);
    size_t digits = strspn(reader->at, "0123456789");
    if (digits == 0 || digits > 18) header_error(reader, "a number from 0 to 10^18");
    int64_t value = 0;
    for (; digits && !reader->expected; digits--) value = value * 10 + (*reader->at++ - '0');
    return value;
}

/* The UTF-16 unit of a \uXXXX at `text`; 0 if there is none. */
static uint32_t escaped_unit(const char *text) {
    if (strncmp(text, "\\u", 2) != 0 || strspn(text + 2, "0123456789abcdefABCDEF") < 4) return 0;
    uint32_t unit = 0;
    for (int i = 2; i < 6; i++)
        unit = unit << 4 | (uint32_t)(text[i] <= '9' ? text[i] - '0' : (text[i] | 0x20) - 'a' + 10);
    return unit;
}

static char *put_utf8(char *out, uint32_t code) {
    static const unsigned char lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(lead[more] | code >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* Returns the code point; 0 if the escape is invalid or would end the string. */
static uint32_t read_escape(HeaderReader *reader) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = memchr(letters, reader->at[1], sizeof letters - 1);
    if (letter) {
        reader->at += 2;
        return (uint32_t)meanings[letter - letters];
    }
    uint32_t high = escaped_unit(reader->at);
    if (!high) return 0;
    reader->at += 6;
    if (high >> 11 != 0xd800 >> 11) return high;
    uint32_t low = escaped_unit(reader->at);
    if (high >= 0xdc00 || low >> 10 != 0xdc00 >> 10) return 0;
    reader->at += 6;
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

static const char *read_string(HeaderReader *reader) {
    expect_token(reader, "\"", "a string");
    char *string = reader->at, *out = string;
    while (!reader->expected && *reader->at != '"') {
        if ((unsigned char)*reader->at < ' ') {
            header_error(reader, "the end of the string");
        } else if (*reader->at != '\\') {
            *out++ = *reader->at++;
        } else {
            uint32_t code = read_escape(reader);
            if (code)
                out = put_utf8(out, code);
            else
                header_error(reader, "a valid escape");
        }
    }
    if (reader->expected) return "";
    reader->at++;
    *out = '\0';
    return string;
}

static const char *read_key(HeaderReader *reader) {
    const char *key = read_string(reader);
    expect_token(reader, ":", "':'");
    return key;
}

/* Returns the list's length. */
static int32_t read_counts(HeaderReader *reader, int64_t *counts, int32_t capacity) {
    int32_t length = 0;
    expect_token(reader, "[", "'['");
    while (has_item(reader, length == 0, "]")) {
        if (length == capacity)
            header_error(reader, "a shorter list");
        else
            counts[length++] = read_count(reader);
    }
    return length;
}

static void read_entry(HeaderReader *reader, HeaderEntry *entry) {
    int64_t offsets[2] = {0};
    int32_t offset_count = 0;
    expect_token(reader, "{", "'{'");
    for (bool is_first = true; has_item(reader, is_first, "}"); is_first = false) {
        const char *key = read_key(reader);
        if (strcmp(key, "dtype") == 0)
            entry->dtype = read_string(reader);
        else if (strcmp(key, "shape") == 0)
            entry->rank = read_counts(reader, entry->shape, PGC_MAX_RANK);
        else if (strcmp(key, "data_offsets") == 0)
            offset_count = read_counts(reader, offsets, 2);
        else
            header_error(reader, "only the keys dtype, shape and data_offsets");
    }
    if (!entry->dtype || entry->rank < 0 || offset_count != 2)
        header_error(reader, "a dtype, a shape and two data_offsets");
    entry->begin = offsets[0];
    entry->end = offsets[1];
}

static void read_metadata(HeaderReader *reader) {
    if (accept_token(reader, "null")) return;
    expect_token(reader, "{", "'{'");
    for (bool is_first = true; has_item(reader, is_first, "}"); is_first = false) {
        const char *key = read_key(reader), *text = read_string(reader);
        if (reader->visit && !reader->expected) reader->visit(reader->argument, key, text);
    }
}

HeaderReader pgc_header_open(char *text, size_t size) {
    return (HeaderReader){text, text, text + size};
}

bool pgc_header_next(HeaderReader *reader, HeaderEntry *entry) {
    bool is_first = reader->at == reader->start;
    if (is_first) expect_token(reader, "{", "'{'");
    for (; has_item(reader, is_first, "}"); is_first = false) {
        *entry = (HeaderEntry){.name = read_key(reader), .rank = -1};
        if (strcmp(entry->name, "__metadata__") != 0) {
            read_entry(reader, entry);
            return !reader->expected;
        }
        read_metadata(reader);
    }
    skip_space(reader);
    if (reader->at != reader->end) header_error(reader, "the end of the header");
    return false;
}
