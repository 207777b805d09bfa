#include "ir/formats/paddle/paddle.h"

#include <ctype.h>

#include "ir/formats/identify.h"
#include "ir/formats/paddle/training.h"
#include "ir/formats/random_params.h"

static size_t skip_space(Bytes file, size_t at) {
    while (at < file.size && isspace(file.data[at])) at++;
    return at;
}

/* A ProgramDesc starts with a newline and a length, which may be the code of a brace; but a quote
 * never follows. */
static bool is_json(Bytes file) {
    file = without_byte_order_mark(file);
    size_t brace = skip_space(file, 0), key = skip_space(file, brace + 1);
    if (brace == file.size || file.data[brace] != '{') return false;
    return brace != 1 || (key < file.size && file.data[key] == '"');
}

bool looks_like_paddle(Bytes file) {
    const unsigned char first_block_tag = 0x0a;
    return is_json(file) || (file.size && file.data[0] == first_block_tag);
}

static Source *parse(Arena *scratch, Bytes file, Diag *diag) {
    Source *source = NEW(scratch, Source);
    *source = (Source){.arena = scratch, .by_name = map_create(scratch)};
    bool ok = is_json(file) ? parse_pir(source, without_byte_order_mark(file), diag)
                            : parse_legacy(source, file, diag);
    return ok ? source : NULL;
}

static const Source *read_startup(Arena *scratch, const char *path, Diag *diag) {
    Bytes file;
    if (!file_map(scratch, path, &file, diag)) return NULL;
    const char *found = identify_file(file);
    const Source *startup = !found && looks_like_paddle(file) ? parse(scratch, file, diag) : NULL;
    if (found || !looks_like_paddle(file))
        diag_error(diag, "expected a Paddle program, found %s",
                   found ? found : "a file of an unknown format");
    else if (startup && startup->inputs.count)
        diag_error(diag, "expected a program without inputs, found one with '%s'",
                   startup->inputs.items[0].name);
    else if (startup)
        return startup;
    diag_context(diag, "start-up program %s", path);
    return NULL;
}

/* A checkpoint also holds the weights that a step leaves alone. */
static void freeze_weights(Program *program, const Source *source) {
    for (int i = 0; i < program_param_count(program); i++) {
        Param *param = program_param(program, i);
        const Variable *variable = map_get(source->by_name, param_name(param));
        if (variable && variable->is_weight && param_kind(param) == PARAM_CONSTANT)
            param_set(param, PARAM_FROZEN, param_tensor(param)->data);
    }
}

static Program *import(Arena *arena, Source *source, const char *path, const LoadOptions *options,
                       Diag *diag) {
    const Source *startup =
        options->startup ? read_startup(source->arena, options->startup, diag) : NULL;
    if ((options->startup && !startup) || !plan_training(source, startup, options, diag))
        return NULL;
    /* Ops are imported even without their weights, so that one run reports all that is wrong. */
    bool ok = load_weights(arena, source, path, options, diag);
    Program *program = import_source(arena, source, startup, options, diag);
    ok = ok && program && fill_random_params(program, options->seed, diag);
    if (ok && source->updates) freeze_weights(program, source);
    return ok && program_verify(program, diag) ? program : NULL;
}

Program *read_paddle(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                     Diag *diag) {
    Arena *scratch = arena_create();
    Source *source = parse(scratch, file, diag);
    Program *program = source ? import(arena, source, path, options, diag) : NULL;
    arena_destroy(scratch);
    if (!program) diag_context(diag, "%s", path);
    return program;
}
