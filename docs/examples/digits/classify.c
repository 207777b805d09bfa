/* Asks the compiled model which digit a drawing shows. tools/demo builds and runs this. */
#include <stdio.h>

#include "model.h"

enum { SIZE = 16, DIGITS = 10 };

// clang-format off
static const char *const drawing[SIZE] = {
    "................",
    "................",
    "......####......",
    "....########....",
    "....##....##....",
    "..........##....",
    ".........###....",
    "......####......",
    "......#####.....",
    "..........##....",
    "..........##....",
    "....#.....##....",
    "....#######.....",
    ".....####.......",
    "................",
    "................",
};
// clang-format on

int main(void) {
    float pixels[SIZE][SIZE];
    for (int y = 0; y < SIZE; y++) {
        puts(drawing[y]);
        for (int x = 0; x < SIZE; x++) pixels[y][x] = drawing[y][x] == '#' ? 1.0f : 0.0f;
    }

    pgc_model *model = NULL;
    pgc_context *context = NULL;
    pgc_error error;
    pgc_tensor image = {.dtype = PGC_F32, .rank = 4, .shape = {1, 1, SIZE, SIZE}, .data = pixels};
    pgc_tensor result = {0}; /* no buffer: borrow the context's */
    int failed = model_load(NULL, &model, &error) ||
                 model_context_create(model, NULL, &context, &error) ||
                 model_run(context, &image, 1, &result, 1, &error);

    if (failed) {
        (void)fprintf(stderr, "%s\n", error.message);
    } else {
        const float *probability = result.data;
        int best = 0;
        for (int digit = 1; digit < DIGITS; digit++)
            if (probability[digit] > probability[best]) best = digit;
        printf("This is a %d, with probability %.2f.\n", best, probability[best]);
    }
    model_context_free(context);
    model_free(model);
    return failed;
}
