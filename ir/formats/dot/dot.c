#include "ir/formats/dot/dot.h"

#include <ctype.h>
#include <string.h>

#include "ir/formats/text/elements.h"
#include "ir/formats/text/text.h"
#include "ir/ir.h"
#include "ir/ops/kernel_summary.h"

/* In bytes. A line is broken at the first comma between words after the one, and cut off at the
 * other. */
enum { LINE_WIDTH = 30, LONGEST_LINE = 400 };

typedef struct Drawing {
    Arena *arena;
    Text *out;
    int kernel_count; /* so far, in this function */
} Drawing;

/* ---- Labels ---- */

/* Graphviz expands backslashes, as in \N, even in an HTML-like label. */
static void print_text(const Drawing *d, const char *string) {
    Text markup = text_create(d->arena);
    text_markup(&markup, arena_strndup(d->arena, string, LONGEST_LINE));
    int column = 0;
    for (const char *at = markup.data; *at; at++) {
        bool breaks =
            column >= LINE_WIDTH && at[-1] == ',' && *at == ' ' && isalpha((unsigned char)at[1]);
        column = breaks ? 0 : column + 1;
        if (breaks)
            text_puts(d->out, "<br/>");
        else if (*at == '\\')
            text_puts(d->out, "\\\\");
        else
            text_append(d->out, at, 1);
    }
    if (strlen(string) > LONGEST_LINE) text_puts(d->out, "...");
}

static void begin_label(const Drawing *d, const char *title) {
    text_puts(d->out, "label=<<table border=\"0\" cellpadding=\"0\"><tr><td><b>");
    print_text(d, title);
    text_puts(d->out, "</b></td></tr>");
}

static void end_label(const Drawing *d) { text_puts(d->out, "</table>>"); }

static void print_line(const Drawing *d, const char *color, const char *line) {
    if (!line || !*line) return;
    text_printf(d->out, "<tr><td><font point-size=\"9\" color=\"%s\">", color);
    print_text(d, line);
    text_puts(d->out, "</font></td></tr>");
}

/* ---- Nodes and edges ---- */

static bool is_data(const Op *op) { return op_is(op, "param") || op_is(op, "constant"); }

/* As in `@w: f32[8,16]`, or `0.5`. */
static const char *describe_data(Arena *arena, const Value *value) {
    const Op *op = value_op(value);
    const char *type = type_string(arena, value_type(value));
    if (op_is(op, "param")) return arena_printf(arena, "@%s: %s", op_string(op, "name"), type);
    if (tensor_count(value_constant(value)) != 1) return arena_printf(arena, "constant %s", type);
    Text text = text_create(arena);
    text_puts(&text, "constant ");
    element_print(&text, value_constant(value), 0);
    return text.data;
}

static void print_data(const Drawing *d, const Value *operand) {
    if (is_data(value_op(operand))) print_line(d, "#7a4b00", describe_data(d->arena, operand));
}

/* Nodes are named by ids, so that no name from the model is needed outside a label. */
static void print_edge(const Drawing *d, const Value *value, const char *user) {
    const Op *op = value_op(value);
    if (is_data(op)) return;
    text_printf(d->out, "    %s%d -> %s [label=< ", op ? "op" : "input",
                op ? op_id(op) : value_id(value), user);
    print_text(d, type_string(d->arena, value_type(value)));
    text_puts(d->out, ">]\n");
}

static const char *color_of(const Op *op) {
    if (op_result_count(op) && value_is_invariant(op_result(op, 0))) return "#f0f0f0";
    const Op *main_op = op_is(op, "fused") ? kernel_anchor(op) : op;
    switch (main_op ? op_class(main_op) : CLASS_ELEMENTWISE) {
    case CLASS_CONTRACTION: return "#cfe2fb";
    case CLASS_WINDOW:
    case CLASS_REDUCE: return "#d3efdc";
    case CLASS_COMPOSITE:
    case CLASS_ELEMENTWISE: return "#fdf1cf";
    default: return "#ffffff";
    }
}

static void print_block(Drawing *d, const Block *body);

/* A block of control flow is a cluster beside its op, with ports of its own. */
static void print_inner_blocks(Drawing *d, const Op *op) {
    for (const Block *block = op_body(op); block; block = block_next(block)) {
        int end = op_id(block_last(block));
        text_printf(d->out, "  subgraph cluster_block%d {\n    ", end);
        begin_label(d, block == op_body(op) ? op_name(op) : "else");
        end_label(d);
        text_puts(d->out, "\n");
        print_block(d, block);
        text_printf(d->out, "  }\n    op%d -> input%d [style=dashed]\n", op_id(op),
                    value_id(block_argument(block, 0)));
    }
}

static void print_op(Drawing *d, const Op *op) {
    const char *node = arena_printf(d->arena, "op%d", op_id(op));
    text_printf(d->out, "    %s [fillcolor=\"%s\" ", node, color_of(op));
    if (op_is_launched(op)) {
        begin_label(d,
                    arena_printf(d->arena, "#%d %s", d->kernel_count++, kernel_kind(d->arena, op)));
        print_line(d, "#000000", kernel_sources(d->arena, op));
    } else {
        begin_label(d, op_name(op));
    }
    Text attrs = text_create(d->arena);
    pgir_print_attrs(&attrs, op);
    print_line(d, "#000000", attrs.data + (attrs.length > 0));
    for (int i = 0; i < op_operand_count(op); i++) print_data(d, op_operand(op, i));
    print_line(d, "#666666", origin_string(d->arena, op_origin(op)));
    end_label(d);
    text_puts(d->out, "]\n");
    for (int i = 0; i < op_operand_count(op); i++) print_edge(d, op_operand(op, i), node);
    if (op_is_control(op)) print_inner_blocks(d, op);
}

/* An input or an output. `value` is described in it if it has no node of its own. */
static void print_port(const Drawing *d, const char *node, const char *title, const char *name,
                       const Value *value) {
    text_printf(d->out, "    %s [fillcolor=\"#e9ddf7\" penwidth=2 ", node);
    begin_label(d, title);
    print_line(d, "#000000", name);
    print_data(d, value);
    end_label(d);
    text_puts(d->out, "]\n");
}

static void print_block(Drawing *d, const Block *body) {
    const Op *end = block_last(body);
    for (int i = 0; i < block_argument_count(body); i++) {
        const Value *input = block_argument(body, i);
        print_port(d, arena_printf(d->arena, "input%d", value_id(input)),
                   arena_printf(d->arena, "input %d", i), value_name(input), input);
    }
    FOR_EACH_OP (op, body)
        if (op != end && !is_data(op)) print_op(d, op);
    for (int i = 0; i < op_operand_count(end); i++) {
        const char *node = arena_printf(d->arena, "output%d_%d", op_id(end), i);
        print_port(d, node, arena_printf(d->arena, "output %d", i),
                   block_owner(body) ? NULL : function_output_name(block_function(body), i),
                   op_operand(end, i));
        print_edge(d, op_operand(end, i), node);
    }
}

void dot_print(Text *text, const Program *program) {
    Arena *arena = arena_create();
    text_puts(text, "digraph program {\n"
                    "  graph [fontname=Helvetica ranksep=0.25 color=\"#bbbbbb\"]\n"
                    "  node [fontname=Helvetica fontsize=11 shape=box style=\"rounded,filled\" "
                    "color=\"#666666\" margin=\"0.1,0.04\"]\n"
                    "  edge [fontname=Helvetica fontsize=9 color=\"#666666\" arrowsize=0.7]\n");
    for (int i = 0; i < program_function_count(program); i++) {
        const Function *function = program_function(program, i);
        Drawing drawing = {arena, text};
        text_printf(text, "  subgraph cluster%d {\n    ", i);
        begin_label(&drawing, arena_printf(arena, "@%s", function_name(function)));
        end_label(&drawing);
        text_puts(text, "\n");
        print_block(&drawing, function_body(function));
        text_puts(text, "  }\n");
    }
    text_puts(text, "}\n");
    arena_destroy(arena);
}
