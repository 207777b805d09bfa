#include "ir/formats/tensors/npz.h"

#include <string.h>
#include <zip.h>

#include "ir/formats/tensors/npy.h"

enum { BEST_DEFLATE_RATIO = 1032 };

bool looks_like_npz(Bytes file) { return file.size >= 2 && memcmp(file.data, "PK", 2) == 0; }

static void discard(void *archive, size_t unused) {
    (void)unused;
    zip_discard(archive);
}

static zip_t *open_archive(Bytes file, Diag *diag) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(file.data, file.size, false, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    if (!archive) {
        diag_error(diag, "expected a .npz file, found one that is truncated or damaged: %s",
                   zip_error_strerror(&error));
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return archive;
}

bool npz_open(Arena *arena, Bytes file, Npz *npz, Diag *diag) {
    *npz = (Npz){.arena = arena, .archive = open_archive(file, diag)};
    if (!npz->archive) return false;
    arena_defer(arena, discard, npz->archive, 0);
    for (zip_int64_t i = 0; i < zip_get_num_entries(npz->archive, 0); i++) {
        const char *name = zip_get_name(npz->archive, (zip_uint64_t)i, ZIP_FL_ENC_RAW);
        if (!name || !path_has_extension(name, ".npy"))
            return diag_error(diag, "expected a .npz file, found a zip archive that holds '%s'",
                              name ? name : "");
        VEC_PUSH(arena, &npz->names, arena_strndup(arena, name, strlen(name) - strlen(".npy")));
    }
    return npz->names.count || diag_error(diag, "expected arrays, found an empty archive");
}

int npz_find(const Npz *npz, const char *name) {
    for (int i = 0; name && i < npz->names.count; i++)
        if (strcmp(npz->names.items[i], name) == 0) return i;
    return -1;
}

static bool unpack(const Npz *npz, zip_uint64_t position, Bytes *bytes, Diag *diag) {
    zip_stat_t entry;
    if (zip_stat_index(npz->archive, position, 0, &entry) != 0)
        return diag_error(diag, "%s", zip_strerror(npz->archive));
    bool is_plausible =
        entry.size / BEST_DEFLATE_RATIO <= entry.comp_size && entry.size < INT64_MAX;
    unsigned char *data = is_plausible ? arena_try_alloc(npz->arena, entry.size + 1) : NULL;
    if (!data) return diag_error(diag, "cannot unpack %llu bytes", (unsigned long long)entry.size);
    zip_file_t *file = zip_fopen_index(npz->archive, position, 0);
    if (!file) return diag_error(diag, "%s", zip_strerror(npz->archive));
    /* The checksum is only compared by a read that meets the end. */
    bool is_whole = zip_fread(file, data, entry.size) == (zip_int64_t)entry.size &&
                    zip_fread(file, data + entry.size, 1) == 0;
    zip_fclose(file);
    *bytes = (Bytes){data, entry.size};
    return is_whole || diag_error(diag, "its data is damaged");
}

bool npz_read(const Npz *npz, int position, Tensor *tensor, Diag *diag) {
    Bytes bytes = {0};
    return (unpack(npz, (zip_uint64_t)position, &bytes, diag) &&
            npy_parse(npz->arena, bytes, tensor, diag)) ||
           diag_context(diag, "array '%s'", npz->names.items[position]);
}
