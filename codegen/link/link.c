#include "codegen/link/link.h"

#include <string.h>

#include "codegen/link/c_kernels.h"
#include "codegen/link/constants.h"
#include "codegen/link/exports.h"
#include "codegen/link/library.h"
#include "codegen/link/model_header.h"
#include "codegen/link/runtime_object.h"
#include "codegen/link/tables.h"

struct Link {
    Versions versions;
    const CodegenOptions *options;
    const char *output; /* the staged file */
    const char *weights_path;
    const ParamPlace **places; /* of each version */
    Constants constants;
    bool is_hollow; /* the constants are written into the library after it is linked */
    Exports exports;
    Toolchain toolchain;
    RuntimeObject runtime;
};

static bool stage_files(Link *link, const char *path, Staging *staging, Diag *diag) {
    Arena *arena = link->toolchain.arena;
    const char *header_path = path_with_extension(arena, path, ".h");
    link->weights_path = path_with_extension(arena, path, ".safetensors");
    if (strcmp(path, header_path) == 0 || strcmp(path, link->weights_path) == 0)
        return diag_error(diag, "%s: that name is kept for a file beside the output", path);
    const char *output = staging_add(staging, path, diag);
    if (!output) return false;
    link->output = path_as_argument(arena, output);

    const Program *program = link->versions.items->program;
    Text header = text_create(arena);
    print_model_header(&header, program, link->exports, link->options->name);
    Bytes bytes = {(const unsigned char *)header.data, header.length};
    return staging_write(staging, header_path, &bytes, 1, diag) &&
           stage_weights_file(arena, program, link->places[0], link->weights_path, staging, diag);
}

static bool write_constants(const Link *link, Diag *diag) {
    return write_constants_object(link->toolchain.arena, &link->constants, link->is_hollow,
                                  link->options->target.triple,
                                  scratch_path(&link->toolchain, "constants.o"), diag);
}

static bool place_versions(Arena *arena, Link *link, Diag *diag) {
    link->places = NEW_ARRAY(arena, const ParamPlace *, link->versions.count);
    for (int i = 0; i < link->versions.count; i++) {
        const Program *program = link->versions.items[i].program;
        link->places[i] =
            place_params(arena, program, link->options->external_weights, &link->constants);
        if (!check_describable(arena, program, link->places[i], diag)) return false;
    }
    link->is_hollow = link->options->emit == EMIT_SO && constants_are_large(&link->constants);
    return true;
}

Link *link_begin(Arena *arena, Versions versions, const CodegenOptions *options, const char *path,
                 Staging *staging, Diag *diag) {
    Link *link = NEW(arena, Link);
    *link = (Link){versions, options,
                   .exports = exports_of(arena, versions.items->program, &options->target)};
    const char *triple = options->target.triple;
    bool ok = check_export_prefix(options->name, diag) && place_versions(arena, link, diag) &&
              toolchain_open(arena, options->cc, triple, &link->toolchain, diag) &&
              runtime_object_start(&link->toolchain, &options->target, options->cache,
                                   &link->runtime, diag) &&
              stage_files(link, path, staging, diag) && write_constants(link, diag);
    return ok ? link : NULL;
}

static bool compile_tables(Link *link, const MachineCode *codes, Diag *diag) {
    Toolchain *toolchain = &link->toolchain;
    const CodegenOptions *options = link->options;
    Text source = text_create(toolchain->arena);
    print_tables(&source, link->versions, link->places, codes,
                 options->emit == EMIT_OBJ ? path_base(link->weights_path) : NULL);
    print_export_definitions(&source, link->exports, options->name);
    return scratch_write(toolchain, "tables.c", source.data, source.length, diag) &&
           process_run(toolchain, compile_command(toolchain, "tables.c", "tables.o", "-O0"),
                       "compile the model's tables", diag);
}

static bool add_objects(const Link *link, const MachineCode *codes, Command *command, Diag *diag) {
    const Toolchain *toolchain = &link->toolchain;
    for (const MachineCode *code = codes; code < codes + link->versions.count; code++) {
        for (int i = 0; i < code->parts.count; i++) {
            const char *name = arena_printf(toolchain->arena, "code%d.o", command->count);
            if (!file_write(scratch_path(toolchain, name), &code->parts.items[i], 1, diag))
                return false;
            COMMAND_ADD(toolchain->arena, command, scratch_path(toolchain, name));
        }
    }
    COMMAND_ADD(toolchain->arena, command, scratch_path(toolchain, "tables.o"), link->runtime.path,
                scratch_path(toolchain, "constants.o"));
    return true;
}

/* A linker that left no room for the constants, as gold does not, runs again with them. */
static bool fill_library(Link *link, Command linker, Diag *diag) {
    Bytes file;
    if (!file_map(link->toolchain.arena, link->output, &file, diag)) return false;
    int64_t offset = library_find_data(file, CONSTANTS_SYMBOL);
    if (offset >= 0)
        return fill_constants(link->toolchain.arena, &link->constants, link->output, offset, diag);
    link->is_hollow = false;
    return write_constants(link, diag) &&
           process_run(&link->toolchain, linker, "link the library", diag);
}

static bool link_library(Link *link, Command command, Diag *diag) {
    Toolchain *toolchain = &link->toolchain;
    Text script = text_create(toolchain->arena);
    text_puts(&script, "{ global:");
    for (int i = 0; i < link->exports.count; i++)
        text_printf(&script, " %s_%s;", link->options->name, link->exports.at[i].name);
    text_puts(&script, " local: *; };\n");
    /* A build id would hash all the weights. Symbols stay, for profilers; debug info goes. */
    COMMAND_ADD(
        toolchain->arena, &command, "-shared", "-o", link->output, "-static-libgcc",
        "-Wl,--build-id=none,--strip-debug,--gc-sections,-z,defs,-z,noexecstack,--as-needed",
        "-Xlinker", "--version-script", "-Xlinker", scratch_path(toolchain, "exports.map"),
        "-pthread", "-ldl", "-lm");
    if (link->is_hollow) COMMAND_ADD(toolchain->arena, &command, "-Wl,-u," BALLAST_SYMBOL);
    return scratch_write(toolchain, "exports.map", script.data, script.length, diag) &&
           process_run(toolchain, command, "link the library", diag) &&
           (!link->is_hollow || fill_library(link, command, diag));
}

/* The objcopy that understands what `cc` makes. */
static const char *find_objcopy(Toolchain *toolchain, Diag *diag) {
    Command ask = {0};
    COMMAND_ADD(toolchain->arena, &ask, toolchain->cc, "-print-prog-name=objcopy");
    const char *answer = process_run(toolchain, ask, "find objcopy", diag);
    return answer ? arena_strndup(toolchain->arena, answer, strcspn(answer, "\n")) : NULL;
}

/* All but the exports become local, so that several models can be linked into one program. */
static bool link_object(Link *link, Command command, Diag *diag) {
    Toolchain *toolchain = &link->toolchain;
    Arena *arena = toolchain->arena;
    const char *objcopy = find_objcopy(toolchain, diag);
    if (!objcopy) return false;
    const char *joined = scratch_path(toolchain, "joined.o");
    COMMAND_ADD(arena, &command, "-r", "-nostdlib", "-Wl,--build-id=none", "-o", joined);
    Command localise = {0};
    COMMAND_ADD(arena, &localise, objcopy, "--strip-debug", joined, link->output);
    for (int i = 0; i < link->exports.count; i++)
        COMMAND_ADD(arena, &localise, "--keep-global-symbol",
                    arena_printf(arena, "%s_%s", link->options->name, link->exports.at[i].name));
    return process_run(toolchain, command, "link the object", diag) &&
           process_run(toolchain, localise, "hide the object's private symbols", diag);
}

bool link_finish(Link *link, const MachineCode *codes, Diag *diag) {
    Command command = {0};
    COMMAND_ADD(link->toolchain.arena, &command, link->toolchain.cc);
    if (!compile_tables(link, codes, diag) || !add_objects(link, codes, &command, diag) ||
        !compile_c_kernels(&link->toolchain, codes, link->versions.count, &command, diag) ||
        !runtime_object_finish(&link->toolchain, &link->runtime, diag))
        return false;
    return link->options->emit == EMIT_OBJ ? link_object(link, command, diag)
                                           : link_library(link, command, diag);
}
