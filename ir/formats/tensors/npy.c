#include "ir/formats/tensors/npy.h"

#include <string.h>

#include "ir/formats/identify.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = 6, VERSION_SIZE = 2, HEADER_ALIGNMENT = 64 };

/* NumPy's type codes. The first row of an element type is the one that is written. */
static const struct {
    const char *code;
    DType dtype;
} codes[] = {{"f4", F32},  {"f8", F64}, {"f2", F16}, {"u2", BF16}, {"V2", BF16},
             {"i1", I8},   {"i2", I16}, {"i4", I32}, {"i8", I64},  {"u1", U8},
             {"b1", BOOL}, {"u4", I32}, {"u8", I64}};

/* The header is a Python dictionary, as in {'descr': '<f4', 'fortran_order': False, 'shape': ()}.
 */
typedef struct Header {
    const char *at; /* what is left of the text */
    const char *descr;
    bool fortran_order;
    Ints shape;
} Header;

static bool accept(Header *header, const char *word) {
    header->at += strspn(header->at, " \t\r\n");
    if (strncmp(header->at, word, strlen(word)) != 0) return false;
    header->at += strlen(word);
    return true;
}

static const char *parse_string(Arena *arena, Header *header) {
    if (!accept(header, "'") && !accept(header, "\"")) return NULL;
    const char *start = header->at, *end = strchr(start, start[-1]);
    if (!end) return NULL;
    header->at = end + 1;
    return arena_strndup(arena, start, (size_t)(end - start));
}

static bool parse_size(Header *header, int64_t *size) {
    size_t digits = strspn(header->at, "0123456789");
    *size = 0;
    for (size_t i = 0; i < digits && *size <= MAX_ELEMENTS; i++)
        *size = *size * 10 + (header->at[i] - '0');
    header->at += digits;
    accept(header, "L"); /* Python 2 wrote its long integers so */
    return digits > 0 && *size <= MAX_ELEMENTS;
}

static bool parse_shape(Header *header) {
    Ints *shape = &header->shape;
    shape->count = 0;
    if (!accept(header, "(")) return false;
    while (!accept(header, ")")) {
        if (shape->count == MAX_RANK || !parse_size(header, &shape->at[shape->count])) return false;
        shape->count++;
        if (!accept(header, ",")) return accept(header, ")");
    }
    return true;
}

static bool parse_header(Arena *arena, Header *header) {
    bool has_shape = false, has_order = false;
    if (!accept(header, "{")) return false;
    do {
        const char *key = parse_string(arena, header);
        if (!key) break;
        if (!accept(header, ":")) return false;
        if (strcmp(key, "descr") == 0) {
            header->descr = parse_string(arena, header);
        } else if (strcmp(key, "shape") == 0) {
            has_shape = parse_shape(header);
        } else if (strcmp(key, "fortran_order") == 0) {
            header->fortran_order = accept(header, "True");
            has_order = header->fortran_order || accept(header, "False");
        }
    } while (accept(header, ","));
    return accept(header, "}") && header->descr && has_shape && has_order;
}

static bool find_dtype(const char *descr, DType *dtype) {
    if (*descr && strchr("<>|=", *descr)) descr++;
    for (int i = 0; i < COUNT_OF(codes); i++) {
        *dtype = codes[i].dtype;
        if (strcmp(descr, codes[i].code) == 0) return true;
    }
    return false;
}

/* Takes the header's text off the front of `file`, leaving the data. */
static const char *take_header(Arena *arena, Bytes *file, Diag *diag) {
    size_t start = MAGIC_SIZE + VERSION_SIZE;
    if (file->size < start || memcmp(file->data, magic, MAGIC_SIZE) != 0) {
        const char *found = !file->size || is_lfs_pointer(*file) ? identify_file(*file) : NULL;
        diag_error(diag, "expected a .npy file, found %s",
                   found ? found : "one that does not start with \\x93NUMPY");
        return NULL;
    }
    int version = file->data[MAGIC_SIZE];
    if (version < 1 || version > 3) {
        diag_error(diag, "expected .npy version 1 to 3, found %d", version);
        return NULL;
    }
    size_t length = 0, length_size = version == 1 ? 2 : 4;
    for (size_t i = 0; i < length_size && start + i < file->size; i++)
        length |= (size_t)file->data[start + i] << (8 * i);
    start += length_size;
    if (start + length > file->size) {
        diag_error(diag, "truncated: expected a header of %zu bytes, found %zu", start + length,
                   file->size);
        return NULL;
    }
    const char *text = arena_strndup(arena, (const char *)file->data + start, length);
    *file = (Bytes){file->data + start + length, file->size - start - length};
    return text;
}

/* Where the element at a row-major position lies when the first axis varies fastest. */
static int64_t column_major(int64_t position, const Ints *shape) {
    int64_t result = 0;
    for (int axis = shape->count - 1; axis >= 0; axis--) {
        result = result * shape->at[axis] + position % shape->at[axis];
        position /= shape->at[axis];
    }
    return result;
}

/* Copies the data into row-major order and this machine's byte order, with bools as 0 or 1. */
static bool normalise(Arena *arena, const Header *header, Tensor *tensor) {
    const unsigned char *from = tensor->data;
    if (!tensor_allocate(arena, tensor)) return false;
    unsigned char *to = tensor->data;
    int64_t size = dtype_size(tensor->dtype), count = tensor_count(tensor);
    for (int64_t i = 0; i < count; i++) {
        int64_t source = header->fortran_order ? column_major(i, &tensor->shape) : i;
        for (int64_t k = 0; k < size; k++)
            to[i * size + k] = from[source * size + (header->descr[0] == '>' ? size - 1 - k : k)];
        if (tensor->dtype == BOOL) to[i] = to[i] != 0;
    }
    return true;
}

/* pgc has no wide unsigned types, but their values nearly always fit in the signed ones. */
static bool check_unsigned(const Header *header, const Tensor *tensor, Diag *diag) {
    if (!strchr(header->descr, 'u') || !(tensor->dtype == I32 || tensor->dtype == I64)) return true;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        if (tensor_get_int(tensor, i) < 0)
            return diag_error(
                diag, "expected values that %s can hold, found a larger one at position %lld",
                dtype_name(tensor->dtype), (long long)i);
    return true;
}

bool npy_parse(Arena *arena, Bytes file, Tensor *tensor, Diag *diag) {
    const char *text = take_header(arena, &file, diag);
    if (!text) return false;
    Header header = {.at = text};
    if (!parse_header(arena, &header))
        return diag_error(diag, "expected a plain array of at most %d axes, found the header %.*s",
                          MAX_RANK, (int)strcspn(text, "}\n") + 1, text);
    *tensor = (Tensor){.shape = header.shape, .data = (void *)file.data};
    if (!find_dtype(header.descr, &tensor->dtype))
        return diag_error(diag,
                          "expected float16 to float64, int8 to int64, uint8 or bool elements, "
                          "found '%s'",
                          header.descr);
    const char *type = type_string(arena, tensor_type(tensor));
    if (tensor_count(tensor) < 0) return diag_error(diag, "%s is too large", type);
    if (tensor_bytes(tensor) != file.size)
        return diag_error(diag, "expected %zu bytes of data for %s, found %zu",
                          tensor_bytes(tensor), type, file.size);
    bool is_normal = header.descr[0] != '>' && !header.fortran_order && tensor->dtype != BOOL;
    if (!is_normal && !normalise(arena, &header, tensor))
        return diag_error(diag, "no memory for %s", type);
    return check_unsigned(&header, tensor, diag);
}

static const char *code_of(DType dtype) {
    int row = 0;
    while (codes[row].dtype != dtype) row++;
    return codes[row].code;
}

bool npy_stage(Staging *staging, const char *path, const Tensor *tensor, Diag *diag) {
    Arena *arena = arena_create();
    Text header = text_create(arena);
    text_printf(&header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                dtype_size(tensor->dtype) == 1 ? '|' : '<', code_of(tensor->dtype));
    for (int i = 0; i < tensor->shape.count; i++)
        text_printf(&header, "%s%lld", i ? ", " : "", (long long)tensor->shape.at[i]);
    text_puts(&header, tensor->shape.count == 1 ? ",), }" : "), }");

    unsigned char version_and_length[4] = {1, 0};
    while ((MAGIC_SIZE + sizeof version_and_length + header.length + 1) % HEADER_ALIGNMENT)
        text_puts(&header, " ");
    text_puts(&header, "\n");
    version_and_length[2] = (unsigned char)header.length;
    version_and_length[3] = (unsigned char)(header.length >> 8);

    Bytes pieces[] = {{(const unsigned char *)magic, MAGIC_SIZE},
                      {version_and_length, sizeof version_and_length},
                      {(const unsigned char *)header.data, header.length},
                      {tensor->data, tensor_bytes(tensor)}};
    bool ok = staging_write(staging, path, pieces, COUNT_OF(pieces), diag);
    arena_destroy(arena);
    return ok;
}
