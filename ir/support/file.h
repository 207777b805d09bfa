/* Reading whole files, and writing them so that a failure leaves what was there. */
#ifndef PGC_IR_SUPPORT_FILE_H
#define PGC_IR_SUPPORT_FILE_H

#include "ir/support/diag.h"

typedef struct Bytes {
    const unsigned char *data;
    size_t size;
} Bytes;

/* Maps a regular file, read-only, for the life of the arena. */
MUST_USE bool file_map(Arena *arena, const char *path, Bytes *bytes, Diag *diag);

/* Without the mark that some editors put before UTF-8 text. */
Bytes without_byte_order_mark(Bytes text);

/* Writes the pieces one after another, in place. For scratch files and staged ones. */
MUST_USE bool file_write(const char *path, const Bytes *pieces, int count, Diag *diag);

bool is_file(const char *path);
bool is_directory(const char *path);
MUST_USE bool make_directories(const char *path, unsigned mode, Diag *diag);

const char *path_base(const char *path);
const char *path_directory(Arena *arena, const char *path);
const char *path_join(Arena *arena, const char *folder, const char *name);
bool path_has_extension(const char *path, const char *extension);
/* `path` with `extension`, such as ".h", in place of its own. */
const char *path_with_extension(Arena *arena, const char *path, const char *extension);

/* Files that appear together or not at all. Write each to the path that `staging_add` returns,
 * then commit. Whatever was not committed is removed with the arena. */
typedef struct Staging Staging;

Staging *staging_create(Arena *arena);
/* An empty file beside `path`; NULL if it cannot be made. */
const char *staging_add(Staging *staging, const char *path, Diag *diag);
MUST_USE bool staging_write(Staging *staging, const char *path, const Bytes *pieces, int count,
                            Diag *diag);
MUST_USE bool staging_commit(Staging *staging, Diag *diag);
/* For a folder that no other process writes to, and that this one may have locked. */
MUST_USE bool staging_commit_unshared(Staging *staging, Diag *diag);

#endif
