#include "ir/formats/tensors/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "ir/formats/json.h"

enum { LENGTH_SIZE = 8, DATA_ALIGNMENT = 64, LONGEST_HEADER = 100 * 1000 * 1000 };

static const char metadata_key[] = "__metadata__";

static const char *const dtype_codes[DTYPE_COUNT] = {
    [F32] = "F32", [F64] = "F64", [F16] = "F16", [BF16] = "BF16", [I8] = "I8",
    [I16] = "I16", [I32] = "I32", [I64] = "I64", [U8] = "U8",     [BOOL] = "BOOL"};

static uint64_t header_length(Bytes file) {
    uint64_t length = 0;
    for (int i = 0; i < LENGTH_SIZE; i++) length |= (uint64_t)file.data[i] << (8 * i);
    return length;
}

bool looks_like_safetensors(Bytes file) {
    return file.size > LENGTH_SIZE && file.data[LENGTH_SIZE] == '{' &&
           header_length(file) <= LONGEST_HEADER;
}

/* ---- Reading ---- */

typedef struct Reader {
    Arena *arena;
    const char *path;
    Bytes data; /* what follows the header */
    Diag *diag;
} Reader;

static bool read_sizes(const json_t *list, Ints *sizes) {
    if (!json_is_array(list) || json_array_size(list) > MAX_RANK) return false;
    sizes->count = (int)json_array_size(list);
    for (int i = 0; i < sizes->count; i++) {
        const json_t *item = json_array_get(list, (size_t)i);
        sizes->at[i] = json_integer_value(item);
        if (!json_is_integer(item) || sizes->at[i] < 0) return false;
    }
    return true;
}

static bool find_dtype(const char *code, DType *dtype) {
    for (int i = 0; i < DTYPE_COUNT; i++) {
        *dtype = (DType)i;
        if (strcmp(code, dtype_codes[i]) == 0) return true;
    }
    return false;
}

static const char *check_bools(const Reader *reader, const Tensor *tensor) {
    const unsigned char *bytes = tensor->data;
    for (size_t i = 0, size = tensor_bytes(tensor); i < size; i++)
        if (bytes[i] > 1)
            return arena_printf(reader->arena, "expected bools of 0 or 1, found %d", bytes[i]);
    return NULL;
}

/* Returns what is wrong with the entry, or NULL. */
static const char *read_entry(const Reader *reader, const json_t *entry, Tensor *tensor) {
    const char *code = json_string_value(json_object_get(entry, "dtype"));
    Ints span;
    if (!code || !read_sizes(json_object_get(entry, "shape"), &tensor->shape) ||
        !read_sizes(json_object_get(entry, "data_offsets"), &span) || span.count != 2)
        return "expected a dtype, a shape and two data_offsets";
    if (!find_dtype(code, &tensor->dtype))
        return arena_printf(reader->arena, "unsupported element type %s", code);
    const char *type = type_string(reader->arena, tensor_type(tensor));
    if (tensor_count(tensor) < 0) return arena_printf(reader->arena, "%s is too large", type);
    if (span.at[1] - span.at[0] != (int64_t)tensor_bytes(tensor))
        return arena_printf(reader->arena, "expected %zu bytes for %s, found %lld",
                            tensor_bytes(tensor), type, (long long)(span.at[1] - span.at[0]));
    if ((uint64_t)span.at[1] > reader->data.size)
        return arena_printf(reader->arena, "truncated: expected %lld bytes of data, found %zu",
                            (long long)span.at[1], reader->data.size);
    tensor->data = (void *)(reader->data.data + span.at[0]);
    return tensor->dtype == BOOL ? check_bools(reader, tensor) : NULL;
}

static int compare_places(const void *first, const void *second) {
    const Bytes *a = first, *b = second;
    if (a->data != b->data) return a->data < b->data ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

/* The format allows no gap, no overlap and nothing left over. */
static bool check_coverage(const Reader *reader, const Safetensors *file) {
    Bytes *places = NEW_ARRAY(reader->arena, Bytes, file->count + 1);
    for (int i = 0; i < file->count; i++)
        places[i] = (Bytes){file->items[i].tensor.data, tensor_bytes(&file->items[i].tensor)};
    qsort(places, (size_t)file->count, sizeof *places, compare_places);
    places[file->count].data = reader->data.data + reader->data.size;
    size_t end = 0;
    for (int i = 0; i <= file->count; end += places[i++].size) {
        size_t start = (size_t)(places[i].data - reader->data.data);
        if (start != end)
            return diag_error(reader->diag, "%s: expected %s at offset %zu, found it at %zu",
                              reader->path, i < file->count ? "a tensor" : "the end of the data",
                              end, start);
    }
    return true;
}

static bool read_entries(const Reader *reader, json_t *header, Safetensors *file) {
    *file = (Safetensors){NEW_ARRAY(reader->arena, NamedTensor, json_object_size(header)), 0,
                          map_create(reader->arena)};
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, metadata_key) == 0) continue;
        NamedTensor *item = &file->items[file->count++];
        item->name = arena_strdup(reader->arena, name);
        const char *problem = read_entry(reader, json_object_iter_value(at), &item->tensor);
        if (problem)
            return diag_error(reader->diag, "%s: tensor '%s': %s", reader->path, name, problem);
        map_put(file->by_name, name, &item->tensor);
    }
    return check_coverage(reader, file);
}

bool safetensors_read(Arena *arena, const char *path, Safetensors *file, Diag *diag) {
    Bytes bytes;
    if (!file_map(arena, path, &bytes, diag)) return false;
    if (!looks_like_safetensors(bytes))
        return diag_error(diag, "%s: expected a safetensors file, found %s", path,
                          bytes.size ? "no JSON header" : "an empty file");
    size_t length = header_length(bytes), start = LENGTH_SIZE + length;
    if (start > bytes.size)
        return diag_error(diag, "%s: truncated: expected a header of %zu bytes, found %zu", path,
                          start, bytes.size);
    Arena *scratch = arena_create();
    json_t *header =
        parse_json(scratch, (Bytes){bytes.data + LENGTH_SIZE, length}, JSON_REJECT_DUPLICATES,
                   arena_printf(scratch, "%s: malformed header", path), diag);
    Reader reader = {arena, path, {bytes.data + start, bytes.size - start}, diag};
    bool ok = header && read_entries(&reader, header, file);
    arena_destroy(scratch);
    return ok;
}

const Tensor *safetensors_find(const Safetensors *file, const char *name) {
    return map_get(file->by_name, name);
}

/* ---- Writing ---- */

static bool add_entry(json_t *header, const NamedTensor *item, size_t offset) {
    if (strcmp(item->name, metadata_key) == 0 || json_object_get(header, item->name)) return false;
    json_t *shape = json_array();
    for (int i = 0; i < item->tensor.shape.count; i++)
        json_array_append_new(shape, json_integer(item->tensor.shape.at[i]));
    size_t end = offset + tensor_bytes(&item->tensor);
    json_t *entry = json_pack("{s:s, s:o, s:[I, I]}", "dtype", dtype_codes[item->tensor.dtype],
                              "shape", shape, "data_offsets", (json_int_t)offset, (json_int_t)end);
    return json_object_set_new(header, item->name, entry) == 0;
}

static int append_json(const char *data, size_t size, void *text) {
    text_append(text, data, size);
    return 0;
}

/* The length and the JSON, padded with spaces up to where the data starts. */
static Bytes encode_header(Arena *arena, const json_t *header) {
    Text text = text_create(arena);
    text_printf(&text, "%*s", LENGTH_SIZE, "");
    json_dump_callback(header, append_json, &text, JSON_COMPACT);
    while (text.length % DATA_ALIGNMENT) text_puts(&text, " ");
    uint64_t length = text.length - LENGTH_SIZE;
    for (int i = 0; i < LENGTH_SIZE; i++) text.data[i] = (char)(length >> (8 * i));
    return (Bytes){(const unsigned char *)text.data, text.length};
}

bool safetensors_stage(Staging *staging, const char *path, const NamedTensor *tensors, int count,
                       Diag *diag) {
    Arena *arena = arena_create();
    json_t *header = json_object();
    Bytes *pieces = NEW_ARRAY(arena, Bytes, count + 1), *next = pieces + 1;
    size_t offset = 0;
    bool ok = true;
    for (int width = (int)sizeof(int64_t); width > 0; width /= 2) {
        for (const NamedTensor *item = tensors; item != tensors + count; item++) {
            if (dtype_size(item->tensor.dtype) != width) continue;
            if (!add_entry(header, item, offset))
                ok = diag_error(diag, "%s: the name '%s' is taken, reserved or not UTF-8", path,
                                item->name);
            *next = (Bytes){item->tensor.data, tensor_bytes(&item->tensor)};
            offset += next++->size;
        }
    }
    pieces[0] = encode_header(arena, header);
    ok = ok && staging_write(staging, path, pieces, count + 1, diag);
    json_decref(header);
    arena_destroy(arena);
    return ok;
}
