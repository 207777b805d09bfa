/* A checkpoint is read into a spare state, so that the caller's changes either wholly or not. */
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/state.h"
#include "runtime/tensor_file.h"

/* Frozen params may be folded into others, so the model cannot take new values for them. */
static pgc_status check_frozen(const TensorFile *file, const pgc_tensor_info *tensor,
                               const void *expected) {
    size_t bytes = pgc_info_bytes(tensor);
    if (!bytes) return PGC_OK;
    void *found = malloc(bytes);
    if (!found) return OUT_OF_MEMORY(file->error);
    pgc_status status = pgc_file_read(file, tensor, found);
    if (status == PGC_OK && memcmp(found, expected, bytes) != 0)
        status =
            BAD_FILE(file, "tensor '%s' is frozen in this model, with other values", tensor->name);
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
        TRY(pgc_is_mutable(param) ? pgc_file_read(file, &param->info.tensor, data)
                                  : check_frozen(file, &param->info.tensor, data));
    }
    return PGC_OK;
}

/* The tensors are copied, since the caller may hold their addresses. */
static void adopt_checkpoint(pgc_state *state, const pgc_state *spare, TensorFile *file) {
    const Description *description = state->model->description;
    for (size_t i = 0; i < description->state_count; i++) {
        const StateParam *param = &description->state[i];
        if (pgc_is_mutable(param))
            memcpy(state->params[param->index], spare->params[param->index],
                   pgc_info_bytes(&param->info.tensor));
    }
    pgc_notes_free(state->notes);
    state->notes = file->notes;
    file->notes = NULL;
    pgc_notes_set(&state->notes, CHECKPOINT_KEY, NULL);
}

pgc_status pgc_state_load(pgc_state *state, const char *path, pgc_error *error) {
    REQUIRE(state, "a state", error);
    REQUIRE(path, "a path", error);
    TensorFile file;
    pgc_state *spare = NULL;
    pgc_status status = pgc_file_open(&file, path, "the checkpoint", error);
    if (status == PGC_OK) status = pgc_state_allocate(state->model, &spare, error);
    if (status == PGC_OK) status = read_checkpoint(&file, spare);
    if (status == PGC_OK) adopt_checkpoint(state, spare, &file);
    pgc_state_free(spare);
    pgc_file_close(&file);
    return status;
}
