#include "ir/formats/load.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "ir/formats/identify.h"
#include "ir/formats/limits.h"
#include "ir/formats/onnx/onnx.h"
#include "ir/formats/paddle/paddle.h"
#include "ir/formats/text/text.h"

/* In order of preference, where one prefix has several. */
static const char *const extensions[] = {".json", ".pdmodel", ".pgir", ".onnx"};

/* Model folders also hold JSON that is no program, such as config.json. */
static bool is_program(Arena *arena, const char *path) {
    Bytes file;
    if (!is_file(path)) return false;
    if (!path_has_extension(path, ".json")) return true;
    return file_map(arena, path, &file, NEW(arena, Diag)) &&
           memmem(file.data, file.size, "\"base_code\"", strlen("\"base_code\""));
}

static const char *program_with_prefix(Arena *arena, const char *prefix) {
    for (int i = 0; i < COUNT_OF(extensions); i++) {
        const char *path = arena_printf(arena, "%s%s", prefix, extensions[i]);
        if (is_program(arena, path)) return path;
    }
    return NULL;
}

static bool is_program_entry(Arena *arena, const char *path) {
    if (strcmp(path_base(path), "__model__") == 0) return is_file(path);
    const char *chosen = program_with_prefix(arena, path_with_extension(arena, path, ""));
    return chosen && strcmp(chosen, path) == 0;
}

static const char *program_in_folder(Arena *arena, const char *folder, Diag *diag) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort), found = 0;
    const char *program = path_join(arena, folder, "model");
    Text names = text_create(arena);
    for (int i = 0; i < count; i++) {
        const char *path = path_join(arena, folder, entries[i]->d_name);
        if (is_program_entry(arena, path)) {
            text_printf(&names, "%s%s", found++ ? ", " : "", path_base(path));
            program = path;
        }
        free(entries[i]);
    }
    free((void *)entries);

    if (found <= 1 && is_file(program)) return program;
    if (count < 0)
        diag_error(diag, "%s: cannot list the folder", folder);
    else if (found)
        diag_error(diag, "%s: holds several programs; name one of %s", folder, names.data);
    else
        diag_error(diag,
                   "%s: holds no program: expected a .pdmodel, .json, .onnx, .pgir or __model__",
                   folder);
    return NULL;
}

static const char *find_program(Arena *arena, const char *path, Diag *diag) {
    if (is_file(path)) return path;
    const char *completed = program_with_prefix(arena, path);
    if (completed) return completed;
    return is_directory(path) ? program_in_folder(arena, path, diag) : path;
}

Program *load_program(Arena *arena, const char *path, const LoadOptions *options, Diag *diag) {
    Bytes file;
    path = find_program(arena, path, diag);
    if (!path || !file_map(arena, path, &file, diag)) return NULL;
    if (!identify_file(file) &&
        !check_limit(file.size, MAX_PROGRAM_BYTES, "bytes of program", diag)) {
        diag_context(diag, "%s", path);
        return NULL;
    }

    if (looks_like_pgir(file) && options->startup) {
        diag_error(diag, "%s: --startup is for Paddle programs; .pgir text has its own @init",
                   path);
        return NULL;
    }
    if (looks_like_pgir(file)) return read_pgir(arena, path, file, options, diag);
    const char *found = identify_file(file);
    /* Fields may come in any order, though no exporter puts another first. */
    bool is_onnx = !found && (looks_like_onnx(file) || path_has_extension(path, ".onnx"));
    if (is_onnx) return read_onnx(arena, path, file, options, diag);
    if (!found && looks_like_paddle(file)) return read_paddle(arena, path, file, options, diag);
    diag_error(diag, "%s: expected a Paddle program, an ONNX model or .pgir text, found %s", path,
               found ? found : "a file of an unknown format");
    return NULL;
}
