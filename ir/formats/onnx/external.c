/* Tensors whose data lies in other files, which stays mapped. A model may come from anyone, so it
 * can name only files under its own folder. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "ir/formats/identify.h"
#include "ir/formats/onnx/model.h"

typedef struct DataFile {
    Bytes bytes;
    const char *error;
    bool is_absent;
} DataFile;

/* With every link followed; NULL if there is no such file. */
static const char *real_path(Arena *arena, const char *path) {
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? arena_strdup(arena, resolved) : NULL;
}

static bool lies_under(const char *path, const char *folder) {
    if (!folder) return false;
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/';
}

/* A model that is itself a link, as in a download cache, has two folders. */
static bool lies_with_model(const Model *model, const char *real) {
    Arena *arena = model->scratch;
    const char *real_model = real_path(arena, model->path);
    return lies_under(real, real_path(arena, path_directory(arena, model->path))) ||
           (real_model && lies_under(real, path_directory(arena, real_model)));
}

static DataFile open_file(const Model *model, const char *location) {
    static const char *const outside = "it is outside the model's folder";
    Arena *arena = model->scratch;
    if (*location == '/' || strstr(arena_printf(arena, "/%s/", location), "/../"))
        return (DataFile){.error = outside};
    const char *real =
        real_path(arena, path_join(arena, path_directory(arena, model->path), location));
    if (!real && errno == ENOENT)
        return (DataFile){.error = "it is missing; put it beside the model, name the weights with "
                                   "--params, or make them up with --random-params SEED",
                          .is_absent = true};
    if (!real) return (DataFile){.error = strerror(errno)};
    if (!lies_with_model(model, real)) return (DataFile){.error = outside};
    if (!is_file(real)) return (DataFile){.error = "it is not a regular file"};
    DataFile file = {0};
    if (!file_map(model->keep, real, &file.bytes, NEW(arena, Diag))) file.error = "cannot read it";
    return file;
}

static const DataFile *data_file(Model *model, const char *location) {
    DataFile *file = map_get(model->files, location);
    if (file) return file;
    file = NEW(model->scratch, DataFile);
    *file = open_file(model, location);
    map_put(model->files, location, file);
    return file;
}

static const char *entry(const Ox__Tensor *proto, const char *key) {
    for (size_t i = 0; i < proto->n_external; i++)
        if (strcmp(proto->external[i]->key, key) == 0) return proto->external[i]->value;
    return NULL;
}

/* Leaves `number` alone if there is no text. One that is too large saturates. */
static bool parse_count(const char *text, uint64_t *number) {
    if (text) *number = strtoull(text, NULL, 10);
    return !text || (*text && !text[strspn(text, "0123456789")]);
}

static const char *place(Arena *arena, const Ox__Tensor *proto, Bytes file, Tensor *tensor) {
    uint64_t offset = 0, length = tensor_bytes(tensor);
    if (!parse_count(entry(proto, "offset"), &offset) ||
        !parse_count(entry(proto, "length"), &length))
        return "expected its offset and its length to be numbers of bytes";
    if (length != tensor_bytes(tensor))
        return arena_printf(arena, "expected a length of %zu bytes for %s, found %llu",
                            tensor_bytes(tensor), type_string(arena, tensor_type(tensor)),
                            (unsigned long long)length);
    if (is_lfs_pointer(file)) return identify_file(file);
    if (offset > file.size || length > file.size - offset)
        return arena_printf(arena, "the file is truncated: it ends after %zu bytes", file.size);
    tensor->data = length ? (void *)(file.data + offset) : NULL;
    return NULL;
}

Decoded map_external(Model *model, const Ox__Tensor *proto, Tensor tensor) {
    const char *location = entry(proto, "location");
    if (!location || !*location) return (Decoded){.error = "its external data has no location"};
    const DataFile *file = data_file(model, location);
    const char *error =
        file->error ? file->error : place(model->scratch, proto, file->bytes, &tensor);
    if (error) error = arena_printf(model->scratch, "external data '%s': %s", location, error);
    return (Decoded){tensor, error, file->is_absent};
}
