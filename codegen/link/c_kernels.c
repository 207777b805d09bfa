/* Each kernel is a file of its own, so that its helpers' names meet no other's. */
#include "codegen/link/c_kernels.h"

#include <string.h>

#include "codegen/link/c_text.h"
#include "ir/support/map.h"

static const char *const standard_headers[] = {"float",  "limits", "math",   "stdbool",
                                               "stddef", "stdint", "stdlib", "string"};

static void print_kernel_file(Text *text, const OpDef *def) {
    for (int i = 0; i < COUNT_OF(standard_headers); i++)
        text_printf(text, "#include <%s.h>\n", standard_headers[i]);
    text_puts(text, "#include \"runtime/c_kernel.h\"\n#include \"runtime/generated.h\"\nenum {");
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
        text_printf(text, " %s,", c_dtype(text->arena, dtype) + strlen("PGC_"));
    text_printf(text,
                " };\n"
                "static KernelFunction %s;\n"
                "void " C_KERNEL_PREFIX "%s(void *pgc_context, const int64_t *pgc_check,\n"
                "        void *const *pgc_call, int64_t pgc_begin, int64_t pgc_end) {\n"
                "    const char *pgc_failure = %s((const KernelCall *)pgc_call);\n"
                "    if (pgc_failure) pgc_kernel_failed(pgc_context, *pgc_check, pgc_failure);\n"
                "}\n"
                "#line 1 \"%s\"\n",
                def->kernel->name, def->name, def->kernel->name, def->kernel->name);
    /* A macro's argument is one line, which a compiler would quote whole in each message. */
    char quote = 0;
    for (const char *at = def->kernel->source; *at; at++) {
        text_append(text, at, 1);
        if (quote && *at == '\\' && at[1])
            text_append(text, ++at, 1);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = (char)(quote ? 0 : *at);
        else if (!quote && strchr(";{}", *at))
            text_puts(text, "\n");
    }
}

static bool compile_kernel(Toolchain *toolchain, const OpDef *def, Command *link, Diag *diag) {
    Arena *arena = toolchain->arena;
    const char *source = arena_printf(arena, "kernel%d.c", link->count);
    const char *object = arena_printf(arena, "kernel%d.o", link->count);
    Text text = text_create(arena);
    print_kernel_file(&text, def);
    /* Without contraction it rounds alike on every target. */
    Command command = compile_command(toolchain, source, object, "-O2");
    COMMAND_ADD(arena, &command, "-ffp-contract=off", "-Werror=implicit-function-declaration");
    COMMAND_ADD(arena, link, scratch_path(toolchain, object));
    const char *purpose = arena_printf(arena, "compile the kernel of the op '%s'", def->name);
    return scratch_write(toolchain, source, text.data, text.length, diag) &&
           process_run(toolchain, command, purpose, diag);
}

bool compile_c_kernels(Toolchain *toolchain, const MachineCode *codes, int count, Command *link,
                       Diag *diag) {
    Map *compiled = map_create(toolchain->arena);
    for (const MachineCode *code = codes; code < codes + count; code++) {
        for (int i = 0; i < code->manifest.c_kernels.count; i++) {
            const OpDef *def = code->manifest.c_kernels.items[i];
            if (map_get(compiled, def->name)) continue;
            map_put(compiled, def->name, compiled);
            if (!compile_kernel(toolchain, def, link, diag)) return false;
        }
    }
    return true;
}
