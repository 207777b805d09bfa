/* The command line, an argument a line, and the pipeline that it names. Nothing that it names is
 * opened. */
#include <string.h>

#include "ir/formats/text/text.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/pipeline.h"
#include "tools/pgc/options.h"

static const char network[] = "param @w: f32[4,3]\n"
                              "func @run(%x: f32[n,4]) {\n"
                              "  %product = matmul %x, @w\n"
                              "  %y = softmax %product {axis = 1}\n"
                              "  return %y as \"y\"\n"
                              "}\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_create();
    Diag *diag = NEW(arena, Diag);
    VEC(char *) arguments = {0};
    for (char *rest = arena_strndup(arena, (const char *)data, size); rest;) {
        char *argument = strsep(&rest, "\n");
        VEC_PUSH(arena, &arguments, argument);
    }
    VEC_PUSH(arena, &arguments, NULL);

    Options options = {0};
    if (options_parse(arena, arguments.items, ~0U, &options, diag)) {
        LoadOptions load = {
            .random_params = true, .shapes = options.load.shapes, .fetches = options.load.fetches};
        for (int i = 0; i < load.shapes.count; i++)
            if (!load.shapes.items[i].name) load.shapes.items[i].name = "x";
        Bytes text = {(const unsigned char *)network, strlen(network)};
        Program *program = read_pgir(arena, "/nonexistent/model", text, &load, diag);
        if (program) carry_through(program, options.passes ? options.passes : "", size);
    }
    arena_destroy(arena);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    return mutate_with(mutate_text, data, size, most, seed);
}
