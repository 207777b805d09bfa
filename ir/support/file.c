#include "ir/support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/support/sanitizer.h"

static bool system_error(Diag *diag, const char *path, const char *action) {
    return diag_error(diag, "%s: cannot %s: %s", path, action, strerror(errno));
}

static size_t rest_of_page(size_t size) { return -size % (size_t)getpagesize(); }

static void unmap(void *data, size_t size) {
    ALLOW_MEMORY(data, size + rest_of_page(size));
    munmap(data, size);
}

static bool map_open_file(Arena *arena, int file, const char *path, Bytes *bytes, Diag *diag) {
    struct stat status;
    if (fstat(file, &status) != 0) return system_error(diag, path, "read");
    if (!S_ISREG(status.st_mode))
        return diag_error(diag, "%s: expected a file, found %s", path,
                          S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
    *bytes = (Bytes){(const unsigned char *)"", (size_t)status.st_size};
    if (bytes->size == 0) return true;
    void *data = mmap(NULL, bytes->size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED) return system_error(diag, path, "read");
    FORBID_MEMORY((char *)data + bytes->size, rest_of_page(bytes->size));
    arena_defer(arena, unmap, data, bytes->size);
    bytes->data = data;
    return true;
}

bool file_map(Arena *arena, const char *path, Bytes *bytes, Diag *diag) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return system_error(diag, path, "open");
    bool ok = map_open_file(arena, file, path, bytes, diag);
    close(file);
    return ok;
}

Bytes without_byte_order_mark(Bytes text) {
    static const unsigned char mark[] = {0xef, 0xbb, 0xbf};
    if (text.size < sizeof mark || memcmp(text.data, mark, sizeof mark) != 0) return text;
    return (Bytes){text.data + sizeof mark, text.size - sizeof mark};
}

bool file_write(const char *path, const Bytes *pieces, int count, Diag *diag) {
    FILE *file = fopen(path, "wbe");
    if (!file) return system_error(diag, path, "write");
    bool ok = true;
    for (int i = 0; i < count && ok; i++)
        ok = !pieces[i].size || fwrite(pieces[i].data, pieces[i].size, 1, file) == 1;
    ok = fclose(file) == 0 && ok;
    return ok || system_error(diag, path, "write");
}

bool is_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool make_directories(const char *path, unsigned mode, Diag *diag) {
    Arena *arena = arena_create();
    bool ok = true;
    for (size_t end = 1; ok && end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0') continue;
        const char *prefix = arena_strndup(arena, path, end);
        if (mkdir(prefix, mode) != 0 && !is_directory(prefix))
            ok = system_error(diag, prefix, "create the folder");
    }
    arena_destroy(arena);
    return ok;
}

const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_directory(Arena *arena, const char *path) {
    size_t length = (size_t)(path_base(path) - path);
    return length ? arena_strndup(arena, path, length > 1 ? length - 1 : 1) : ".";
}

const char *path_join(Arena *arena, const char *folder, const char *name) {
    bool has_slash = *folder && !*path_base(folder);
    return arena_printf(arena, "%s%s%s", folder, has_slash ? "" : "/", name);
}

bool path_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path_base(path), '.');
    return dot && strcmp(dot, extension) == 0;
}

const char *path_with_extension(Arena *arena, const char *path, const char *extension) {
    const char *base = path_base(path), *dot = strrchr(base, '.');
    size_t length = dot && dot != base ? (size_t)(dot - path) : strlen(path);
    return arena_printf(arena, "%.*s%s", (int)length, path, extension);
}

typedef struct StagedFile {
    const char *temporary, *final;
} StagedFile;

struct Staging {
    Arena *arena;
    VEC(StagedFile) files;
};

static void remove_file(void *path, size_t size) {
    (void)size;
    unlink(path);
}

Staging *staging_create(Arena *arena) {
    Staging *staging = NEW(arena, Staging);
    staging->arena = arena;
    return staging;
}

const char *staging_add(Staging *staging, const char *path, Diag *diag) {
    /* Renaming over a folder would fail halfway through a commit, and over a device destroy it. */
    if (access(path, F_OK) == 0 && !is_file(path)) {
        diag_error(diag, "%s: cannot write: it exists and is not a regular file", path);
        return NULL;
    }
    const char *folder = path_directory(staging->arena, path);
    for (int attempt = staging->files.count;; attempt++) {
        char *temporary = arena_printf(staging->arena, "%s/.pgc-%ld-%lx-%d", folder, (long)getpid(),
                                       (unsigned long)(uintptr_t)staging, attempt);
        int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (file < 0 && errno == EEXIST) continue;
        if (file < 0) {
            system_error(diag, path, "write");
            return NULL;
        }
        close(file);
        arena_defer(staging->arena, remove_file, temporary, 0);
        VEC_PUSH(staging->arena, &staging->files,
                 (StagedFile){temporary, arena_strdup(staging->arena, path)});
        return temporary;
    }
}

bool staging_write(Staging *staging, const char *path, const Bytes *pieces, int count, Diag *diag) {
    const char *temporary = staging_add(staging, path, diag);
    if (!temporary) return false;
    return file_write(temporary, pieces, count, diag) || diag_context(diag, "%s", path);
}

/* Not for long: the holder may be no commit, but a script that waits for this process. */
static void wait_for_lock(int file) {
    enum { ATTEMPTS = 200, MICROSECONDS = 1000 };
    for (int i = 0; i < ATTEMPTS && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         i++)
        usleep(MICROSECONDS);
}

bool staging_commit_unshared(Staging *staging, Diag *diag) {
    for (int i = 0; i < staging->files.count; i++) {
        StagedFile file = staging->files.items[i];
        if (rename(file.temporary, file.final) != 0) return system_error(diag, file.final, "write");
    }
    staging->files.count = 0;
    return true;
}

/* Under a lock on the folder, so that two processes cannot leave some files of each. Where the file
 * system has no locks, goes without. */
bool staging_commit(Staging *staging, Diag *diag) {
    if (staging->files.count < 2) return staging_commit_unshared(staging, diag);
    const char *path = path_directory(staging->arena, staging->files.items[0].final);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    wait_for_lock(folder);
    bool ok = staging_commit_unshared(staging, diag);
    if (folder >= 0) close(folder);
    return ok;
}
