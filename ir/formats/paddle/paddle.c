#include "ir/formats/paddle/paddle.h"

#include <ctype.h>

#include "ir/formats/paddle/source.h"
#include "ir/formats/random_params.h"

static size_t skip_space(Bytes file, size_t at) {
    while (at < file.size && isspace(file.data[at])) at++;
    return at;
}

/* A ProgramDesc starts with a newline and a length, which may be the code of a brace; but a quote
 * never follows. */
static bool is_json(Bytes file) {
    size_t brace = skip_space(file, 0), key = skip_space(file, brace + 1);
    if (brace == file.size || file.data[brace] != '{') return false;
    return brace != 1 || (key < file.size && file.data[key] == '"');
}

bool looks_like_paddle(Bytes file) {
    const unsigned char first_block_tag = 0x0a;
    return is_json(file) || (file.size && file.data[0] == first_block_tag);
}

static Program *import(Arena *arena, Source *source, const char *path, const LoadOptions *options,
                       Diag *diag) {
    /* Ops are imported even without their weights, so that one run reports all that is wrong. */
    bool ok = load_weights(arena, source, path, options, diag);
    Program *program = import_source(arena, source, options, diag);
    ok = ok && program && fill_random_params(program, options->seed, diag);
    return ok && program_verify(program, diag) ? program : NULL;
}

Program *read_paddle(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                     Diag *diag) {
    Arena *scratch = arena_create();
    Source source = {.arena = scratch, .by_name = map_create(scratch)};
    bool parsed =
        is_json(file) ? parse_pir(&source, file, diag) : parse_legacy(&source, file, diag);
    Program *program = parsed ? import(arena, &source, path, options, diag) : NULL;
    arena_destroy(scratch);
    if (!program) diag_context(diag, "%s", path);
    return program;
}
