#include <string.h>

#include "ir/core/coalesced.h"
#include "ir/core/shadowing.h"
#include "ir/formats/text/elements.h"
#include "ir/formats/text/text.h"
#include "ir/formats/text/weights.h"

struct Printer {
    Arena *arena;
    Text *out;
    const char **names; /* by value id */
    int next_number;
};

/* ---- Names ---- */

/* The first value of a block that has a name keeps it. */
static void claim_name(Printer *p, Map *owners, Value *value) {
    const char *name = value_name(value);
    if (!name || map_get(owners, name)) return;
    map_put(owners, name, value);
    p->names[value_id(value)] = name;
}

/* The others get a number, after their name if they have one. */
static void invent_name(Printer *p, Map *owners, Value *value) {
    const char *stem = value_name(value), **name = &p->names[value_id(value)];
    if (*name) return;
    do
        *name =
            arena_printf(p->arena, "%s%s%d", stem ? stem : "", stem ? "." : "", p->next_number++);
    while (map_get(owners, *name));
    map_put(owners, *name, value);
}

static void visit_values(Printer *p, Map *owners, const Block *block,
                         void (*visit)(Printer *, Map *, Value *)) {
    for (int i = 0; i < block_argument_count(block); i++)
        visit(p, owners, block_argument(block, i));
    FOR_EACH_OP (op, block) {
        for (int i = 0; i < op_result_count(op); i++) visit(p, owners, op_result(op, i));
    }
}

static void name_values(Printer *p, const Block *block) {
    Map *owners = map_create(p->arena);
    visit_values(p, owners, block, claim_name);
    visit_values(p, owners, block, invent_name);
}

static void print_name(Text *out, const char *sigil, const char *name) {
    text_puts(out, sigil);
    if (name_is_plain(name))
        text_puts(out, name);
    else
        text_quote(out, name);
}

static void print_value(const Printer *p, const char *before, const Value *value) {
    const char *name = p->names[value_id(value)];
    text_puts(p->out, before);
    /* Only a broken program uses a value of no enclosing block, but that is when dumps are read. */
    print_name(p->out, "%", name ? name : "<undefined>");
}

/* ---- Attributes ---- */

static bool is_default(const AttrDef *def, const Attr *attr) {
    if (!def || def->use != ATTR_DEFAULTED) return false;
    switch (attr->kind) {
    case ATTR_INT:
    case ATTR_BOOL: return attr->integer == (int64_t)def->fallback;
    case ATTR_FLOAT: {
        Attr fallback = attr_float(attr->name, def->fallback);
        return attr_equal(attr, &fallback);
    }
    case ATTR_STRING: return !*attr->string;
    case ATTR_INTS: return attr->ints.count == 0;
    case ATTR_DIMS: return attr->dims.count == 0;
    default: return false;
    }
}

static void print_list(Text *out, Dims items) {
    text_puts(out, "[");
    for (int i = 0; i < items.count; i++) {
        if (i) text_puts(out, ", ");
        dim_print(out, items.at[i]);
    }
    text_puts(out, "]");
}

static void print_attr_value(Text *out, Attr attr) {
    switch (attr.kind) {
    case ATTR_INT: text_printf(out, "%lld", (long long)attr.integer); break;
    case ATTR_FLOAT: element_print(out, &(Tensor){.dtype = F64, .data = &attr.real}, 0); break;
    case ATTR_BOOL: text_puts(out, attr.integer ? "true" : "false"); break;
    case ATTR_STRING: text_quote(out, attr.string); break;
    case ATTR_DTYPE: text_puts(out, dtype_name(attr.dtype)); break;
    case ATTR_INTS: elements_print(out, &(Tensor){I64, INTS(attr.ints.count), attr.ints.at}); break;
    case ATTR_DIMS: print_list(out, attr.dims); break;
    case ATTR_TENSOR:
        type_print(out, tensor_type(&attr.tensor));
        text_puts(out, " ");
        elements_print(out, &attr.tensor);
        break;
    }
}

void pgir_print_attrs(Text *out, const Op *op) {
    int printed = 0;
    for (int i = 0; i < op_attr_count(op); i++) {
        const Attr *attr = op_attr_at(op, i);
        if (is_default(opdef_find_attr(op_def(op), attr->name), attr)) continue;
        text_printf(out, "%s%s = ", printed++ ? ", " : " {", attr->name);
        print_attr_value(out, *attr);
    }
    if (printed) text_puts(out, "}");
}

static void print_origin(Text *out, Origin origin) {
    if (!origin.op && !origin.variable) return;
    text_puts(out, " from(");
    if (origin.op)
        text_quote(out, origin.op);
    else
        text_puts(out, "_");
    if (origin.variable) {
        text_puts(out, ", ");
        text_quote(out, origin.variable);
    }
    text_puts(out, ")");
}

/* ---- Blocks ---- */

static void print_block(Printer *p, const Block *block, int indent);

static void print_operands(const Printer *p, const Op *op) {
    const Block *block = op_parent(op);
    bool ends_function = op_is(op, "return") && !block_owner(block);
    for (int i = 0; i < op_operand_count(op); i++) {
        print_value(p, i ? ", " : " ", op_operand(op, i));
        const char *output = ends_function ? function_output_name(block_function(block), i) : NULL;
        if (!output) continue;
        text_puts(p->out, " as ");
        text_quote(p->out, output);
    }
}

static void print_op(Printer *p, const Op *op, int indent) {
    text_printf(p->out, "%*s", indent, "");
    for (int i = 0; i < op_result_count(op); i++) print_value(p, i ? ", " : "", op_result(op, i));
    text_printf(p->out, "%s%s", op_result_count(op) ? " = " : "", outer_op_name(op));
    print_operands(p, op);
    pgir_print_attrs(p->out, op);
    for (int i = 0; i < op_result_count(op); i++) {
        text_puts(p->out, i ? ", " : " : ");
        type_print(p->out, value_type(op_result(op, i)));
    }
    if (!op_is(op, "return")) print_origin(p->out, op_origin(op));
    for (const Block *block = op_body(op); block; block = block_next(block)) {
        text_puts(p->out, block == op_body(op) ? " body" : " else");
        print_block(p, block, indent);
    }
    text_puts(p->out, "\n");
}

static void print_requirements(Text *out, const Function *function) {
    for (int i = 0; i < function_requirement_count(function); i++) {
        const Requirement *requirement = function_requirement(function, i);
        text_puts(out, "  require ");
        dim_print(out, requirement->left);
        text_puts(out, requirement->relation == RELATION_EQUAL ? " == " : " >= ");
        dim_print(out, requirement->right);
        text_puts(out, ", ");
        text_quote(out, requirement->reason);
        print_origin(out, requirement->origin);
        text_puts(out, "\n");
    }
}

static void print_block(Printer *p, const Block *block, int indent) {
    name_values(p, block);
    text_puts(p->out, "(");
    for (int i = 0; i < block_argument_count(block); i++) {
        print_value(p, i ? ", " : "", block_argument(block, i));
        text_puts(p->out, ": ");
        type_print(p->out, value_type(block_argument(block, i)));
    }
    text_puts(p->out, ") {\n");
    if (!block_owner(block)) print_requirements(p->out, block_function(block));
    FOR_EACH_OP (op, block) print_op(p, op, indent + 2);
    text_printf(p->out, "%*s}", indent, "");
}

Printer *pgir_printer(Arena *arena, const Function *function) {
    Printer *p = NEW(arena, Printer);
    p->arena = arena;
    p->names = NEW_ARRAY(arena, const char *, program_value_limit(function_program(function)));
    name_values(p, function_body(function));
    return p;
}

void pgir_print_op(Text *text, Printer *printer, const Op *op) {
    printer->out = text;
    print_op(printer, op, 0);
}

/* ---- Programs ---- */

static void print_param(Text *out, const Param *param, bool shares_weights) {
    static const char *const keywords[] = {
        [PARAM_CONSTANT] = "param @",          [PARAM_BOUND] = "param bound @",
        [PARAM_PREPARED] = "param prepared @", [PARAM_TRAINABLE] = "param trainable @",
        [PARAM_STATE] = "param state @",       [PARAM_FROZEN] = "param frozen @"};
    const char *keyword =
        param_is_coalesced(param) ? "param coalesced @" : keywords[param_kind(param)];
    print_name(out, keyword, param_name(param));
    text_puts(out, ": ");
    type_print(out, tensor_type(param_tensor(param)));
    for (int i = 0; i < param_part_count(param); i++)
        print_name(out, i ? ", @" : " of @", param_name(param_part(param, i)));
    if (param_is_blank(param)) {
        text_puts(out, " = 0");
    } else if (param_is_inline(param)) {
        text_puts(out, " = ");
        elements_print(out, param_tensor(param));
    } else if (shares_weights && param_tensor(param)->data) {
        text_printf(out, " stored \"%s\"", shared_weights_key(out->arena, param_tensor(param)));
    }
    text_puts(out, "\n");
}

/* `shared` names a shared weights file, or is NULL. */
static void print_program(Text *text, const Program *program, const char *shared) {
    Arena *arena = arena_create();
    text_printf(text, "pgir %d\n", PGIR_VERSION);
    Safetensors weights = large_params(arena, program);
    if (weights.count && shared) {
        text_puts(text, "weights ");
        text_quote(text, shared);
        text_puts(text, "\n");
    } else if (weights.count) {
        text_printf(text, "weights 0x%016llx\n", (unsigned long long)weights_fingerprint(&weights));
    }

    for (int i = 0; i < program_param_count(program); i++) {
        if (i == 0) text_puts(text, "\n");
        print_param(text, program_param(program, i), shared != NULL);
    }
    Printer p = {arena, text, NEW_ARRAY(arena, const char *, program_value_limit(program))};
    for (int i = 0; i < program_function_count(program); i++) {
        const Function *function = program_function(program, i);
        print_name(text, function_is_cached(function) ? "\ncached func @" : "\nfunc @",
                   function_name(function));
        p.next_number = 0;
        print_block(&p, function_body(function), 0);
        text_puts(text, "\n");
    }
    arena_destroy(arena);
}

void pgir_print(Text *text, const Program *program) { print_program(text, program, NULL); }

bool pgir_stage_sharing(Staging *staging, const char *path, const char *weights,
                        const char *heading, const Program *program, Diag *diag) {
    Arena *arena = arena_create();
    Text text = text_create(arena);
    text_puts(&text, heading);
    print_program(&text, program, weights);
    const char *beside = path_join(arena, path_directory(arena, path), weights);
    bool ok =
        shared_weights_stage(staging, beside, program, diag) &&
        staging_write(staging, path, &(Bytes){(unsigned char *)text.data, text.length}, 1, diag);
    arena_destroy(arena);
    return ok;
}

bool pgir_stage(Staging *staging, const char *path, const Program *program, Diag *diag) {
    Arena *arena = arena_create();
    Text text = text_create(arena);
    pgir_print(&text, program);
    Safetensors weights = large_params(arena, program);
    bool ok = !weights.count || safetensors_stage(staging, weights_path(arena, path), weights.items,
                                                  weights.count, diag);
    Bytes bytes = {(const unsigned char *)text.data, text.length};
    ok = ok && staging_write(staging, path, &bytes, 1, diag);
    arena_destroy(arena);
    return ok;
}
