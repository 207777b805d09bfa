#include "codegen/link/library.h"

#include <dlfcn.h>

#include "codegen/link/elf_machine.h"
#include "codegen/link/exports.h"
#include "codegen/link/toolchain.h"

static bool starts_as_elf(Bytes file) {
    return file.size >= SELFMAG && memcmp(file.data, ELFMAG, SELFMAG) == 0;
}

bool is_library(const char *path) {
    Arena *arena = arena_create();
    Bytes file;
    bool is_elf = file_map(arena, path, &file, NEW(arena, Diag)) && starts_as_elf(file);
    arena_destroy(arena);
    return is_elf;
}

static bool has_range(Bytes file, uint64_t offset, uint64_t size, Diag *diag) {
    if (offset <= file.size && size <= file.size - offset) return true;
    return diag_error(diag,
                      "truncated or damaged: expected %llu bytes at offset %llu, found %zu in all",
                      (unsigned long long)size, (unsigned long long)offset, file.size);
}

/* Copies item `index` of the array at `offset`, which may be unaligned. */
static bool read_item(Bytes file, uint64_t offset, uint64_t index, void *item, size_t size,
                      Diag *diag) {
    if (!has_range(file, offset, (index + 1) * size, diag)) return false;
    memcpy(item, file.data + offset + index * size, size);
    return true;
}

static const char *machine_name(Elf64_Half machine) {
    return machine == EM_X86_64 ? "x86-64" : machine == EM_AARCH64 ? "AArch64" : "another machine";
}

/* The dynamic loader maps segments without looking at the file's size, and then crashes. */
static bool check_loadable(Bytes file, Elf64_Ehdr *header, Diag *diag) {
    if (!starts_as_elf(file)) return diag_error(diag, "expected a library, found no ELF header");
    if (!read_item(file, 0, 0, header, sizeof *header, diag)) return false;
    if (header->e_machine != HOST_ELF_MACHINE || header->e_ident[EI_CLASS] != ELFCLASS64)
        return diag_error(diag, "expected a 64-bit library for %s, found one for %s",
                          machine_name(HOST_ELF_MACHINE), machine_name(header->e_machine));
    if (header->e_type != ET_DYN)
        return diag_error(diag, "expected a shared library, found %s",
                          header->e_type == ET_REL ? "an object file" : "another kind of ELF file");
    for (uint64_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_item(file, header->e_phoff, i, &segment, sizeof segment, diag) ||
            !has_range(file, segment.p_offset, segment.p_filesz, diag))
            return false;
    }
    return has_range(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), diag);
}

typedef struct SymbolTable {
    Elf64_Shdr symbols, names;
} SymbolTable;

/* The table stays empty if the file has none. */
static bool find_symbols(Bytes file, const Elf64_Ehdr *header, Elf64_Word type, SymbolTable *table,
                         Diag *diag) {
    for (uint64_t i = 0; i < header->e_shnum; i++) {
        Elf64_Shdr section;
        if (!read_item(file, header->e_shoff, i, &section, sizeof section, diag)) return false;
        if (section.sh_type != type) continue;
        table->symbols = section;
        return has_range(file, section.sh_offset, section.sh_size, diag) &&
               read_item(file, header->e_shoff, section.sh_link, &table->names, sizeof section,
                         diag) &&
               has_range(file, table->names.sh_offset, table->names.sh_size, diag);
    }
    return true;
}

static const char *find_prefix(Arena *arena, Bytes file, const SymbolTable *table, Diag *diag) {
    static const char suffix[] = "_abi_version";
    const char *names = (const char *)file.data + table->names.sh_offset, *prefix = NULL;
    int found = 0;
    for (uint64_t i = 0; i < table->symbols.sh_size / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        if (!read_item(file, table->symbols.sh_offset, i, &symbol, sizeof symbol, diag))
            return NULL;
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_name >= table->names.sh_size) continue;
        const char *name = names + symbol.st_name;
        size_t length = strnlen(name, table->names.sh_size - symbol.st_name);
        if (length <= strlen(suffix)) continue;
        length -= strlen(suffix);
        if (memcmp(name + length, suffix, strlen(suffix)) != 0) continue;
        prefix = arena_strndup(arena, name, length);
        found++;
    }
    if (found == 1) return prefix;
    diag_error(diag, "expected a model compiled by pgc, which exports one NAME%s; found %d", suffix,
               found);
    return NULL;
}

static bool is_named(Bytes file, const SymbolTable *table, const Elf64_Sym *symbol,
                     const char *name) {
    size_t size = strlen(name) + 1;
    return symbol->st_name + size <= table->names.sh_size &&
           memcmp(file.data + table->names.sh_offset + symbol->st_name, name, size) == 0;
}

int64_t library_find_data(Bytes file, const char *name) {
    Diag ignored = {0};
    Elf64_Ehdr header;
    Elf64_Shdr section;
    Elf64_Sym symbol;
    SymbolTable table = {0};
    if (!read_item(file, 0, 0, &header, sizeof header, &ignored) ||
        !find_symbols(file, &header, SHT_SYMTAB, &table, &ignored))
        return -1;
    for (uint64_t i = 0; i < table.symbols.sh_size / sizeof symbol; i++)
        if (read_item(file, table.symbols.sh_offset, i, &symbol, sizeof symbol, &ignored) &&
            is_named(file, &table, &symbol, name) &&
            read_item(file, header.e_shoff, symbol.st_shndx, &section, sizeof section, &ignored) &&
            section.sh_type == SHT_PROGBITS)
            return (int64_t)(section.sh_offset + symbol.st_value - section.sh_addr);
    return -1;
}

static void close_library(void *handle, size_t size) {
    (void)size;
    dlclose(handle);
}

/* Returns the name of one that is missing, unless all are there or the whole group may be absent.
 */
static const char *bind_group(Arena *arena, void *handle, ExportGroup group, Library *library) {
    const char *missing = NULL;
    bool is_expected = group == EXPORTS_BASIC;
    Exports exports = export_group(group);
    for (int i = 0; i < exports.count; i++) {
        const char *name = arena_printf(arena, "%s_%s", library->name, exports.at[i].name);
        void *address = dlsym(handle, name);
        if (!i && address) is_expected = true;
        if (!address && is_expected) missing = name;
        memcpy((char *)library + exports.at[i].slot, &address, sizeof address);
    }
    return missing;
}

static bool bind_exports(Arena *arena, void *handle, Library *library, Diag *diag) {
    const char *missing = NULL;
    for (ExportGroup group = 0; group < EXPORT_GROUPS; group++) {
        const char *name = bind_group(arena, handle, group, library);
        if (name) missing = name;
    }
    /* Another version may well have other functions, so that is the first thing to say. */
    if (library->abi_version && library->abi_version() != PGC_ABI_VERSION)
        return diag_error(diag, "expected version %d of the model ABI, found %d", PGC_ABI_VERSION,
                          library->abi_version());
    return !missing || diag_error(diag, "expected a model compiled by pgc, found no %s", missing);
}

static bool open_checked(Arena *arena, const char *path, Bytes file, Library *library, Diag *diag) {
    Elf64_Ehdr header = {0};
    SymbolTable table = {0};
    if (!check_loadable(file, &header, diag) ||
        !find_symbols(file, &header, SHT_DYNSYM, &table, diag))
        return false;
    *library = (Library){find_prefix(arena, file, &table, diag)};
    if (!library->name) return false;
    /* Without a slash, dlopen would search the system's folders. */
    void *handle = dlopen(path_as_argument(arena, path), RTLD_NOW | RTLD_LOCAL);
    if (!handle) return diag_error(diag, "cannot load: %s", dlerror());
    arena_defer(arena, close_library, handle, 0);
    return bind_exports(arena, handle, library, diag);
}

bool library_open(Arena *arena, const char *path, Library *library, Diag *diag) {
    Bytes file;
    if (!file_map(arena, path, &file, diag)) return false;
    return open_checked(arena, path, file, library, diag) || diag_context(diag, "%s", path);
}
