#include "runtime/replace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/error.h"

static pgc_status cannot_save(const char *path, const char *reason, pgc_error *error) {
    return FAIL(error, PGC_CANNOT_SAVE, "%s: cannot save: %s", path, reason);
}

/* False if another writer holds the file, or has renamed it since it was opened. */
static bool lock_partial(int descriptor, const char *partial) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && stat(partial, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static pgc_status open_partial(const char *path, const char *partial, FILE **out,
                               pgc_error *error) {
    int descriptor = open(partial, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (descriptor < 0) return cannot_save(path, strerror(errno), error);
    bool is_ours = lock_partial(descriptor, partial);
    *out = is_ours ? fdopen(descriptor, "w") : NULL;
    if (*out) return PGC_OK;
    close(descriptor);
    return is_ours ? OUT_OF_MEMORY(error)
                   : cannot_save(path, "another save to it is under way", error);
}

/* Makes the new name outlast a power cut. Not every file system can, and either file is whole. */
static void sync_folder_of(char *path) {
    char *slash = strrchr(path, '/');
    if (slash) slash[1] = '\0';
    int folder = open(slash ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
}

pgc_status pgc_replace_file(const char *path, FileWriter *writer, const void *argument,
                            pgc_error *error) {
    char partial[PATH_MAX];
    if (snprintf(partial, sizeof partial, "%s.partial", path) >= PATH_MAX)
        return cannot_save(path, strerror(ENAMETOOLONG), error);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return cannot_save(path, "it is a folder or a device", error);
    FILE *out = NULL;
    TRY(open_partial(path, partial, &out, error));
    if (exists) fchmod(fileno(out), (old.st_mode & 0777) | S_IWUSR);

    /* The lock lasts until the file is closed, so that comes last. */
    bool ok = ftruncate(fileno(out), 0) == 0 && writer(out, argument) && fflush(out) == 0 &&
              fsync(fileno(out)) == 0 && rename(partial, path) == 0;
    pgc_status status = ok ? PGC_OK : cannot_save(path, strerror(errno), error);
    if (ok)
        sync_folder_of(partial);
    else
        unlink(partial);
    (void)fclose(out);
    return status;
}
