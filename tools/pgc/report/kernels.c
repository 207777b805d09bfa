/* The report's table of kernels. Each row opens to the kernel's body. */
#include <math.h>
#include <string.h>

#include "ir/formats/text/text.h"
#include "ir/ops/kernel_summary.h"
#include "tools/pgc/report/page.h"

typedef struct Work {
    double flops, bytes;
} Work;

static Work work_of(const Op *fused) {
    return (Work){(double)dim_typical(op_flops(fused)), (double)dim_typical(kernel_bytes(fused))};
}

/* The body has the type as an expression of the open sizes, which is too long for a row. */
static const char *typical_type(Arena *arena, const Value *value) {
    Type type = value_type(value);
    for (int i = 0; i < type.shape.count; i++)
        type.shape.at[i] = dim_of(dim_typical(type.shape.at[i]));
    return type_string(arena, type);
}

static void print_row(Text *out, Arena *arena, const Op *fused, int number, Work most) {
    text_printf(out, "<summary><span class=number>%d</span>", number);
    page_element(out, "span", kernel_kind(arena, fused));
    page_element(out, "span", kernel_sources(arena, fused));
    text_puts(out, "<span>");
    page_element(out, "code", typical_type(arena, op_result(fused, 0)));
    text_puts(out, " ");
    const char *variable = op_origin(fused).variable;
    page_element(out, "code class=faint", variable ? variable : "");
    text_puts(out, "</span><span>");
    Ints tile = op_ints(fused, "tile");
    for (int i = 0; i < tile.count; i++)
        text_printf(out, "%s%lld", i ? "&times;" : "", (long long)tile.at[i]);
    text_puts(out, "</span>");
    Work work = work_of(fused);
    page_amount(out, count_string(arena, work.flops), work.flops, most.flops);
    page_amount(out, bytes_string(arena, work.bytes), work.bytes, most.bytes);
    text_puts(out, "</summary>");
}

static void print_body(Text *out, Arena *arena, Printer *printer, const Op *fused) {
    Text body = text_create(arena);
    pgir_print_op(&body, printer, fused);
    text_puts(out, "<pre>");
    char *rest = NULL;
    for (char *line = strtok_r(body.data, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        page_code(out, line);
        text_puts(out, "\n");
    }
    text_puts(out, "</pre>");
}

static void print_table(Text *out, Arena *arena, const Function *function, Work most) {
    text_puts(out, "<div class=rows><div class=head><span class=number>#</span><span>Kernel</span>"
                   "<span>Source ops</span><span>Result</span><span>Tile</span>"
                   "<span class=number>FLOPs</span><span class=number>Bytes</span></div>\n");
    Printer *printer = pgir_printer(arena, function);
    int number = 0;
    FOR_EACH_NESTED_OP (op, function) {
        if (!op_is_launched(op)) continue;
        text_printf(out, "<details id=kernel%d>", number);
        print_row(out, arena, op, number++, most);
        print_body(out, arena, printer, op);
        text_puts(out, "</details>\n");
    }
    text_puts(out, "</div>\n");
}

void kernels_section(Text *out, const Function *function) {
    Work total = {0}, most = {0};
    int count = 0;
    FOR_EACH_NESTED_OP (op, function) {
        if (!op_is_launched(op)) continue;
        Work work = work_of(op);
        total = (Work){total.flops + work.flops, total.bytes + work.bytes};
        most = (Work){fmax(most.flops, work.flops), fmax(most.bytes, work.bytes)};
        count++;
    }
    if (!count) {
        text_puts(out, "<p>There are none: <code>fusion_group</code> makes them.</p>\n");
        return;
    }
    Arena *arena = arena_create();
    text_puts(out, "<div class=figures>");
    page_figure(out, arena_printf(arena, "%d", count), "kernels");
    page_figure(out, count_string(arena, total.flops), "FLOPs");
    page_figure(out, bytes_string(arena, total.bytes), "of operands and results");
    text_puts(out, "</div>\n");
    print_table(out, arena, function, most);
    arena_destroy(arena);
}
