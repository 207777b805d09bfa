/* The file is read rather than mapped, so it may be replaced while a model runs. */
#include "runtime/weights.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/error.h"
#include "runtime/weights_header.h"

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 };

static const char *const file_dtypes[] = {"F32", "F64", "F16", "BF16", "I8",
                                          "I16", "I32", "I64", "U8",   "BOOL"};

typedef struct WeightsFile {
    const Description *description;
    const char *path;
    int descriptor;
    int64_t data_start, data_size;
    bool *was_read; /* for each bound param */
    pgc_error *error;
} WeightsFile;

#define BAD_FILE(file, format, ...) \
    FAIL((file)->error, PGC_BAD_WEIGHTS, "%s: " format, (file)->path, __VA_ARGS__)

static pgc_status read_at(const WeightsFile *file, int64_t offset, void *data, size_t size) {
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

static pgc_status check_entry(const WeightsFile *file, const HeaderEntry *entry,
                              const LoadedParam *param) {
    pgc_dtype dtype = PGC_F32;
    while (dtype <= PGC_BOOL && strcmp(file_dtypes[dtype], entry->dtype) != 0) dtype++;
    if (dtype > PGC_BOOL)
        return BAD_FILE(file, "tensor '%s': expected %s, found the element type '%s'", entry->name,
                        param->tensor.type, entry->dtype);
    if (dtype != param->tensor.dtype || entry->rank != param->tensor.rank ||
        memcmp(entry->shape, param->tensor.shape, (size_t)entry->rank * sizeof(int64_t)) != 0) {
        pgc_status status =
            BAD_FILE(file, "tensor '%s': expected %s, found ", entry->name, param->tensor.type);
        pgc_error_add_type(file->error, dtype, entry->rank, entry->shape);
        return status;
    }
    if (entry->end - entry->begin != (int64_t)pgc_param_bytes(param))
        return BAD_FILE(file, "tensor '%s': expected %zu bytes, found %" PRId64, entry->name,
                        pgc_param_bytes(param), entry->end - entry->begin);
    if (entry->end > file->data_size)
        return BAD_FILE(file,
                        "tensor '%s' is truncated: expected %" PRId64
                        " bytes of data in the file, found %" PRId64,
                        entry->name, entry->end, file->data_size);
    return PGC_OK;
}

static pgc_status read_tensor(const WeightsFile *file, const HeaderEntry *entry,
                              void *const *params) {
    for (size_t i = 0; i < file->description->info.external_count; i++) {
        const LoadedParam *param = &file->description->bound[i];
        if (strcmp(param->tensor.name, entry->name) != 0) continue;
        if (file->was_read[i]) return BAD_FILE(file, "tensor '%s' appears twice", entry->name);
        file->was_read[i] = true;
        TRY(check_entry(file, entry, param));
        return read_at(file, file->data_start + entry->begin, params[param->index],
                       pgc_param_bytes(param));
    }
    return BAD_FILE(file, "found tensor '%s', which this model does not have", entry->name);
}

static pgc_status read_tensors(const WeightsFile *file, char *header, size_t header_size,
                               void *const *params) {
    TRY(read_at(file, LENGTH_BYTES, header, header_size));
    HeaderReader reader = pgc_header_open(header, header_size);
    for (HeaderEntry entry; pgc_header_next(&reader, &entry);)
        TRY(read_tensor(file, &entry, params));
    if (reader.expected)
        return BAD_FILE(file, "broken safetensors header: expected %s at byte %td", reader.expected,
                        LENGTH_BYTES + (reader.at - reader.start));
    for (size_t i = 0; i < file->description->info.external_count; i++) {
        const pgc_tensor_info *tensor = &file->description->bound[i].tensor;
        if (!file->was_read[i])
            return BAD_FILE(file, "expected tensor '%s' (%s), found none of that name",
                            tensor->name, tensor->type);
    }
    return PGC_OK;
}

static pgc_status read_open_file(WeightsFile *file, void *const *params) {
    struct stat about;
    if (fstat(file->descriptor, &about) != 0 || !S_ISREG(about.st_mode))
        return BAD_FILE(file, "expected a safetensors file, found %s", "a folder or a device");
    uint64_t header_size = 0; /* little-endian, as every target is */
    TRY(read_at(file, 0, &header_size, LENGTH_BYTES));
    if (header_size > MAX_HEADER_BYTES || (int64_t)header_size > about.st_size - LENGTH_BYTES)
        return BAD_FILE(file,
                        "truncated, or not a safetensors file: it declares a header of %" PRIu64
                        " bytes, and has %" PRId64 " in all",
                        header_size, (int64_t)about.st_size);
    file->data_start = LENGTH_BYTES + (int64_t)header_size;
    file->data_size = about.st_size - file->data_start;

    char *header = calloc(header_size + 1, 1);
    file->was_read = calloc(file->description->info.external_count, sizeof(bool));
    pgc_status status = header && file->was_read ? read_tensors(file, header, header_size, params)
                                                 : OUT_OF_MEMORY(file->error);
    free(file->was_read);
    free(header);
    return status;
}

/* The library or program that `address` lies in. For a program, dladdr knows only argv[0]. */
static bool find_own_file(const void *address, char path[PATH_MAX]) {
    Dl_info own, program;
    const void *program_headers =
        (const void *)getauxval(AT_PHDR); /* NOLINT(performance-no-int-to-ptr) */
    if (dladdr(address, &own) && dladdr(program_headers, &program) &&
        own.dli_fbase != program.dli_fbase)
        return snprintf(path, PATH_MAX, "%s", own.dli_fname) < PATH_MAX;
    return realpath("/proc/self/exe", path) != NULL;
}

static bool find_weights(const Description *description, char path[PATH_MAX]) {
    if (!find_own_file(description, path)) return false;
    char *slash = strrchr(path, '/'), *cut = slash ? slash + 1 : path;
    const char *ending = description->weights_name;
    if (!ending) {
        char *dot = strrchr(cut, '.');
        cut = dot && dot != cut ? dot : cut + strlen(cut);
        ending = ".safetensors";
    }
    size_t room = (size_t)(path + PATH_MAX - cut);
    return (size_t)snprintf(cut, room, "%s", ending) < room;
}

pgc_status pgc_read_weights(const Description *description, const char *path, void *const *params,
                            pgc_error *error) {
    char beside[PATH_MAX];
    if (!path && !find_weights(description, beside))
        return FAIL(error, PGC_BAD_WEIGHTS, "cannot tell where the model is: set 'weights_path'");
    WeightsFile file = {description, path ? path : beside, .error = error};
    file.descriptor = open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file.descriptor < 0) return BAD_FILE(&file, "cannot open the weights: %s", strerror(errno));
    pgc_status status = read_open_file(&file, params);
    close(file.descriptor);
    return status;
}
