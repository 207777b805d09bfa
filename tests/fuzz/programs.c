/* A reader of programs, and all that follows it. The build names the READER and its MUTATOR. */
#include "ir/formats/onnx/onnx.h"
#include "ir/formats/paddle/paddle.h"
#include "ir/formats/text/text.h"
#include "tests/fuzz/mutate.h"
#include "tests/fuzz/pipeline.h"

#ifndef READER
#define READER read_pgir
#define MUTATOR mutate_text
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_create();
    /* No file lies beside it, so its weights are made up. */
    Program *program = READER(arena, "/nonexistent/model", (Bytes){data, size},
                              &(LoadOptions){.random_params = true}, NEW(arena, Diag));
    if (program) carry_through(program, "default", size);
    arena_destroy(arena);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    return mutate_with(MUTATOR, data, size, most, seed);
}
