/* Teaches an image classifier to read a seven-segment display; see README.md.
 *
 * usage: finetune CHECKPOINT
 *
 * A step's batch and learning rate follow from its number, which the checkpoint holds as a note.
 * So a run that is killed and started again ends with the same bits as one that is left alone. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "display.h"
#include "model.h"

enum { BATCH = 32, STEPS = 400, SAVE_EVERY = 20, HELD_OUT_BATCHES = 32 };
enum { IMAGES, LABELS };
static const double first_rate = 5e-3;

static pgc_error error;
static pgc_model *model;
static pgc_state *state;
static pgc_context *context;
static pgc_tensor batch[2];
static int64_t labels[BATCH], classes;

static void check(pgc_status status) {
    if (status == PGC_OK) return;
    (void)fprintf(stderr, "%s\n", error.message);
    exit(1);
}

/* The model says how large its images are, and how many classes it has. */
static bool allocate_batch(void) {
    const pgc_info *info = model_entry_info("evaluate");
    const int64_t *size = info->inputs[IMAGES].shape;
    classes = info->outputs[1].shape[1];
    batch[IMAGES] =
        (pgc_tensor){.dtype = PGC_F32, .rank = 4, .shape = {BATCH, size[1], size[2], size[3]}};
    batch[LABELS] = (pgc_tensor){.dtype = PGC_I64, .rank = 1, .shape = {BATCH}, .data = labels};
    batch[IMAGES].data = malloc(pgc_tensor_bytes(&batch[IMAGES]));
    return batch[IMAGES].data != NULL;
}

/* A model with two classes learns whether the digit is even or odd. */
static void draw_batch(long number) {
    const int64_t *size = batch[IMAGES].shape;
    for (int i = 0; i < BATCH; i++) {
        float *pixels = (float *)batch[IMAGES].data + i * size[1] * size[2] * size[3];
        labels[i] = draw_display(number * BATCH + i, size[1], size[2], size[3], pixels) % classes;
    }
}

static int64_t best_class(const float *scores) {
    int64_t best = 0;
    for (int64_t i = 1; i < classes; i++)
        if (scores[i] > scores[best]) best = i;
    return best;
}

/* On the batches after the last that training draws. */
static void print_accuracy(long step) {
    int right = 0;
    for (int number = STEPS; number < STEPS + HELD_OUT_BATCHES; number++) {
        pgc_tensor results[2] = {0}; /* the loss, then the model's own output */
        draw_batch(number);
        check(model_evaluate(context, batch, 2, results, 2, &error));
        for (int i = 0; i < BATCH; i++)
            right += best_class((const float *)results[1].data + i * classes) == labels[i];
    }
    printf("step %ld: held-out accuracy %.1f%%\n", step,
           100.0 * right / (HELD_OUT_BATCHES * BATCH));
}

/* Returns the loss. */
static float take_step(long step) {
    pgc_tensor loss = {0};
    draw_batch(step);
    check(model_set_learning_rate(state, first_rate * (1 - (double)step / (double)STEPS), &error));
    check(model_step(context, batch, 2, &loss, 1, &error));
    return *(const float *)loss.data;
}

static void save(const char *checkpoint, long steps_taken) {
    char text[32];
    (void)snprintf(text, sizeof text, "%ld", steps_taken);
    check(model_set_note(state, "steps", text, &error));
    check(model_state_save(state, checkpoint, &error));
}

/* Returns the number of steps taken so far. */
static long resume(const char *checkpoint) {
    if (access(checkpoint, F_OK) != 0) return 0;
    check(model_state_load(state, checkpoint, &error));
    const char *steps = model_note(state, "steps");
    return steps ? strtol(steps, NULL, 10) : 0;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        (void)fputs("usage: finetune CHECKPOINT\n", stderr);
        return 2;
    }
    if (!allocate_batch()) {
        perror("the images");
        return 1;
    }
    check(model_load(NULL, &model, &error));
    check(model_state_create(model, &state, &error));
    check(model_context_create(model, NULL, &context, &error));
    check(model_context_bind(context, state, &error));

    long step = resume(argv[1]);
    if (step == 0) print_accuracy(step);
    while (step < STEPS) {
        float loss = take_step(step++);
        if (step % SAVE_EVERY != 0) continue;
        printf("step %ld: loss %.4f\n", step, loss);
        (void)fflush(stdout);
        save(argv[1], step);
    }
    print_accuracy(step);

    model_context_free(context);
    model_state_free(state);
    model_free(model);
    free(batch[IMAGES].data);
    return 0;
}
