#include "codegen/codegen.h"

#include "codegen/link/link.h"
#include "codegen/machine_code.h"

static bool emit(Arena *arena, const Program *program, const CodegenOptions *options,
                 const char *path, Staging *staging, Diag *diag) {
    MachineCode code = {0};
    if (options->emit != EMIT_SO && options->emit != EMIT_OBJ)
        return generate_machine_code(arena, program, &options->target, options->emit, &code,
                                     diag) &&
               staging_write(staging, path, code.parts.items, code.parts.count, diag);

    /* Linking begins first, so that the runtime compiles while the kernels do. */
    Link *link = link_begin(arena, program, options, path, staging, diag);
    return link &&
           generate_machine_code(arena, program, &options->target, options->emit, &code, diag) &&
           link_finish(link, &code, diag);
}

bool codegen_emit(const Program *program, const CodegenOptions *options, const char *path,
                  Staging *staging, Diag *diag) {
    Arena *arena = arena_create();
    bool ok = emit(arena, program, options, path, staging, diag);
    arena_destroy(arena);
    return ok;
}
