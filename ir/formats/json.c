#include "ir/formats/json.h"

#include "ir/formats/limits.h"

static void release(void *json, size_t unused) {
    (void)unused;
    json_decref(json);
}

/* Every value but the first follows one of these characters. */
static size_t count_values(Bytes text) {
    size_t count = 1;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == '{';
    return count;
}

json_t *parse_json(Arena *arena, Bytes text, size_t flags, const char *what, Diag *diag) {
    if (!check_limit(count_values(text), MAX_PARTS, "JSON values", diag)) return NULL;
    json_error_t error;
    json_t *root = json_loadb((const char *)text.data, text.size, flags, &error);
    if (root)
        arena_defer(arena, release, root, 0);
    else
        diag_error(diag, "%s at byte %d: %s", what, error.position, error.text);
    return root;
}
