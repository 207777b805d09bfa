#include "codegen/link/constants.h"

#include <errno.h>
#include <stdio.h>

#include "codegen/link/elf_machine.h"
#include "runtime/region.h"

/* Aligning them adds a huge page or two to the library. */
enum { LARGE_CONSTANTS = 4 * HUGE_PAGE };

int64_t constants_add(Arena *arena, Constants *constants, const Tensor *tensor) {
    static const unsigned char zeros[CACHE_LINE];
    Bytes data = {tensor->data, tensor_bytes(tensor)};
    if (!constants->offsets) constants->offsets = map_create(arena);
    void **offset = map_slot(constants->offsets, &data, sizeof data);
    if (!*offset) {
        *offset = arena_copy(arena, &constants->size, sizeof constants->size);
        size_t padded = pgc_align(data.size, CACHE_LINE);
        VEC_PUSH(arena, &constants->pieces, data);
        VEC_PUSH(arena, &constants->pieces, (Bytes){zeros, padded - data.size});
        constants->size += padded;
    }
    return (int64_t)*(const size_t *)*offset;
}

bool constants_are_large(const Constants *constants) { return constants->size >= LARGE_CONSTANTS; }

/* The object is written directly, since an assembler would copy the weights once more. It is the
 * ELF header, the data, and then this. */
enum { DATA = 1, BALLAST, STACK_NOTE, SYMBOLS, NAMES, SECTION_COUNT };

typedef struct Names {
    char none[1], data[16], stack_note[16], symbols[8], names[8], symbol[sizeof CONSTANTS_SYMBOL],
        ballast[sizeof BALLAST_SYMBOL];
} Names;

typedef struct Trailer {
    Elf64_Shdr sections[SECTION_COUNT];
    Elf64_Sym symbols[3];
    Names names;
} Trailer;

static Elf64_Sym hidden_symbol(Elf64_Word name, Elf64_Section section, size_t size) {
    return (Elf64_Sym){.st_name = name,
                       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                       .st_other = STV_HIDDEN,
                       .st_shndx = section,
                       .st_size = size};
}

static void describe_data(Trailer *trailer, const Constants *constants, bool is_hollow,
                          Elf64_Half machine) {
    /* Linkers put "large" data last, where its size cannot push code and data out of reach of
     * each other. Only x86-64 has the notion. */
    enum { X86_64_LARGE = 0x10000000 };
    bool is_large = machine == EM_X86_64;
    trailer->names = (Names){"",        ".rodata",        ".note.GNU-stack", ".symtab",
                             ".strtab", CONSTANTS_SYMBOL, BALLAST_SYMBOL};
    if (is_large) memcpy(trailer->names.data, ".lrodata", sizeof ".lrodata");
    trailer->symbols[1] = hidden_symbol(offsetof(Names, symbol), DATA, constants->size);
    trailer->symbols[2] = hidden_symbol(offsetof(Names, ballast), BALLAST, 1);

    Elf64_Shdr section = {.sh_name = offsetof(Names, data),
                          .sh_type = SHT_PROGBITS,
                          .sh_flags = SHF_ALLOC | (is_large ? X86_64_LARGE : 0),
                          .sh_offset = sizeof(Elf64_Ehdr),
                          .sh_size = 1};
    trailer->sections[BALLAST] = section;
    if (is_hollow) section.sh_type = SHT_NOBITS;
    section.sh_size = constants->size;
    /* The system can map a file in huge pages only where its offsets and addresses line up. */
    section.sh_addralign = constants_are_large(constants) ? HUGE_PAGE : CACHE_LINE;
    trailer->sections[DATA] = section;
}

/* `start` is where the trailer lies in the file. */
static void describe_tables(Trailer *trailer, size_t start) {
    trailer->sections[STACK_NOTE] =
        (Elf64_Shdr){.sh_name = offsetof(Names, stack_note), .sh_type = SHT_PROGBITS};
    trailer->sections[SYMBOLS] = (Elf64_Shdr){.sh_name = offsetof(Names, symbols),
                                              .sh_type = SHT_SYMTAB,
                                              .sh_offset = start + offsetof(Trailer, symbols),
                                              .sh_size = sizeof trailer->symbols,
                                              .sh_link = NAMES,
                                              .sh_info = 1, /* the first global symbol */
                                              .sh_entsize = sizeof(Elf64_Sym)};
    trailer->sections[NAMES] = (Elf64_Shdr){.sh_name = offsetof(Names, names),
                                            .sh_type = SHT_STRTAB,
                                            .sh_offset = start + offsetof(Trailer, names),
                                            .sh_size = sizeof(Names)};
}

bool write_constants_object(Arena *arena, const Constants *constants, bool is_hollow,
                            const char *triple, const char *path, Diag *diag) {
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = elf_machine(triple),
        .e_version = EV_CURRENT,
        .e_shoff = sizeof header + (is_hollow ? 0 : constants->size),
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES,
    };
    Trailer *trailer = NEW(arena, Trailer);
    describe_data(trailer, constants, is_hollow, header.e_machine);
    describe_tables(trailer, header.e_shoff);

    VEC(Bytes) pieces = {0};
    VEC_PUSH(arena, &pieces, (Bytes){(const unsigned char *)&header, sizeof header});
    for (int i = 0; !is_hollow && i < constants->pieces.count; i++)
        VEC_PUSH(arena, &pieces, constants->pieces.items[i]);
    VEC_PUSH(arena, &pieces, (Bytes){(const unsigned char *)trailer, sizeof *trailer});
    return file_write(path, pieces.items, pieces.count, diag);
}

/* The system caches a file in pages as large as the writes that made it, hence the buffer. */
bool fill_constants(Arena *arena, const Constants *constants, const char *path, int64_t offset,
                    Diag *diag) {
    FILE *file = fopen(path, "r+be");
    bool ok = file && setvbuf(file, arena_alloc(arena, HUGE_PAGE), _IOFBF, HUGE_PAGE) == 0 &&
              fseeko(file, offset, SEEK_SET) == 0;
    for (int i = 0; ok && i < constants->pieces.count; i++) {
        Bytes piece = constants->pieces.items[i];
        ok = !piece.size || fwrite(piece.data, piece.size, 1, file) == 1;
    }
    if (file && fclose(file) != 0) ok = false;
    return ok || diag_error(diag, "%s: cannot write: %s", path, strerror(errno));
}
