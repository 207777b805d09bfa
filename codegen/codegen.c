#include "codegen/codegen.h"

#include "codegen/link/link.h"
#include "codegen/machine_code.h"

static bool emit_text(Arena *arena, const Version *version, Emit emit, const char *path,
                      Staging *staging, Diag *diag) {
    MachineCode code;
    return generate_machine_code(arena, version, emit, &code, diag) &&
           staging_write(staging, path, code.parts.items, code.parts.count, diag);
}

static bool emit_binary(Arena *arena, Versions versions, const CodegenOptions *options,
                        const char *path, Staging *staging, Diag *diag) {
    /* Linking begins first, so that the runtime compiles while the kernels do. */
    Link *link = link_begin(arena, versions, options, path, staging, diag);
    if (!link) return false;
    MachineCode *codes = NEW_ARRAY(arena, MachineCode, versions.count);
    for (int i = 0; i < versions.count; i++)
        if (!generate_machine_code(arena, &versions.items[i], options->emit, &codes[i], diag))
            return false;
    return link_finish(link, codes, diag);
}

bool codegen_emit(const Program *program, const CodegenOptions *options, const char *path,
                  Staging *staging, Diag *diag) {
    Arena *arena = arena_create();
    Versions versions = {0};
    VEC_PUSH(arena, &versions, (Version){program, options->target});
    for (int i = 0; i < options->fallbacks.count; i++)
        VEC_PUSH(arena, &versions, options->fallbacks.items[i]);
    bool ok = options->emit == EMIT_SO || options->emit == EMIT_OBJ
                  ? emit_binary(arena, versions, options, path, staging, diag)
                  : emit_text(arena, versions.items, options->emit, path, staging, diag);
    arena_destroy(arena);
    return ok;
}
