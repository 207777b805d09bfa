/* ONNX does not say what is learned, but PyTorch's default exporter leaves notes that do. */
#include <string.h>

#include "ir/formats/onnx/model.h"

static const char *find_note(Ox__Entry *const *notes, size_t count, const char *key) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(notes[i]->key, key) == 0) return notes[i]->value;
    return NULL;
}

/* The next text in single quotes, past which `cursor` moves; else NULL. */
static const char *next_quoted(Arena *arena, const char **cursor) {
    const char *start = strchr(*cursor, '\''), *end = start ? strchr(start + 1, '\'') : NULL;
    if (!end) return NULL;
    *cursor = end + 1;
    return arena_strndup(arena, start + 1, (size_t)(end - start - 1));
}

static void set_role(Arena *arena, Map *roles, const char *name, TorchRole role) {
    map_put(roles, name, arena_copy(arena, &role, sizeof role));
}

TorchRole torch_role(const Map *roles, const char *name) {
    const TorchRole *role = map_get(roles, name);
    return role ? *role : TORCH_UNKNOWN;
}

/* Its lines are like `p_fc_bias: PARAMETER target='fc.bias'`. */
static void read_signature(Arena *arena, Map *roles, const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        const char *line = arena_strndup(arena, text, length);
        TorchRole role = strstr(line, ": PARAMETER ") ? TORCH_PARAMETER : TORCH_BUFFER;
        const char *name = next_quoted(arena, &line);
        if (name) set_role(arena, roles, name, role);
        text += length + (text[length] != '\0');
    }
}

static bool lists_parameter(Arena *arena, const Map *roles, const char *list) {
    for (const char *name; (name = next_quoted(arena, &list));)
        if (torch_role(roles, name) == TORCH_PARAMETER) return true;
    return false;
}

Map *torch_roles(Arena *arena, const Ox__Graph *graph) {
    Map *roles = map_create(arena);
    const char *signature =
        find_note(graph->notes, graph->n_notes, "pkg.torch.export.ExportedProgram.graph_signature");
    if (!signature) return roles;
    read_signature(arena, roles, signature);
    for (size_t i = 0; i < graph->n_values; i++) {
        const Ox__Noted *value = graph->values[i];
        const char *sources =
            find_note(value->notes, value->n_notes, "pkg.onnxscript.optimizer.folded_from");
        if (sources && torch_role(roles, value->name) == TORCH_UNKNOWN &&
            !lists_parameter(arena, roles, sources))
            set_role(arena, roles, value->name, TORCH_LITERAL);
    }
    return roles;
}
