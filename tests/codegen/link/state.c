/* Trains state.pgir, linked as an object whose allocations pass through here. */
#include <stdio.h>

#include "model.h"

static int allocations, failing_allocation = -1;

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, misc-use-internal-linkage)
 */
#define WRAP(name, parameters, arguments)                                            \
    void *__real_##name parameters, *__wrap_##name parameters;                       \
    void *__wrap_##name parameters {                                                 \
        return allocations++ == failing_allocation ? NULL : __real_##name arguments; \
    }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *data, size_t size), (data, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, misc-use-internal-linkage) */

static pgc_status step_and_evaluate(pgc_context *context, pgc_error *error) {
    pgc_tensor x = {PGC_F32, 1, {2}, (float[]){1, 2}}, y = {0};
    pgc_status status = model_step(context, &x, 1, &y, 1, error);
    return status ? status : model_evaluate(context, &x, 1, &y, 1, error);
}

static pgc_status train(pgc_error *error) {
    pgc_model *model = NULL;
    pgc_state *state = NULL;
    pgc_context *context = NULL;
    pgc_status status = model_load(NULL, &model, error);
    if (!status) status = model_state_create(model, &state, error);
    if (!status) status = model_context_create(model, NULL, &context, error);
    if (!status) status = model_context_bind(context, state, error);
    if (!status) status = step_and_evaluate(context, error);
    int before = allocations;
    if (!status) status = step_and_evaluate(context, error);
    int steady = allocations - before;
    if (!status) status = model_set_note(state, "steps", "2", error);
    if (!status) status = model_state_save(state, "trained.safetensors", error);
    if (!status) status = model_state_load(state, "trained.safetensors", error);
    if (!status) printf("a steady step made %d allocations\n", steady);
    model_context_free(context);
    model_state_free(state);
    model_free(model);
    return status;
}

/* Fails each allocation in turn, until there is none left to fail. */
int main(void) {
    pgc_error error;
    pgc_status status = PGC_NO_RESOURCES;
    while (status == PGC_NO_RESOURCES) {
        allocations = 0;
        failing_allocation++;
        status = train(&error);
    }
    if (status) puts(error.message);
    return status || failing_allocation != allocations;
}
