#include "tools/pgc/report/report.h"

#include "tools/pgc/report/page.h"

static void print_fact(Text *out, const char *term, const char *fact) {
    text_printf(out, "<dt>%s</dt><dd>", term);
    page_element(out, "code", fact);
    text_puts(out, "</dd>\n");
}

static void print_port(Text *out, Arena *arena, const char *role, const char *name,
                       const Value *value) {
    const char *type = type_string(arena, value_type(value));
    print_fact(out, role, name ? arena_printf(arena, "%s: %s", name, type) : type);
}

static void print_signature(Text *out, Arena *arena, const Function *function) {
    const Block *body = function_body(function);
    for (int i = 0; i < block_argument_count(body); i++) {
        const Value *input = block_argument(body, i);
        print_port(out, arena, "Input", value_name(input), input);
    }
    const Op *end = block_last(body);
    for (int i = 0; i < op_operand_count(end); i++)
        print_port(out, arena, "Output", function_output_name(function, i), op_operand(end, i));
}

static const char *describe_params(Arena *arena, const Program *program) {
    double bytes = 0;
    for (int i = 0; i < program_param_count(program); i++)
        if (!param_is_coalesced(program_param(program, i)))
            bytes += (double)tensor_bytes(param_tensor(program_param(program, i)));
    return arena_printf(arena, "%d, of %s in all", program_param_count(program),
                        bytes_string(arena, bytes));
}

static void print_summary(Text *out, const Program *program, const Target *target) {
    Arena *arena = arena_create();
    text_puts(out, "<dl>\n");
    if (program_entry(program)) print_signature(out, arena, program_entry(program));
    print_fact(out, "Params", describe_params(arena, program));
    print_fact(
        out, "Target",
        arena_printf(arena, "%s, %s, tuned for %s", target->triple, target->isa, target->cpu));
    if (target->gpu_arch)
        print_fact(
            out, "GPU",
            arena_printf(arena, "%s, %s", target->gpu_arch, precision_name(target->precision)));
    Text sizes = text_create(arena);
    for (int i = 0; i < program_size_count(program); i++) {
        Dim size = program_size_at(program, i);
        text_printf(&sizes, "%s%s = %lld", i ? ", " : "open; the figures below are for ",
                    dim_string(arena, size), (long long)dim_typical(size));
    }
    if (sizes.length) print_fact(out, "Sizes", sizes.data);
    text_puts(out, "</dl>\n");
    arena_destroy(arena);
}

void report_print(Text *out, const char *title, const Program *program, const Target *target,
                  const History *history) {
    page_begin(out, title);
    print_summary(out, program, target);
    text_puts(out, "<section id=passes><h2>Passes</h2>\n");
    passes_section(out, history);
    text_puts(out, "</section>\n");
    const Function *entry = program_entry(program);
    if (entry) {
        text_puts(out, "<section id=workspace><h2>Workspace</h2>\n");
        workspace_section(out, entry);
        text_puts(out, "</section>\n<section id=kernels><h2>Kernels</h2>\n");
        kernels_section(out, entry);
        text_puts(out, "</section>\n");
    }
    page_end(out);
}
