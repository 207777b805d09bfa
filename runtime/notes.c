#include "runtime/notes.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

const char *pgc_notes_find(const Note *notes, const char *key) {
    while (notes && strcmp(notes->key, key) != 0) notes = notes->next;
    return notes ? notes->text : NULL;
}

static Note *new_note(const char *key, const char *text) {
    size_t key_size = strlen(key) + 1, text_size = strlen(text) + 1;
    Note *note = calloc(1, sizeof(Note) + key_size + text_size);
    if (!note) return NULL;
    memcpy(note->key, key, key_size);
    note->text = memcpy(note->key + key_size, text, text_size);
    return note;
}

bool pgc_notes_set(Note **notes, const char *key, const char *text) {
    Note *note = text ? new_note(key, text) : NULL;
    if (text && !note) return false;
    while (*notes && strcmp((*notes)->key, key) < 0) notes = &(*notes)->next;
    Note *old = *notes;
    if (old && strcmp(old->key, key) == 0) {
        *notes = old->next;
        free(old);
    }
    if (note) {
        note->next = *notes;
        *notes = note;
    }
    return true;
}

void pgc_notes_free(Note *notes) {
    for (Note *next; notes; notes = next) {
        next = notes->next;
        free(notes);
    }
}

bool pgc_is_utf8(const char *text) {
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        uint32_t code = *at++;
        if (code < 0x80) continue;
        if (code < 0xc0 || code >= 0xf8) return false;
        int more = 1 + (code >= 0xe0) + (code >= 0xf0);
        code &= 0x3fU >> more;
        for (int i = 0; i < more; i++) {
            if (*at >> 6 != 2) return false;
            code = code << 6 | (*at++ & 0x3fU);
        }
        if (code < least[more] || code > 0x10ffff || code >> 11 == 0xd800 >> 11) return false;
    }
    return true;
}
