/* Calls the library of control.pgir, with a buffer of its own for an output of a found size. */
#include <stdio.h>

#include "model.h"

static float x[3][2];
static int64_t rounds, entries[4];
static pgc_tensor inputs[] = {{PGC_F32, 2, {3, 2}, x}, {PGC_I64, 0, {0}, &rounds}};

static void run(pgc_context *context, int64_t count, size_t room) {
    pgc_tensor outputs[4] = {[1] = {.data = entries, .capacity = room * sizeof entries[0]}};
    pgc_error error;
    rounds = count;
    if (model_run(context, inputs, 2, outputs, 4, &error) != PGC_OK) {
        puts(error.message);
        return;
    }
    printf("own buffer: %d of", (int)outputs[1].shape[0]);
    for (int64_t i = 0; i < outputs[1].shape[0]; i++) printf(" %d", (int)entries[i]);
    puts("");
}

int main(void) {
    pgc_model *model = NULL;
    pgc_context *context = NULL;
    pgc_tensor outputs[4] = {0};
    if (model_load(NULL, &model, NULL) || model_context_create(model, NULL, &context, NULL) ||
        model_query(model, inputs, 2, outputs, 4, NULL, NULL))
        return 1;
    printf("query: %d\n", (int)outputs[1].shape[0]);
    run(context, 3, 4);
    run(context, 3, 2);
    run(context, 100, 4);
    run(context, 2, 4);
    model_context_free(context);
    model_free(model);
    return 0;
}
