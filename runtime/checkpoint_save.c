/* Writing a state as a safetensors file. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/replace_file.h"
#include "runtime/state.h"
#include "runtime/tensor_file.h"

/* The format allows no gaps, so the widest elements come first, which keeps them all aligned.
 * Returns the param that follows `param`, or the first for NULL; NULL after the last. */
static const StateParam *next_in_file(const Description *description, const StateParam *param) {
    size_t width = param ? pgc_dtype_size(param->info.tensor.dtype) : sizeof(int64_t);
    size_t next = param ? (size_t)(param - description->state) + 1 : 0;
    for (; width; width /= 2, next = 0)
        for (; next < description->state_count; next++)
            if (pgc_dtype_size(description->state[next].info.tensor.dtype) == width)
                return &description->state[next];
    return NULL;
}

#define FOR_EACH_IN_FILE(param, description)                               \
    for (const StateParam *param = next_in_file(description, NULL); param; \
         param = next_in_file(description, param))

typedef struct Json {
    FILE *out;
    size_t length;
    bool failed;
} Json;

__attribute__((format(printf, 2, 3))) static void put_json(Json *json, const char *format, ...) {
    va_list args;
    va_start(args, format);
    int length = vfprintf(json->out, format, args);
    va_end(args);
    json->failed |= length < 0;
    json->length += (size_t)length;
}

static void put_json_string(Json *json, char before, const char *text) {
    put_json(json, "%c\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        put_json(json, *at < ' ' || *at == '"' || *at == '\\' || *at == 0x7f ? "\\u%04x" : "%c",
                 *at);
    put_json(json, "\"");
}

static void put_entry(Json *json, const pgc_tensor_info *tensor, size_t begin) {
    put_json_string(json, ',', tensor->name);
    put_json(json, ":{\"dtype\":\"%s\",\"shape\":[", pgc_file_dtype(tensor->dtype));
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        put_json(json, "%s%" PRId64, axis ? "," : "", tensor->shape[axis]);
    put_json(json, "],\"data_offsets\":[%zu,%zu]}", begin, begin + pgc_info_bytes(tensor));
}

static void put_header(Json *json, const pgc_state *state) {
    put_json(json, "{\"__metadata__\":{\"" CHECKPOINT_KEY "\":\"" CHECKPOINT_VERSION "\"");
    for (const Note *note = state->notes; note; note = note->next) {
        put_json_string(json, ',', note->key);
        put_json_string(json, ':', note->text);
    }
    put_json(json, "}");
    size_t offset = 0;
    FOR_EACH_IN_FILE (param, state->model->description) {
        put_entry(json, &param->info.tensor, offset);
        offset += pgc_info_bytes(&param->info.tensor);
    }
    put_json(json, "}");
    put_json(json, "%*s", (int)(-json->length % sizeof(int64_t)), "");
}

/* Getting tensors from the device, which can fail in ways that writing a file cannot. */
typedef struct Download {
    Region spare;
    pgc_status status;
    pgc_error error;
} Download;

typedef struct Checkpoint {
    const pgc_state *state;
    Download *download;
    char *header;
    size_t header_size;
} Checkpoint;

static bool write_tensor(FILE *out, const Checkpoint *checkpoint, const StateParam *param) {
    Download *download = checkpoint->download;
    size_t bytes = pgc_info_bytes(&param->info.tensor);
    void *view = NULL;
    download->status =
        pgc_state_view(checkpoint->state, param, &download->spare, &view, &download->error);
    return download->status == PGC_OK && (!bytes || fwrite(view, bytes, 1, out));
}

static bool write_checkpoint(FILE *out, const void *argument) {
    const Checkpoint *checkpoint = argument;
    uint64_t size = checkpoint->header_size;
    if (!fwrite(&size, sizeof size, 1, out) || !fwrite(checkpoint->header, size, 1, out))
        return false;
    FOR_EACH_IN_FILE (param, checkpoint->state->model->description)
        if (!write_tensor(out, checkpoint, param)) return false;
    return true;
}

static pgc_status check_names(const Description *description, const char *path, pgc_error *error) {
    for (size_t i = 0; i < description->state_count; i++) {
        const char *name = description->state[i].info.tensor.name;
        if (!pgc_is_utf8(name) || strcmp(name, "__metadata__") == 0)
            return FAIL(error, PGC_CANNOT_SAVE, "%s: safetensors cannot hold a tensor called '%s'",
                        path, name);
    }
    return PGC_OK;
}

static pgc_status make_header(Checkpoint *checkpoint, const char *path, pgc_error *error) {
    Json json = {open_memstream(&checkpoint->header, &checkpoint->header_size)};
    if (!json.out) return OUT_OF_MEMORY(error);
    put_header(&json, checkpoint->state);
    if (fclose(json.out) != 0 || json.failed || !checkpoint->header) return OUT_OF_MEMORY(error);
    if (checkpoint->header_size <= MAX_HEADER_BYTES) return PGC_OK;
    return FAIL(error, PGC_CANNOT_SAVE, "%s: the names and notes take more than %d bytes", path,
                MAX_HEADER_BYTES);
}

pgc_status pgc_state_save(const pgc_state *state, const char *path, pgc_error *error) {
    REQUIRE(state, "a state", error);
    REQUIRE(path, "a path", error);
    TRY(check_names(state->model->description, path, error));
    Download download = {0};
    Checkpoint checkpoint = {state, &download};
    pgc_status status = make_header(&checkpoint, path, error);
    if (status == PGC_OK) status = pgc_replace_file(path, write_checkpoint, &checkpoint, error);
    free(checkpoint.header);
    pgc_region_release(&download.spare);
    if (download.status == PGC_OK) return status;
    return FAIL(error, download.status, "%s: %s", path, download.error.message);
}
