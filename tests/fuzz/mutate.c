#include "tests/fuzz/mutate.h"

#include <ctype.h>
#include <string.h>

typedef VEC(Bytes) Pieces;

static int64_t awkward_number(Random *r) {
    static const int64_t large[] = {INT32_MAX,        INT32_MIN,       INT64_MAX,
                                    INT64_MIN,        1000003,         INT64_C(1) << 32,
                                    INT64_C(1) << 40, INT64_C(1) << 62};
    return one_in(r, 3) ? PICK(r, large) : random_in(r, -3, one_in(r, 4) ? 40 : 5);
}

static Bytes any(Random *r, Pieces pieces) {
    return pieces.items[random_in(r, 0, pieces.count - 1)];
}

static void append(Text *out, const unsigned char *from, const unsigned char *to) {
    text_append(out, (const char *)from, (size_t)(to - from));
}

/* ---- Text: a number becomes another, or a word another of the text's ---- */

void mutate_text(Random *r, Bytes input, Text *out) {
    Pieces numbers = {0}, words = {0};
    const unsigned char *end = input.data + input.size;
    for (const unsigned char *at = input.data; at < end;) {
        const unsigned char *start = at++;
        if (!isalnum(*start) && !strchr("%@-", *start)) continue;
        while (at < end && (isalnum(*at) || *at == '_' || *at == '.')) at++;
        Pieces *kind = isdigit(*start) || *start == '-' ? &numbers : &words;
        VEC_PUSH(out->arena, kind, (Bytes){start, (size_t)(at - start)});
    }
    if (!numbers.count || !words.count) return;
    bool is_number = !one_in(r, 3);
    Bytes old = any(r, is_number ? numbers : words), other = any(r, words);
    append(out, input.data, old.data);
    if (is_number)
        text_printf(out, "%lld", (long long)awkward_number(r));
    else
        append(out, other.data, other.data + other.size);
    append(out, old.data + old.size, end);
}

/* ---- Protobuf: a field at any depth is changed, dropped or repeated ---- */

enum { VARINT = 0, FIXED_64 = 1, SIZED = 2, FIXED_32 = 5 };

static uint64_t take_varint(const unsigned char **at, const unsigned char *end) {
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        value |= (uint64_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80) break;
    }
    return value;
}

static void append_varint(Text *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) text_append(out, &(char){(char)(value | 0x80)}, 1);
    text_append(out, &(char){(char)value}, 1);
}

/* None if it is no message. */
static Pieces split_fields(Arena *arena, Bytes message) {
    Pieces fields = {0};
    for (const unsigned char *at = message.data, *end = at + message.size; at < end;) {
        const unsigned char *start = at;
        uint64_t wire = take_varint(&at, end) & 7, size = wire == FIXED_32 ? 4 : 8;
        if (wire == VARINT || wire == SIZED) size = take_varint(&at, end);
        if (wire == VARINT) size = 0;
        if (*start < 8 || (wire > SIZED && wire != FIXED_32) || size > (uint64_t)(end - at))
            return (Pieces){0};
        at += size;
        VEC_PUSH(arena, &fields, (Bytes){start, (size_t)(at - start)});
    }
    return fields;
}

/* A name, or the data of a tensor. */
static void mutate_bytes(Random *r, Bytes input, Text *out) {
    append(out, input.data, input.data + input.size);
    if (input.size && input.size % sizeof(int64_t) == 0) {
        int64_t number = awkward_number(r);
        size_t position = (size_t)random_in(r, 0, (int)(input.size / sizeof number) - 1);
        memcpy(out->data + (position * sizeof number), &number, sizeof number);
    } else if (input.size) {
        out->data[input.size - 1] = (char)(out->data[input.size - 1] + random_in(r, -2, 2));
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the input, which is small
static void mutate_field(Random *r, Bytes field, Text *out) {
    const unsigned char *at = field.data, *end = at + field.size;
    uint64_t key = take_varint(&at, end);
    append_varint(out, key);
    if ((key & 7) == VARINT) {
        append_varint(out, (uint64_t)awkward_number(r));
    } else if ((key & 7) == SIZED) {
        take_varint(&at, end);
        Text inner = text_create(out->arena);
        mutate_protobuf(r, (Bytes){at, (size_t)(end - at)}, &inner);
        append_varint(out, inner.length);
        text_append(out, inner.data, inner.length);
    } else {
        double wide = (double)awkward_number(r) / random_in(r, 1, 2);
        float narrow = (float)wide;
        bool is_wide = (key & 7) == FIXED_64;
        text_append(out, is_wide ? (const char *)&wide : (const char *)&narrow, is_wide ? 8 : 4);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
void mutate_protobuf(Random *r, Bytes input, Text *out) {
    Pieces fields = split_fields(out->arena, input);
    if (!fields.count) {
        mutate_bytes(r, input, out);
        return;
    }
    Bytes field = any(r, fields), other = any(r, fields);
    if (other.size > field.size && !one_in(r, 3)) field = other;
    append(out, input.data, field.data);
    if (!one_in(r, 12))
        mutate_field(r, field, out);
    else
        for (int i = 2 * random_in(r, 0, 1); i > 0; i--)
            append(out, field.data, field.data + field.size);
    append(out, field.data + field.size, input.data + input.size);
}

size_t mutate_with(Mutator *mutator, uint8_t *data, size_t size, size_t most, unsigned seed) {
    Arena *arena = arena_create();
    Random r = {seed};
    Text out = text_create(arena);
    if (!one_in(&r, 4)) mutator(&r, (Bytes){data, size}, &out);
    bool fits = out.length && out.length <= most;
    if (fits) memcpy(data, out.data, out.length);
    arena_destroy(arena);
    return fits ? out.length : LLVMFuzzerMutate(data, size, most);
}
