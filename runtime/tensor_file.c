#include "runtime/tensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/description.h"

const char *pgc_file_dtype(pgc_dtype dtype) {
    static const char *const names[] = {"F32", "F64", "F16", "BF16", "I8",
                                        "I16", "I32", "I64", "U8",   "BOOL"};
    return names[dtype];
}

static pgc_status read_at(const TensorFile *file, int64_t offset, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got =
            pread(file->descriptor, (char *)data + done, size - done, offset + (int64_t)done);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0)
            return BAD_FILE(file, "cannot read: %s", got ? strerror(errno) : "it is truncated");
        done += (size_t)got;
    }
    return PGC_OK;
}

/* ---- The header ---- */

static void add_file_note(void *argument, const char *key, const char *text) {
    TensorFile *file = argument;
    file->lacks_memory |= !pgc_notes_set(&file->notes, key, text);
}

static bool add_file_tensor(TensorFile *file, const HeaderEntry *entry) {
    if (file->count == file->capacity) {
        size_t capacity = 2 * file->capacity + 64;
        FileTensor *grown = realloc(file->tensors, capacity * sizeof(FileTensor));
        if (!grown) return false;
        file->tensors = grown;
        file->capacity = capacity;
    }
    file->tensors[file->count++] = (FileTensor){*entry};
    return true;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const FileTensor *)a)->entry.name, ((const FileTensor *)b)->entry.name);
}

static pgc_status parse_header(TensorFile *file, size_t size) {
    HeaderReader reader = pgc_header_open(file->header, size);
    reader.visit = add_file_note;
    reader.argument = file;
    for (HeaderEntry entry; !file->lacks_memory && pgc_header_next(&reader, &entry);)
        file->lacks_memory |= !add_file_tensor(file, &entry);
    if (file->lacks_memory) return OUT_OF_MEMORY(file->error);
    if (reader.expected)
        return BAD_FILE(file, "broken safetensors header: expected %s at byte %td", reader.expected,
                        HEADER_LENGTH_BYTES + (reader.at - reader.start));
    if (file->count) qsort(file->tensors, file->count, sizeof(FileTensor), compare_names);
    for (size_t i = 1; i < file->count; i++)
        if (compare_names(&file->tensors[i - 1], &file->tensors[i]) == 0)
            return BAD_FILE(file, "tensor '%s' appears twice", file->tensors[i].entry.name);
    return PGC_OK;
}

pgc_status pgc_file_open(TensorFile *file, const char *path, const char *what, pgc_error *error) {
    *file = (TensorFile){path, error, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0) return BAD_FILE(file, "cannot open %s: %s", what, strerror(errno));
    struct stat about;
    if (fstat(file->descriptor, &about) != 0 || !S_ISREG(about.st_mode))
        return BAD_FILE(file, "expected a safetensors file, found %s", "a folder or a device");
    uint64_t size = 0; /* little-endian, as every target is */
    TRY(read_at(file, 0, &size, HEADER_LENGTH_BYTES));
    if (size > MAX_HEADER_BYTES || (int64_t)size > about.st_size - HEADER_LENGTH_BYTES)
        return BAD_FILE(file,
                        "truncated, or not a safetensors file: it declares a header of %" PRIu64
                        " bytes, and has %" PRId64 " in all",
                        size, (int64_t)about.st_size);
    file->data_start = HEADER_LENGTH_BYTES + (int64_t)size;
    file->data_size = about.st_size - file->data_start;
    file->header = calloc(size + 1, 1);
    if (!file->header) return OUT_OF_MEMORY(error);
    TRY(read_at(file, HEADER_LENGTH_BYTES, file->header, size));
    return parse_header(file, size);
}

void pgc_file_close(TensorFile *file) {
    if (file->descriptor >= 0) close(file->descriptor);
    pgc_notes_free(file->notes);
    free(file->tensors);
    free(file->header);
}

pgc_status pgc_file_check_version(const TensorFile *file) {
    const char *version = pgc_notes_find(file->notes, CHECKPOINT_KEY);
    if (!version)
        return BAD_FILE(file, "expected a checkpoint, found no '%s' in the file's metadata",
                        CHECKPOINT_KEY);
    if (strcmp(version, CHECKPOINT_VERSION) == 0) return PGC_OK;
    return BAD_FILE(file, "expected version %s of the checkpoint format, found '%s'",
                    CHECKPOINT_VERSION, version);
}

/* ---- Tensors ---- */

static FileTensor *find_file_tensor(const TensorFile *file, const char *name) {
    if (!file->count) return NULL;
    return bsearch(&(FileTensor){{name}}, file->tensors, file->count, sizeof(FileTensor),
                   compare_names);
}

static pgc_status check_entry(const TensorFile *file, const HeaderEntry *entry,
                              const pgc_tensor_info *tensor) {
    pgc_dtype dtype = PGC_F32;
    while (dtype <= PGC_BOOL && strcmp(pgc_file_dtype(dtype), entry->dtype) != 0) dtype++;
    if (dtype > PGC_BOOL)
        return BAD_FILE(file, "tensor '%s': expected %s, found the element type '%s'", entry->name,
                        tensor->type, entry->dtype);
    if (dtype != tensor->dtype || entry->rank != tensor->rank ||
        memcmp(entry->shape, tensor->shape, (size_t)entry->rank * sizeof(int64_t)) != 0) {
        pgc_status status =
            BAD_FILE(file, "tensor '%s': expected %s, found ", entry->name, tensor->type);
        pgc_error_add_type(file->error, dtype, entry->rank, entry->shape);
        return status;
    }
    if (entry->end - entry->begin != (int64_t)pgc_info_bytes(tensor))
        return BAD_FILE(file, "tensor '%s': expected %zu bytes, found %" PRId64, entry->name,
                        pgc_info_bytes(tensor), entry->end - entry->begin);
    if (entry->end > file->data_size)
        return BAD_FILE(file,
                        "tensor '%s' is truncated: expected %" PRId64
                        " bytes of data in the file, found %" PRId64,
                        entry->name, entry->end, file->data_size);
    return PGC_OK;
}

pgc_status pgc_file_claim(TensorFile *file, const pgc_tensor_info *tensor) {
    FileTensor *found = find_file_tensor(file, tensor->name);
    if (!found)
        return BAD_FILE(file, "expected tensor '%s' (%s), found none of that name", tensor->name,
                        tensor->type);
    found->is_claimed = true;
    return check_entry(file, &found->entry, tensor);
}

pgc_status pgc_file_check_all_claimed(const TensorFile *file) {
    for (size_t i = 0; i < file->count; i++)
        if (!file->tensors[i].is_claimed)
            return BAD_FILE(file, "found tensor '%s', which this model does not have",
                            file->tensors[i].entry.name);
    return PGC_OK;
}

pgc_status pgc_file_read(const TensorFile *file, const pgc_tensor_info *tensor, void *data) {
    int64_t begin = find_file_tensor(file, tensor->name)->entry.begin;
    return read_at(file, file->data_start + begin, data, pgc_info_bytes(tensor));
}

pgc_status pgc_file_upload(const TensorFile *file, const pgc_tensor_info *tensor,
                           const Device *device, void *data) {
    size_t bytes = pgc_info_bytes(tensor);
    Region spare = {0};
    void *twin = data;
    pgc_status status = pgc_host_twin(&twin, bytes, &spare, file->error);
    if (status == PGC_OK) status = pgc_file_read(file, tensor, twin);
    if (status == PGC_OK) status = pgc_device_copy(device, data, twin, bytes, file->error);
    pgc_region_release(&spare);
    return status;
}
