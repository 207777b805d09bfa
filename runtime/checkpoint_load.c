/* A checkpoint is read into a spare state, so that the caller's changes either wholly or not. */
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/state.h"
#include "runtime/tensor_file.h"

/* Frozen params may be folded into others, so the model cannot take new values for them. */
static pgc_status check_frozen(const TensorFile *file, const pgc_state *state,
                               const StateParam *param) {
    const pgc_tensor_info *tensor = &param->info.tensor;
    size_t bytes = pgc_info_bytes(tensor);
    if (!bytes) return PGC_OK;
    void *found = malloc(bytes), *expected = NULL;
    if (!found) return OUT_OF_MEMORY(file->error);
    Region spare = {0};
    pgc_status status = pgc_file_read(file, tensor, found);
    if (status == PGC_OK) status = pgc_state_view(state, param, &spare, &expected, file->error);
    if (status == PGC_OK && memcmp(found, expected, bytes) != 0)
        status =
            BAD_FILE(file, "tensor '%s' is frozen in this model, with other values", tensor->name);
    pgc_region_release(&spare);
    free(found);
    return status;
}

static pgc_status read_checkpoint(TensorFile *file, pgc_state *spare) {
    const Description *description = spare->model->description;
    TRY(pgc_file_check_version(file));
    for (size_t i = 0; i < description->state_count; i++)
        TRY(pgc_file_claim(file, &description->state[i].info.tensor));
    TRY(pgc_file_check_all_claimed(file));
    for (size_t i = 0; i < description->state_count; i++) {
        const StateParam *param = &description->state[i];
        void *data = spare->params[param->index];
        TRY(pgc_is_mutable(param)
                ? pgc_file_upload(file, &param->info.tensor, spare->model->device, data)
                : check_frozen(file, spare, param));
    }
    return PGC_OK;
}

/* The tensors are copied, since the caller may hold their addresses. */
static pgc_status adopt_checkpoint(pgc_state *state, const pgc_state *spare, TensorFile *file) {
    TRY(pgc_device_copy(state->model->device, state->memory.data, spare->memory.data,
                        state->model->description->state_bytes, file->error));
    pgc_notes_free(state->notes);
    state->notes = file->notes;
    file->notes = NULL;
    pgc_notes_set(&state->notes, CHECKPOINT_KEY, NULL);
    return PGC_OK;
}

pgc_status pgc_state_load(pgc_state *state, const char *path, pgc_error *error) {
    REQUIRE(state, "a state", error);
    REQUIRE(path, "a path", error);
    TensorFile file;
    pgc_state *spare = NULL;
    pgc_status status = pgc_file_open(&file, path, "the checkpoint", error);
    if (status == PGC_OK) status = pgc_state_allocate(state->model, &spare, error);
    if (status == PGC_OK) status = read_checkpoint(&file, spare);
    if (status == PGC_OK) status = adopt_checkpoint(state, spare, &file);
    if (spare) status = pgc_device_release(state->model->device, &spare->memory, status, error);
    pgc_state_free(spare);
    pgc_file_close(&file);
    return status;
}
