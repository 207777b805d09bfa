/* A cache entry is the object followed by its hash. The cache is only an aid: an entry that is
 * damaged, or cannot be read or written, costs a compilation and is no error. */
#include "codegen/link/runtime_object.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "codegen/link/runtime_source.h"
#include "ir/support/text.h"

/* -O2 takes half as long again to compile, and a model's time is spent in its kernels. */
static const char optimisation[] = "-O1";

/* Writes runtime/ with one of its folders, and runtime.c, which includes those sources. Appends all
 * of it to `key`. */
static bool unpack_source(const Toolchain *toolchain, const char *folder, Text *key, Diag *diag) {
    const char *inner = arena_printf(toolchain->arena, "runtime/%s", folder);
    if (!make_directories(scratch_path(toolchain, inner), 0700, diag)) return false;
    Text unit = text_create(toolchain->arena);
    for (const SourceFile *file = runtime_source; file->name; file++) {
        if (strchr(file->name, '/') && strncmp(file->name, folder, strlen(folder)) != 0) continue;
        const char *name = arena_printf(toolchain->arena, "runtime/%s", file->name);
        if (!scratch_write(toolchain, name, file->text, strlen(file->text), diag)) return false;
        if (name[strlen(name) - 1] == 'c') text_printf(&unit, "#include \"%s\"\n", name);
        text_puts(key, file->text);
    }
    return scratch_write(toolchain, "runtime.c", unit.data, unit.length, diag);
}

/* `key` holds the source; this adds the compiler's identity and its flags. */
static const char *cache_entry(Toolchain *toolchain, const char *cache, Command compile, Text *key,
                               Diag *diag) {
    Command ask = {0};
    COMMAND_ADD(toolchain->arena, &ask, toolchain->cc, "--version");
    const char *version = process_run(toolchain, ask, "compile the runtime", diag);
    if (!version) return NULL;
    text_puts(key, version);
    for (int i = 0; i < compile.count; i++)
        if (!strstr(compile.items[i], toolchain->folder)) text_printf(key, " %s", compile.items[i]);
    return arena_printf(toolchain->arena, "%s/runtime-%s-%016" PRIx64, cache, toolchain->triple,
                        XXH3_64bits(key->data, key->length));
}

static bool fetch(Arena *arena, const RuntimeObject *object) {
    Diag *ignored = NEW(arena, Diag);
    Bytes entry;
    uint64_t hash;
    if (!file_map(arena, object->cached, &entry, ignored) || entry.size <= sizeof hash)
        return false;
    entry.size -= sizeof hash;
    memcpy(&hash, entry.data + entry.size, sizeof hash);
    return hash == XXH3_64bits(entry.data, entry.size) &&
           file_write(object->path, &entry, 1, ignored);
}

static bool store(Arena *arena, const RuntimeObject *object) {
    Diag *ignored = NEW(arena, Diag);
    Bytes code;
    if (!file_map(arena, object->path, &code, ignored)) return false;
    uint64_t hash = XXH3_64bits(code.data, code.size);
    Bytes entry[] = {code, {(const unsigned char *)&hash, sizeof hash}};
    Staging *staging = staging_create(arena);
    return make_directories(path_directory(arena, object->cached), 0700, ignored) &&
           staging_write(staging, object->cached, entry, COUNT_OF(entry), ignored) &&
           staging_commit(staging, ignored);
}

bool runtime_object_start(Toolchain *toolchain, const Target *target, const char *cache,
                          RuntimeObject *object, Diag *diag) {
    *object = (RuntimeObject){scratch_path(toolchain, "runtime.o")};
    Command compile = compile_command(toolchain, "runtime.c", "runtime.o", optimisation);
    /* So that a library keeps only the functions that its exports need. */
    COMMAND_ADD(toolchain->arena, &compile, "-ffunction-sections");
    Text key = text_create(toolchain->arena);
    if (!unpack_source(toolchain, target->gpu_arch ? "cuda/" : "cpu/", &key, diag)) return false;
    if (cache) {
        object->cached = cache_entry(toolchain, cache, compile, &key, diag);
        if (!object->cached) return false;
        if (fetch(toolchain->arena, object)) return true;
    }
    object->compiler = process_start(toolchain, compile, "compile the runtime", diag);
    return object->compiler != NULL;
}

bool runtime_object_finish(const Toolchain *toolchain, const RuntimeObject *object, Diag *diag) {
    if (!object->compiler) return true;
    if (!process_finish(object->compiler, diag)) return false;
    if (object->cached) store(toolchain->arena, object);
    return true;
}
