/* Trains the digits model on all the processes of mpirun; see ../data-parallel.md.
 *
 * usage: ranks FOLDER
 *
 * One checkpoint would do. Here each rank writes its own, to show that they are the same. */
#include <pgc_mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "finetune/display.h"
#include "model.h"

enum { BATCH = 32, STEPS = 20, SIDE = 16 };

static pgc_error error;

/* mpirun then ends the other ranks. */
static void check(pgc_status status) {
    if (status == PGC_OK) return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(1);
}

/* Takes this rank's rows of a batch, and returns the loss of the whole of it. */
static float take_step(pgc_context *context, const pgc_group *group, int64_t step) {
    static float images[BATCH][SIDE * SIDE];
    static int64_t labels[BATCH];
    int64_t rows = 0;
    for (int64_t i = group->rank; i < BATCH; i += group->size, rows++)
        labels[rows] = draw_display(step * BATCH + i, 1, SIDE, SIDE, images[rows]);

    pgc_tensor loss = {0},
               batch[] = {
                   {.dtype = PGC_F32, .rank = 4, .shape = {rows, 1, SIDE, SIDE}, .data = images},
                   {.dtype = PGC_I64, .rank = 1, .shape = {rows}, .data = labels},
               };
    check(model_step(context, batch, 2, &loss, 1, &error));
    return *(const float *)loss.data;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fputs("usage: ranks FOLDER\n", stderr);
        return 2;
    }
    pgc_group *group = NULL;
    pgc_model *model = NULL;
    pgc_state *state = NULL;
    pgc_context *context = NULL;
    pgc_context_options options = {.struct_size = sizeof options, .threads = 1};
    check(pgc_mpi_open_world(&group, &error));
    check(model_load(NULL, &model, &error));
    check(model_state_create(model, &state, &error));
    check(model_context_create(model, &options, &context, &error));
    check(model_context_bind(context, state, &error));
    check(model_context_join(context, group, &error));

    for (int step = 0; step < STEPS; step++) {
        float loss = take_step(context, group, step);
        if (group->rank == 0) printf("step %d: loss %.6f\n", step + 1, loss);
    }
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/rank%d.safetensors", argv[1], group->rank);
    check(model_state_save(state, path, &error));

    model_context_free(context);
    model_state_free(state);
    model_free(model);
    group->close(group);
    return 0;
}
