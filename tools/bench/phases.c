/* Prints the CPU seconds of reading a program, of the default pipeline, and of making and verifying
 * its memory plan once more. scaling.py runs it.
 *
 * usage: phases PROGRAM [--read-only] */
#include <stdio.h>
#include <time.h>

#include "ir/formats/load.h"
#include "passes/pipeline.h"

static double lap(clock_t *start) {
    clock_t before = *start;
    *start = clock();
    return (double)(*start - before) / CLOCKS_PER_SEC;
}

static bool measure(Arena *arena, const char *path, bool reads_only, Diag *diag) {
    Target target;
    const Pipeline *usual = pipeline_parse(arena, NULL, "default", NULL, diag);
    const Pipeline *planning = pipeline_parse(arena, NULL, "buffer_sharing", NULL, diag);
    if (!usual || !planning || !target_find(NULL, NULL, &target, diag)) return false;
    clock_t start = clock();
    Program *program = load_program(arena, path, &(LoadOptions){0}, diag);
    double reading = lap(&start);
    if (program && reads_only) return printf("%f\n", reading) > 0;
    if (!program || !pipeline_run(usual, program, &target, NULL, diag)) return false;
    double passes = lap(&start);
    return pipeline_run(planning, program, &target, NULL, diag) &&
           printf("%f %f %f\n", reading, passes, lap(&start)) > 0;
}

int main(int argc, char **argv) {
    Arena *arena = arena_create();
    Diag diag = {0};
    bool ok = argc > 1 ? measure(arena, argv[1], argc > 2, &diag)
                       : diag_error(&diag, "usage: phases PROGRAM");
    (void)fputs(diag.text, stderr);
    arena_destroy(arena);
    return !ok;
}
