#include "codegen/link/params.h"

#include "codegen/link/elf_machine.h"
#include "ir/formats/tensors/safetensors.h"

enum { ALIGNMENT = 64 };

bool program_has_state(const Program *program) {
    for (int i = 0; i < program_param_count(program); i++)
        if (param_is_mutable(program_param(program, i))) return true;
    return false;
}

static size_t padding_after(size_t size) { return -size % ALIGNMENT; }

static bool is_all_zeros(const Tensor *tensor) {
    const unsigned char *bytes = tensor->data;
    for (size_t i = 0, size = tensor_bytes(tensor); i < size; i++)
        if (bytes[i]) return false;
    return true;
}

const ParamPlace *place_params(Arena *arena, const Program *program, bool external_weights) {
    int count = program_param_count(program);
    bool *by_prepare = NEW_ARRAY(arena, bool, count), *by_others = NEW_ARRAY(arena, bool, count);
    const Function *prepare = program_find_function(program, "prepare");
    for (int i = 0; i < program_function_count(program); i++) {
        const Function *function = program_function(program, i);
        function_mark_read_params(function, function == prepare ? by_prepare : by_others);
    }
    ParamPlace *places = NEW_ARRAY(arena, ParamPlace, count);
    bool has_state = program_has_state(program);
    size_t end = 0;
    for (int i = 0; i < count; i++) {
        const Param *param = program_param(program, i);
        ParamKind kind = param_kind(param);
        ParamPlace *place = &places[i];
        *place = (ParamPlace){.offset = -1};
        if (param_is_coalesced(param)) continue;
        place->is_in_file = kind == PARAM_BOUND || (kind == PARAM_TRAINABLE && external_weights);
        place->is_saved = has_state && kind != PARAM_CONSTANT && kind != PARAM_PREPARED;
        place->is_kept = by_others[i] || place->is_saved;
        bool is_held = param_is_mutable(param)
                           ? !place->is_in_file && !is_all_zeros(param_tensor(param))
                           : param_is_constant(param) && (place->is_kept || by_prepare[i]);
        if (is_held) place->offset = (int64_t)end;
        if (is_held) end += tensor_bytes(param_tensor(param));
        end += padding_after(end);
    }
    return places;
}

/* The object is written directly, since an assembler would copy the weights once more. It is the
 * ELF header, the data, and then this. */
enum { DATA = 1, STACK_NOTE, SYMBOLS, NAMES, SECTION_COUNT };

typedef struct Names {
    char none[1], data[16], stack_note[16], symbols[8], names[8], symbol[sizeof CONSTANTS_SYMBOL];
} Names;

typedef struct Trailer {
    Elf64_Shdr sections[SECTION_COUNT];
    Elf64_Sym symbols[2];
    Names names;
} Trailer;

static void fill_trailer(Trailer *trailer, Elf64_Half machine, size_t data_size) {
    /* Linkers put "large" data last, where its size cannot push code and data out of reach of
     * each other. Only x86-64 has the notion. */
    enum { X86_64_LARGE = 0x10000000 };
    bool is_large = machine == EM_X86_64;
    size_t start = sizeof(Elf64_Ehdr) + data_size;
    trailer->names =
        (Names){"", ".rodata", ".note.GNU-stack", ".symtab", ".strtab", CONSTANTS_SYMBOL};
    if (is_large) memcpy(trailer->names.data, ".lrodata", sizeof ".lrodata");
    trailer->symbols[1] = (Elf64_Sym){.st_name = offsetof(Names, symbol),
                                      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                      .st_other = STV_HIDDEN,
                                      .st_shndx = DATA,
                                      .st_size = data_size};
    trailer->sections[DATA] = (Elf64_Shdr){.sh_name = offsetof(Names, data),
                                           .sh_type = SHT_PROGBITS,
                                           .sh_flags = SHF_ALLOC | (is_large ? X86_64_LARGE : 0),
                                           .sh_offset = sizeof(Elf64_Ehdr),
                                           .sh_size = data_size,
                                           .sh_addralign = ALIGNMENT};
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

bool write_constants_object(Arena *arena, const Program *program, const ParamPlace *places,
                            const char *triple, const char *path, Diag *diag) {
    static const unsigned char zeros[ALIGNMENT];
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_REL,
        .e_machine = elf_machine(triple),
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES,
    };
    VEC(Bytes) pieces = {0};
    VEC_PUSH(arena, &pieces, (Bytes){(const unsigned char *)&header, sizeof header});
    size_t data_size = 0;
    for (int i = 0; i < program_param_count(program); i++) {
        if (places[i].offset < 0) continue;
        const Tensor *tensor = param_tensor(program_param(program, i));
        size_t size = tensor_bytes(tensor);
        VEC_PUSH(arena, &pieces, (Bytes){tensor->data, size});
        VEC_PUSH(arena, &pieces, (Bytes){zeros, padding_after(size)});
        data_size += size + padding_after(size);
    }
    header.e_shoff = sizeof header + data_size;
    Trailer *trailer = NEW(arena, Trailer);
    fill_trailer(trailer, header.e_machine, data_size);
    VEC_PUSH(arena, &pieces, (Bytes){(const unsigned char *)trailer, sizeof *trailer});
    return file_write(path, pieces.items, pieces.count, diag);
}

bool stage_weights_file(Arena *arena, const Program *program, const ParamPlace *places,
                        const char *path, Staging *staging, Diag *diag) {
    VEC(NamedTensor) bound = {0};
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (places[i].is_in_file)
            VEC_PUSH(arena, &bound, (NamedTensor){param_name(param), *param_tensor(param)});
    }
    return !bound.count || safetensors_stage(staging, path, bound.items, bound.count, diag);
}
