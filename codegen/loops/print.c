/* The loop IR as text, for people and for telling equal kernels. */
#include <inttypes.h>

#include "codegen/loops/loop.h"

static const char *const kind_names[] = {
    [INST_PARAMETER] = "parameter",
    [INST_FUNCTION] = "function",
    [INST_INDEX] = "index",
    [INST_LET] = "let",
    [INST_LANE] = "lane",
    [INST_FMA] = "fma",
    [INST_SHIFT] = "shift",
    [INST_BITCAST] = "bitcast",
    [INST_PART] = "part",
    [INST_WEAVE] = "weave",
    [INST_PERMUTE] = "permute",
    [INST_VARIABLE] = "variable",
    [INST_GET] = "get",
    [INST_SET] = "set",
    [INST_LOCAL] = "local",
    [INST_TABLE] = "table",
    [INST_ADDRESS] = "address",
    [INST_LOAD] = "load",
    [INST_GATHER] = "gather",
    [INST_STORE] = "store",
    [INST_SCATTER] = "scatter",
    [INST_PREFETCH] = "prefetch",
    [INST_THREAD] = "thread",
    [INST_BLOCK] = "block",
    [INST_BLOCK_COUNT] = "block_count",
    [INST_SHARED] = "shared",
    [INST_BARRIER] = "barrier",
    [INST_SHUFFLE] = "shuffle",
    [INST_COPY_ASYNC] = "copy_async",
    [INST_COMMIT_COPIES] = "commit_copies",
    [INST_AWAIT_COPIES] = "await_copies",
    [INST_LOAD_MATRICES] = "load_matrices",
    [INST_TO_TF32] = "to_tf32",
    [INST_MMA_TF32] = "mma_tf32",
    [INST_MMA_BF16] = "mma_bf16",
    [INST_CALL] = "call",
    [INST_LOOP] = "for",
    [INST_WHEN] = "when",
    [INST_WHILE] = "while",
};

static const char *inst_name(const Inst *inst) {
    if (inst->kind != INST_SCALAR) return kind_names[inst->kind];
    const OpDef *def = opdef_at(0);
    for (int i = 1; def->op_class != CLASS_ELEMENTWISE || def->scalar != inst->scalar; i++)
        def = opdef_at(i);
    return def->name;
}

static const char *type_name(DType dtype) { return dtype == POINTER ? "ptr" : dtype_name(dtype); }

/* Constants are written where they are used. */
static void print_operand(Text *text, const Inst *operand) {
    if (operand->kind != INST_CONSTANT)
        text_printf(text, "%%%d", operand->id);
    else if (dtype_is_float(operand->dtype))
        text_printf(text, "%.17g:%s", operand->real, type_name(operand->dtype));
    else
        text_printf(text, "%" PRId64 ":%s", operand->integer, type_name(operand->dtype));
}

static void print_details(Text *text, const Inst *inst) {
    bool addresses = inst->kind >= INST_ADDRESS && inst->kind <= INST_PREFETCH;
    if (inst->name) text_printf(text, " @%s", inst->name);
    if (inst->symbol.sum) text_printf(text, " %s", dim_string(text->arena, inst->symbol));
    for (int i = 0; i < inst->operand_count; i++) {
        text_puts(text, i ? ", " : " ");
        print_operand(text, inst->operands[i]);
        if (i == 0 && addresses)
            text_printf(text, ".%s[%s]", type_name(inst->element),
                        dim_string(text->arena, inst->dim));
    }
    if (inst->kind == INST_INDEX) text_printf(text, " %s", dim_string(text->arena, inst->dim));
    if (inst->kind == INST_LOOP)
        text_printf(text, " in %s .. %s", dim_string(text->arena, inst->dim),
                    dim_string(text->arena, inst->end));
    if (inst->integer || inst->kind == INST_PARAMETER)
        text_printf(text, " #%" PRId64, inst->integer);
    if (addresses && inst->alignment) text_printf(text, " align %d", inst->alignment);
    for (int64_t i = 0; inst->data && i < inst->integer; i++)
        text_printf(text, "%s%02x", i ? "" : " ", ((const unsigned char *)inst->data)[i]);
}

static void print_list(Text *text, InstList list, int indent) {
    for (const Inst *inst = list.first; inst; inst = inst->next) {
        if (inst->kind == INST_CONSTANT) continue;
        text_printf(text, "%*s", indent, "");
        if (inst->dtype != NO_VALUE) text_printf(text, "%%%d = ", inst->id);
        text_puts(text, inst_name(inst));
        print_details(text, inst);
        if (inst->dtype != NO_VALUE) text_printf(text, " : %s", type_name(inst->dtype));
        if (inst->lanes > 1) text_printf(text, " x%d", inst->lanes);
        if (inst->kind >= INST_LOOP) {
            text_puts(text, " {\n");
            print_list(text, inst->body, indent + 2);
            text_printf(text, "%*s}", indent, "");
        }
        text_puts(text, "\n");
    }
}

void loop_print_body(Text *text, const LoopFunction *f) {
    if (f->threads)
        text_printf(text, "  threads %d, shared %" PRId64 "\n", f->threads, f->shared_bytes);
    print_list(text, f->body, 2);
}
