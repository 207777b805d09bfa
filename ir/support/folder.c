#include "ir/support/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN_FOLDERS = 4 };

Paths folder_list(Arena *arena, const char *folder) {
    Paths paths = {0};
    DIR *stream = opendir(folder);
    if (!stream) return paths;
    for (const struct dirent *item = readdir(stream); item; item = readdir(stream))
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
            VEC_PUSH(arena, &paths, arena_printf(arena, "%s/%s", folder, item->d_name));
    closedir(stream);
    return paths;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void folder_remove(const char *folder) {
    nftw(folder, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static void release_folder(void *folder, size_t size) {
    (void)size;
    folder_remove(folder);
}

const char *folder_create_scratch(Arena *arena, const char *parent, Diag *diag) {
    if (!parent) parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = "/tmp";
    char *folder = mkdtemp(arena_printf(arena, "%s/pgc-XXXXXX", parent));
    if (folder)
        arena_defer(arena, release_folder, folder, 0);
    else
        diag_error(diag, "%s: cannot create a scratch folder: %s", parent, strerror(errno));
    return folder;
}
