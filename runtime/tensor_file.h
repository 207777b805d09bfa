/* Reading a safetensors file. It is read rather than mapped, so it may be replaced afterwards. */
#ifndef PGC_RUNTIME_TENSOR_FILE_H
#define PGC_RUNTIME_TENSOR_FILE_H

#include "runtime/device.h"
#include "runtime/error.h"
#include "runtime/notes.h"
#include "runtime/weights_header.h"

enum { HEADER_LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000 };

typedef struct FileTensor {
    HeaderEntry entry;
    bool is_claimed;
} FileTensor;

typedef struct TensorFile {
    const char *path;
    pgc_error *error; /* of every call on the file */
    int descriptor;
    int64_t data_start, data_size;
    char *header;
    FileTensor *tensors; /* in the order of their names */
    size_t count, capacity;
    Note *notes;
    bool lacks_memory;
} TensorFile;

#define BAD_FILE(file, format, ...) \
    FAIL((file)->error, PGC_BAD_WEIGHTS, "%s: " format, (file)->path, __VA_ARGS__)

/* As in "F32". */
const char *pgc_file_dtype(pgc_dtype dtype);

/* Reads the header. `what` is as in "the weights". The file must be closed even if this fails. */
pgc_status pgc_file_open(TensorFile *file, const char *path, const char *what, pgc_error *error);
void pgc_file_close(TensorFile *file);

/* Checks that the file has all of a tensor of that name and type. */
pgc_status pgc_file_claim(TensorFile *file, const pgc_tensor_info *tensor);
pgc_status pgc_file_check_all_claimed(const TensorFile *file);
/* Checks that it is a checkpoint, in a format that this runtime knows. */
pgc_status pgc_file_check_version(const TensorFile *file);

/* Reads a tensor that has been claimed. */
pgc_status pgc_file_read(const TensorFile *file, const pgc_tensor_info *tensor, void *data);
/* The same, into the device's memory. */
pgc_status pgc_file_upload(const TensorFile *file, const pgc_tensor_info *tensor,
                           const Device *device, void *data);

#endif
