/* Loading a plugin's file. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "passes/pipeline.h"
#include "passes/plugin/internal.h"

/* The dynamic loader would fault on a truncated file, where the section headers come last. */
static bool check_whole(Bytes file, Diag *diag) {
    ElfW(Ehdr) header;
    if (file.size < sizeof header || memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return diag_error(diag, "expected a shared library, as `cc -shared -fPIC` makes");
    memcpy(&header, file.data, sizeof header);
    size_t table = (size_t)header.e_shnum * header.e_shentsize;
    if (header.e_ident[EI_CLASS] == ELFCLASS64 &&
        (header.e_shoff > file.size || table > file.size - header.e_shoff))
        return diag_error(diag, "the file is truncated");
    return true;
}

/* A host that opened libpgc privately, as language bindings do, would hide it from plugins. */
static void publish_own_symbols(void) {
    static const char marker = 0;
    Dl_info self;
    void *library = dladdr(&marker, &self)
                        ? dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL)
                        : NULL;
    if (library) dlclose(library);
}

static const PluginEntry *find_entry(void *library, Diag *diag) {
    if (!library) {
        diag_error(diag, "cannot load it: %s", dlerror());
        return NULL;
    }
    const PluginEntry *entry = dlsym(library, "pgc_plugin");
    if (!entry)
        diag_error(diag, "it has no entry point 'pgc_plugin'; define one with PGC_PLUGIN");
    else if (entry->abi != PGC_PLUGIN_ABI)
        diag_error(diag, "expected plugin ABI version %d, found %d; build it again with this pgc.h",
                   PGC_PLUGIN_ABI, entry->abi);
    else
        return entry;
    return NULL;
}

static void unload(void *library, size_t unused) {
    (void)unused;
    dlclose(library);
}

/* The version is read before functions are bound, since another version may lack some of them. */
static const PluginEntry *open_plugin(Registry *registry, const char *path) {
    publish_own_symbols();
    if (!strchr(path, '/')) path = arena_printf(registry->arena, "./%s", path);
    void *library = dlopen(path, RTLD_LAZY);
    bool fits = find_entry(library, registry->diag) != NULL;
    if (library) dlclose(library);
    if (!fits) return NULL;
    library = dlopen(path, RTLD_NOW);
    if (library) arena_defer(registry->arena, unload, library, 0);
    return find_entry(library, registry->diag);
}

bool registry_load_plugin(Registry *registry, const char *path) {
    Diag *diag = registry->diag;
    Bytes file;
    if (!file_map(registry->arena, path, &file, diag)) return false;
    const PluginEntry *entry = check_whole(file, diag) ? open_plugin(registry, path) : NULL;
    if (entry) entry->install(registry);
    /* Mistakes in what it placed show now, rather than in whichever pipeline comes first. */
    if (!diag_ok(diag) || !pipeline_parse(registry->arena, registry, "default", NULL, diag))
        return diag_context(diag, "plugin %s", path);
    VEC_PUSH(registry->arena, &registry->plugin_files, file);
    return true;
}

Bytes registry_plugin_file(const Registry *registry, int index) {
    return registry && index < registry->plugin_files.count ? registry->plugin_files.items[index]
                                                            : (Bytes){0};
}
