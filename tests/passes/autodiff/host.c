/* A host with its own loss, for each library of entry_points.pgir. Its argument says which. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

static pgc_error error;
static pgc_model *model;
static pgc_context *context;
static pgc_saved *saved[2];

static void must(pgc_status status) {
    if (status == PGC_OK) return;
    printf("failed: %s\n", error.message);
    exit(1);
}

static void must_fail(pgc_status status) { puts(status == PGC_OK ? "accepted" : error.message); }

static pgc_tensor vector(float *data, int64_t count) {
    return (pgc_tensor){PGC_F32, 1, {count}, data, sizeof(float) * (size_t)count};
}

static void show(const char *label, const pgc_tensor *tensor) {
    printf("%s:", label);
    for (size_t i = 0; i < pgc_tensor_bytes(tensor) / sizeof(float); i++)
        printf(" %g", (double)((const float *)tensor->data)[i]);
    puts("");
}

/* f(x) = w * x, and loss = f(1) + 2 * f(2). The weight is the state's own memory. */
static void two_forwards_before_any_backward(void) {
    pgc_state *state = NULL;
    must(model_state_create(model, &state, &error));
    must(model_context_bind(context, state, &error));
    float x[] = {1, 2}, dy[] = {1, 2}, dw[2] = {0};
    pgc_tensor inputs[2], y[2] = {0}, gradients[2] = {0};
    must(model_state_tensor(state, "w", &inputs[1], &error));
    for (int i = 0; i < 2; i++) {
        inputs[0] = vector(&x[i], 1);
        if (i == 0) must_fail(model_backward(context, saved[i], NULL, 1, gradients, 2, &error));
        must(model_forward(context, inputs, 2, &y[i], 1, saved[i], &error));
    }
    for (int i = 0; i < 2; i++) {
        pgc_tensor seed = vector(&dy[i], 1);
        gradients[1] = vector(&dw[i], 1);
        must(model_backward(context, saved[i], &seed, 1, gradients, 2, &error));
        show("y", &y[i]);
        show("dx", &gradients[0]);
    }
    printf("dw: %g\n", (double)(dw[0] + dw[1]));

    pgc_tensor too_long = vector(dy, 2);
    must_fail(model_backward(context, saved[0], &too_long, 1, gradients, 2, &error));
    inputs[0] = y[0];
    must_fail(model_forward(context, inputs, 2, &y[1], 1, saved[0], &error));
    must_fail(model_forward(context, inputs, 2, y, 2, saved[1], &error));
    must(model_context_bind(context, NULL, &error));
    model_state_free(state);
}

static void a_program_that_returns_its_input(void) {
    pgc_tensor x = vector((float[]){1, 2}, 2), dy = vector((float[]){3, 4}, 2), y = {0}, dx = {0};
    must(model_forward(context, &x, 1, &y, 1, saved[0], &error));
    must(model_backward(context, saved[0], &dy, 1, &dx, 1, &error));
    show("y", &y);
    show("dx", &dx);
}

/* The forwards have tapes of different lengths, the second so long that it must grow. */
static void loops_and_missing_gradients(void) {
    float x[2][3] = {{2, 3, 4}, {1, -1, 1}}, ones[] = {1, 1, 1};
    int64_t counts[] = {2, 5000};
    pgc_tensor y[2][3] = {0}, dx = {0};
    for (int i = 0; i < 2; i++) {
        pgc_tensor inputs[] = {vector(x[i], 3), {PGC_I64, 0, {0}, &counts[i]}};
        must(model_forward(context, inputs, 2, y[i], 3, saved[i], &error));
    }
    for (int i = 0; i < 2; i++) {
        pgc_tensor seeds[3] = {vector(ones, 3)};
        must(model_backward(context, saved[i], seeds, 3, &dx, 1, &error));
        show("power", &y[i][0]);
        show("dx", &dx);
    }
    pgc_tensor seeds[3] = {[2] = vector(ones, 2)};
    must(model_backward(context, saved[0], seeds, 3, &dx, 1, &error));
    show("dx of rest", &dx);
    must(model_backward(context, saved[0], NULL, 3, &dx, 1, &error));
    show("dx of nothing", &dx);
}

static void is_test_keeps_nothing(void) {
    pgc_tensor inputs[] = {vector((float[]){2, 3}, 2), {PGC_I64, 0, {0}, &(int64_t){1}}};
    pgc_tensor y[3] = {0}, dx = {0};
    must(model_forward(context, inputs, 2, y, 3, saved[0], &error));
    printf("%zu outputs\n", model_entry_info("forward")->output_count);
    show("power", &y[0]);
    must_fail(model_backward(context, saved[0], NULL, 3, &dx, 1, &error));
}

int main(int count, char **arguments) {
    if (count != 2) return 1;
    must(model_load(NULL, &model, &error));
    must(model_context_create(model, NULL, &context, &error));
    for (int i = 0; i < 2; i++) must(model_saved_create(model, &saved[i], &error));
    if (!strcmp(arguments[1], "scale")) two_forwards_before_any_backward();
    if (!strcmp(arguments[1], "itself")) a_program_that_returns_its_input();
    if (!strcmp(arguments[1], "rounds")) loops_and_missing_gradients();
    if (!strcmp(arguments[1], "served")) is_test_keeps_nothing();
    for (int i = 0; i < 2; i++) model_saved_free(saved[i]);
    model_context_free(context);
    model_free(model);
    return 0;
}
