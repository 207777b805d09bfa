/* The metadata of a safetensors file: texts under keys. */
#ifndef PGC_RUNTIME_NOTES_H
#define PGC_RUNTIME_NOTES_H

#include <stdbool.h>

/* The note that marks a file as a checkpoint, and gives the version of its format. */
#define CHECKPOINT_KEY "pgc_checkpoint"
#define CHECKPOINT_VERSION "1"

/* A list in the order of its keys, so that equal notes make equal files. */
typedef struct Note {
    struct Note *next;
    const char *text;
    char key[]; /* and then the text */
} Note;

/* NULL if there is none. */
const char *pgc_notes_find(const Note *notes, const char *key);
/* Copies both strings; a NULL text removes the note. Without memory: false, and no change. */
bool pgc_notes_set(Note **notes, const char *key, const char *text);
void pgc_notes_free(Note *notes);

/* JSON can hold no other text. */
bool pgc_is_utf8(const char *text);

#endif
