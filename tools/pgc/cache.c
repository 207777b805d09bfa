#include "tools/pgc/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "ir/support/file.h"
#include "ir/support/folder.h"

static const int64_t default_limit = (int64_t)2 << 30;

/* Only folders whose names start so are ever removed. Those of scratch folders do too. */
static const char entry_prefix[] = "pgc-";
static const char checksum_name[] = "checksum";

static void close_file(void *unused, size_t file) {
    (void)unused;
    close((int)file);
}

/* Holds the lock for the life of the arena. Where the file system has no locks, goes without. */
static bool lock_folder(Arena *arena, const char *folder, int operation) {
    int file = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) return false;
    arena_defer(arena, close_file, NULL, (size_t)file);
    return flock(file, operation | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static bool remove_unless_used(const char *folder) {
    Arena *arena = arena_create();
    bool is_free = lock_folder(arena, folder, LOCK_EX);
    if (is_free) folder_remove(folder);
    arena_destroy(arena);
    return is_free;
}

static const char *environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* ---- Opening ---- */

static const char *cache_root(Arena *arena) {
    const char *own = environment("PGC_CACHE_DIR"), *shared = environment("XDG_CACHE_HOME");
    const char *home = environment("HOME");
    if (own) return own;
    if (shared) return arena_printf(arena, "%s/pgc", shared);
    return home ? arena_printf(arena, "%s/.cache/pgc", home) : NULL;
}

/* What is in these folders gets run, so nobody else may be able to put it there. */
static bool make_private(Arena *arena, const char *folder) {
    struct stat status;
    return make_directories(folder, S_IRWXU, NEW(arena, Diag)) && stat(folder, &status) == 0 &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)) &&
           access(folder, W_OK) == 0;
}

Cache cache_open(const Job *job) {
    Arena *arena = job->arena;
    const char *root = cache_root(arena);
    if (!root) return (Cache){0};
    Cache cache = {arena_printf(arena, "%s/entries-v1", root),
                   arena_printf(arena, "%s/runtime", root)};
    if (make_private(arena, cache.entries) && make_private(arena, cache.runtime)) return cache;
    if (!job->is_in_library)
        note("%s is not a folder that only you can write to; going on without the cache", root);
    return (Cache){0};
}

/* ---- Entries ---- */

static const char *entry_folder(Arena *arena, Cache cache, const char *key) {
    return arena_printf(arena, "%s/%s%s", cache.entries, entry_prefix, key);
}

/* A crash or a full disk can leave a file short, and loading such a library is fatal. */
static uint64_t folder_checksum(const char *folder) {
    Arena *arena = arena_create();
    Diag *ignored = NEW(arena, Diag);
    Paths files = folder_list(arena, folder);
    uint64_t sum = 0;
    for (int i = 0; i < files.count; i++) {
        Bytes bytes;
        if (strcmp(path_base(files.items[i]), checksum_name) != 0 &&
            file_map(arena, files.items[i], &bytes, ignored))
            sum += XXH3_64bits(bytes.data, bytes.size);
    }
    arena_destroy(arena);
    return sum;
}

static bool is_intact(Arena *arena, const char *folder) {
    const char *path = arena_printf(arena, "%s/%s", folder, checksum_name);
    uint64_t found = folder_checksum(folder);
    Bytes stored;
    return file_map(arena, path, &stored, NEW(arena, Diag)) && stored.size == sizeof found &&
           memcmp(stored.data, &found, sizeof found) == 0;
}

static void destroy_arena(void *arena, size_t unused) {
    (void)unused;
    arena_destroy(arena);
}

const char *cache_find(Arena *arena, Cache cache, const char *key) {
    if (!cache.entries) return NULL;
    const char *folder = entry_folder(arena, cache, key);
    Arena *hold = arena_create();
    bool exists = lock_folder(hold, folder, LOCK_SH);
    if (exists && is_intact(hold, folder)) {
        arena_defer(arena, destroy_arena, hold, 0);
        utimensat(AT_FDCWD, folder, NULL, 0);
        return folder;
    }
    arena_destroy(hold);
    if (exists) remove_unless_used(folder);
    return NULL;
}

const char *cache_begin(Arena *arena, Cache cache, Diag *diag) {
    const char *folder =
        cache.entries ? folder_create_scratch(arena, cache.entries, NEW(arena, Diag)) : NULL;
    if (folder && lock_folder(arena, folder, LOCK_SH) && is_directory(folder)) return folder;
    return folder_create_scratch(arena, NULL, diag);
}

/* ---- Eviction ---- */

typedef struct Entry {
    const char *folder;
    double last_used;
    int64_t bytes;
} Entry;

static int64_t byte_limit(void) {
    const char *text = environment("PGC_CACHE_BYTES");
    if (!text) return default_limit;
    char *end = NULL;
    int64_t limit = strtoll(text, &end, 10);
    if (!*end && limit >= 0) return limit;
    note("PGC_CACHE_BYTES: expected a number of bytes, found '%s'; using the default", text);
    return default_limit;
}

static Entry measure_entry(Arena *arena, const char *folder) {
    Entry entry = {folder};
    struct stat status;
    if (stat(folder, &status) == 0)
        entry.last_used = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
    Paths files = folder_list(arena, folder);
    for (int i = 0; i < files.count; i++)
        if (stat(files.items[i], &status) == 0) entry.bytes += status.st_size;
    return entry;
}

static int oldest_first(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    return (a->last_used > b->last_used) - (a->last_used < b->last_used);
}

/* What a killed process left half made is an entry that nobody uses again, and goes the same way.
 */
static void evict(Arena *arena, Cache cache, int64_t limit) {
    Paths folders = folder_list(arena, cache.entries);
    Entry *entries = NEW_ARRAY(arena, Entry, folders.count);
    size_t count = 0;
    int64_t excess = -limit;
    for (int i = 0; i < folders.count; i++) {
        if (strncmp(path_base(folders.items[i]), entry_prefix, strlen(entry_prefix)) != 0) continue;
        entries[count] = measure_entry(arena, folders.items[i]);
        excess += entries[count++].bytes;
    }
    qsort(entries, count, sizeof *entries, oldest_first);
    for (size_t i = 0; i < count && excess > 0; i++)
        if (remove_unless_used(entries[i].folder)) excess -= entries[i].bytes;
}

/* Measuring thousands of entries takes longer than compiling a small one. So each new entry draws
 * a lot by its size, and on average one wins for each 64th of the limit. */
static bool is_time_to_evict(Entry entry, uint64_t checksum, int64_t limit) {
    uint64_t lots = (uint64_t)limit / 64;
    return lots == 0 || checksum % lots < (uint64_t)entry.bytes;
}

const char *cache_commit(Arena *arena, Cache cache, const char *key, const char *folder) {
    if (!cache.entries) return folder;
    uint64_t sum = folder_checksum(folder);
    Bytes bytes = {(const unsigned char *)&sum, sizeof sum};
    const char *entry = entry_folder(arena, cache, key);
    /* If another process got there first the rename fails, and this one uses its own copy. */
    if (!file_write(arena_printf(arena, "%s/%s", folder, checksum_name), &bytes, 1,
                    NEW(arena, Diag)) ||
        rename(folder, entry) != 0)
        return folder;
    int64_t limit = byte_limit();
    if (is_time_to_evict(measure_entry(arena, entry), sum, limit)) evict(arena, cache, limit);
    return entry;
}
