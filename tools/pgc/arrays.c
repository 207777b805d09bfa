#include "tools/pgc/arrays.h"

#include <string.h>

#include "ir/formats/tensors/convert.h"
#include "ir/formats/tensors/npy.h"
#include "ir/formats/tensors/npz.h"

static bool read_member(Arena *arena, Bytes file, const char *chosen, const char *usual,
                        Tensor *tensor, Diag *diag) {
    Npz npz;
    if (!npz_open(arena, file, &npz, diag)) return false;
    const char *name = chosen ? chosen : usual;
    int position = !chosen && npz.names.count == 1 ? 0 : npz_find(&npz, name);
    if (position >= 0) return npz_read(&npz, position, tensor, diag);
    Text names = text_create(arena);
    for (int i = 0; i < npz.names.count; i++)
        text_printf(&names, "%s'%s'", i ? ", " : "", npz.names.items[i]);
    return diag_error(diag, "expected %s, found %s; choose one as FILE.npz:ARRAY",
                      name ? arena_printf(arena, "an array called '%s'", name) : "one array",
                      names.data);
}

/* Paths and names may both hold ':', so the file is the shortest beginning that names one. */
static const char *split_off_member(Arena *arena, const char **path) {
    if (is_file(*path)) return NULL;
    for (const char *colon = strchr(*path, ':'); colon; colon = strchr(colon + 1, ':')) {
        const char *file = arena_strndup(arena, *path, (size_t)(colon - *path));
        if (!is_file(file)) continue;
        *path = file;
        return colon + 1;
    }
    return NULL;
}

bool read_array(Arena *arena, const char *path, const char *name, Tensor *tensor, Diag *diag) {
    const char *member = split_off_member(arena, &path);
    Bytes file;
    if (!file_map(arena, path, &file, diag)) return false;
    Diag *problem = NEW(arena, Diag);
    if (member || looks_like_npz(file) ? read_member(arena, file, member, name, tensor, problem)
                                       : npy_parse(arena, file, tensor, problem))
        return true;
    return diag_error(diag, "%s: %.*s", path, (int)strcspn(problem->text, "\n"), problem->text);
}

bool archive_has(const char *path, const char *name) {
    Arena *arena = arena_create();
    Diag *ignored = NEW(arena, Diag);
    Bytes file;
    Npz npz;
    bool has = file_map(arena, path, &file, ignored) && looks_like_npz(file) &&
               npz_open(arena, file, &npz, ignored) && npz_find(&npz, name) >= 0;
    arena_destroy(arena);
    return has;
}

bool convert_array(Job *job, const char *path, const char *name, DType dtype, Tensor *tensor) {
    const char *what = arena_printf(job->arena, "%s: input '%s'", path, name);
    Diag *notes = NEW(job->arena, Diag);
    bool ok = tensor_convert(job->arena, tensor, dtype, what, notes, job->diag);
    print_lines("note", notes);
    return ok;
}
