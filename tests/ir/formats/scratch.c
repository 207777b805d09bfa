#include "tests/ir/formats/scratch.h"

#include <stdio.h>
#include <string.h>

#include "ir/support/folder.h"

int scratch_setup(void **state) {
    Arena *arena = arena_create();
    Scratch *s = NEW(arena, Scratch);
    s->arena = arena;
    s->folder = folder_create_scratch(arena, ".", &s->diag);
    *state = s;
    return s->folder ? 0 : -1;
}

int scratch_teardown(void **state) {
    arena_destroy(((Scratch *)*state)->arena);
    return 0;
}

const char *scratch_path(Scratch *s, const char *name) {
    return arena_printf(s->arena, "%s/%s", s->folder, name);
}

const char *scratch_write(Scratch *s, const char *name, const Bytes *pieces, int count) {
    const char *path = scratch_path(s, name);
    (void)remove(path); /* an earlier file of that name may still be mapped */
    assert_true(file_write(path, pieces, count, &s->diag));
    return path;
}

Bytes bytes_of(const char *text) { return (Bytes){(const unsigned char *)text, strlen(text)}; }

void assert_reported(Scratch *s, const char *words) {
    if (!strstr(s->diag.text, words))
        fail_msg("expected \"%s\", found \"%s\"", words, s->diag.text);
    s->diag = (Diag){0};
}
