#include "runtime/state.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/error.h"
#include "runtime/launcher.h"

pgc_status pgc_state_allocate(const pgc_model *model, pgc_state **state, pgc_error *error) {
    const Description *description = model->description;
    pgc_state *made = calloc(1, sizeof(pgc_state) + description->param_count * sizeof(void *));
    if (!made) return OUT_OF_MEMORY(error);
    made->model = model;
    size_t bytes = description->state_bytes;
    pgc_status status = pgc_device_reserve(model->device, &made->memory, bytes, "the state", error);
    if (status == PGC_OK)
        status = pgc_device_clear(model->device, (Region){made->memory.data, bytes}, error);
    if (status != PGC_OK) {
        pgc_state_free(made);
        return status;
    }
    for (size_t i = 0; i < description->param_count; i++) made->params[i] = model->params[i];
    for (size_t i = 0; i < description->state_place_count; i++) {
        StatePlace place = description->state_places[i];
        made->params[place.index] = made->memory.data + place.offset;
    }
    *state = made;
    return PGC_OK;
}

static pgc_status initialise_state(pgc_state *state, pgc_error *error) {
    const Description *description = state->model->description;
    for (size_t i = 0; i < description->state_count; i++) {
        const StateParam *param = &description->state[i];
        const void *initial = state->model->params[param->index];
        if (pgc_is_mutable(param) && initial)
            TRY(pgc_device_copy(state->model->device, state->params[param->index], initial,
                                pgc_info_bytes(&param->info.tensor), error));
    }
    if (!description->init.host) return PGC_OK;
    return pgc_call_once(state->model, &description->init, state->params, NULL, 1, error);
}

pgc_status pgc_state_create(const pgc_model *model, pgc_state **state, pgc_error *error) {
    if (state) *state = NULL;
    REQUIRE(model, "a model", error);
    REQUIRE(state, "a place for the state", error);
    pgc_state *made = NULL;
    TRY(pgc_state_allocate(model, &made, error));
    pgc_status status = initialise_state(made, error);
    if (status == PGC_OK)
        *state = made;
    else
        pgc_state_free(made);
    return status;
}

void pgc_state_free(pgc_state *state) {
    if (!state) return;
    pgc_device_release(state->model->device, &state->memory, PGC_OK, NULL);
    pgc_notes_free(state->notes);
    free(state);
}

/* ---- Tensors ---- */

const pgc_state_info *pgc_describe_state(const Description *description, size_t index) {
    return index < description->state_count ? &description->state[index].info : NULL;
}

pgc_status pgc_state_view(const pgc_state *state, const StateParam *param, Region *spare,
                          void **view, pgc_error *error) {
    size_t bytes = pgc_info_bytes(&param->info.tensor);
    *view = state->params[param->index];
    TRY(pgc_host_twin(view, bytes, spare, error));
    return pgc_device_copy(state->model->device, *view, state->params[param->index], bytes, error);
}

static pgc_status find_state_tensor(const pgc_state *state, const char *name, pgc_tensor *tensor,
                                    pgc_error *error) {
    const Description *description = state->model->description;
    for (size_t i = 0; i < description->state_count; i++) {
        const pgc_tensor_info *info = &description->state[i].info.tensor;
        if (strcmp(info->name, name) != 0) continue;
        *tensor = (pgc_tensor){info->dtype, info->rank,
                               .data = state->params[description->state[i].index]};
        memcpy(tensor->shape, info->shape, sizeof tensor->shape);
        return PGC_OK;
    }
    return FAIL(error, PGC_BAD_ARGUMENT, "the state has no tensor '%s'", name);
}

pgc_status pgc_state_tensor(pgc_state *state, const char *name, pgc_tensor *tensor,
                            pgc_error *error) {
    REQUIRE(state, "a state", error);
    REQUIRE(name, "a name", error);
    REQUIRE(tensor, "a place for the tensor", error);
    return find_state_tensor(state, name, tensor, error);
}

typedef union Rate {
    float f32;
    double f64;
} Rate;

static pgc_status find_learning_rate(const pgc_state *state, pgc_tensor *tensor, pgc_error *error) {
    REQUIRE(state, "a state", error);
    const char *name = state->model->description->learning_rate;
    if (!name) return FAIL(error, PGC_BAD_ARGUMENT, "the model has no learning rate");
    return find_state_tensor(state, name, tensor, error);
}

pgc_status pgc_learning_rate(const pgc_state *state, double *rate, pgc_error *error) {
    REQUIRE(rate, "a place for the rate", error);
    pgc_tensor tensor;
    TRY(find_learning_rate(state, &tensor, error));
    Rate value = {0};
    TRY(pgc_device_copy(state->model->device, &value, tensor.data, pgc_tensor_bytes(&tensor),
                        error));
    *rate = tensor.dtype == PGC_F64 ? value.f64 : (double)value.f32;
    return PGC_OK;
}

pgc_status pgc_set_learning_rate(pgc_state *state, double rate, pgc_error *error) {
    pgc_tensor tensor;
    TRY(find_learning_rate(state, &tensor, error));
    if (rate < 0 || !isfinite(tensor.dtype == PGC_F64 ? rate : (double)(float)rate))
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "expected a finite learning rate of at least 0, found %g", rate);
    Rate value = tensor.dtype == PGC_F64 ? (Rate){.f64 = rate} : (Rate){.f32 = (float)rate};
    return pgc_device_copy(state->model->device, tensor.data, &value, pgc_tensor_bytes(&tensor),
                           error);
}

/* ---- Notes ---- */

const char *pgc_note(const pgc_state *state, const char *key) {
    return state && key ? pgc_notes_find(state->notes, key) : NULL;
}

pgc_status pgc_set_note(pgc_state *state, const char *key, const char *text, pgc_error *error) {
    REQUIRE(state, "a state", error);
    REQUIRE(key, "a key", error);
    if (strcmp(key, CHECKPOINT_KEY) == 0)
        return FAIL(error, PGC_BAD_ARGUMENT, "the key '%s' is kept for the format's version", key);
    if (!pgc_is_utf8(key) || (text && !pgc_is_utf8(text)))
        return FAIL(error, PGC_BAD_ARGUMENT, "a note and its key must be UTF-8");
    return pgc_notes_set(&state->notes, key, text) ? PGC_OK : OUT_OF_MEMORY(error);
}
