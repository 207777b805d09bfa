#include "codegen/host.h"

#include <string.h>

#include "codegen/append.h"
#include "codegen/c_call.h"
#include "codegen/host_builder.h"
#include "codegen/kernels/kernel.h"
#include "ir/ops/kernel_summary.h"

typedef struct Lowering {
    Arena *arena;
    const Target *target;
    Manifest *manifest;
    LoopFunctions *functions;
    Map *kernels; /* by their text, so that equal ones are emitted once */
    Diag *diag;
    int kernel_count;
} Lowering;

int manifest_add_check(Arena *arena, Manifest *manifest, const char *message) {
    for (int i = 0; i < manifest->checks.count; i++)
        if (!strcmp(manifest->checks.items[i], message)) return i;
    VEC_PUSH(arena, &manifest->checks, message);
    return manifest->checks.count - 1;
}

static const char *kernel_name(Lowering *l, const Op *fused, Dim *tasks) {
    LoopFunction *kernel = emit_kernel(l->arena, fused, l->target, l->manifest, tasks);
    Arena *scratch = arena_create();
    Text text = text_create(scratch);
    loop_print_body(&text, kernel);
    void **slot = map_slot(l->kernels, text.data, text.length);
    arena_destroy(scratch);
    if (!*slot || kernel->overflowed) {
        const Op *anchor = kernel_anchor(fused);
        kernel->name = arena_printf(l->arena, "pgc_%s_%d", anchor ? op_name(anchor) : "map",
                                    l->kernel_count++);
        VEC_PUSH(l->arena, l->functions, kernel);
        *slot = kernel;
    }
    return ((const LoopFunction *)*slot)->name;
}

static const char *c_kernel_name(Lowering *l, const OpDef *def) {
    Manifest *manifest = l->manifest;
    bool is_new = true;
    for (int i = 0; i < manifest->c_kernels.count; i++)
        is_new &= manifest->c_kernels.items[i] != def;
    if (is_new) VEC_PUSH(l->arena, &manifest->c_kernels, def);
    return arena_printf(l->arena, C_KERNEL_PREFIX "%s", def->name);
}

/* The number of the check under which the op's kernel fails, as a table. */
static Inst *c_kernel_check(Lowering *l, const Host *h, const Op *op) {
    const char *origin = origin_string(l->arena, op_origin(op));
    int64_t check = manifest_add_check(l->arena, l->manifest, *origin ? origin : op_name(op));
    return loop_table(h->f, arena_copy(l->arena, &check, sizeof check), sizeof check);
}

static void emit_launch(Lowering *l, Host *h, const Op *op, int site) {
    LoopFunction *f = h->f;
    int operands = op_operand_count(op), count = operands + op_result_count(op);
    Inst **buffers = NEW_ARRAY(l->arena, Inst *, count);
    Dim tasks = dim_of(1);
    for (int i = 0; i < count; i++) {
        const Value *value = i < operands ? op_operand(op, i) : op_result(op, i - operands);
        if (i >= operands) host_reserve(h, value, value);
        buffers[i] = host_buffer(h, value);
    }
    Inst *arguments[] = {h->context, h->sizes, NULL, h->buffers, NULL, NULL, NULL, NULL};
    if (op_class(op) == CLASS_C_KERNEL) {
        emit_c_call(f, op, buffers, h->buffers);
        arguments[1] = c_kernel_check(l, h, op);
        arguments[2] = loop_function_address(f, c_kernel_name(l, op_def(op)));
    } else {
        for (int i = 0; i < count; i++) loop_store_item(f, h->buffers, i, buffers[i]);
        arguments[2] = loop_function_address(f, kernel_name(l, op, &tasks));
    }
    Dim numbers[] = {dim_of(site), tasks, op_flops(op), kernel_bytes(op)};
    for (int i = 0; i < COUNT_OF(numbers); i++) arguments[4 + i] = loop_index(f, numbers[i]);
    loop_call(f, "pgc_launch", arguments, COUNT_OF(arguments));
}

const char *describe_launch(Arena *arena, const Op *op) {
    Text text = text_create(arena);
    text_puts(&text, kernel_kind(arena, op));
    text_printf(&text, " %s", type_string(arena, value_type(op_result(op, 0))));
    const char *origin = origin_string(arena, op_origin(op));
    if (*origin) text_printf(&text, " from %s", origin);
    return text.data;
}

static Host begin_host(Lowering *l, const Function *function, const char *suffix) {
    const Program *program = function_program(function);
    Host h = {l,
              l->manifest,
              builder_create(function_program(function), l->diag),
              {function, suffix},
              .regions = NEW_ARRAY(l->arena, int, program_value_limit(program)),
              .region_count = op_operand_count(block_last(function_body(function))),
              .plan = emit_plan(l->arena, function, arena_printf(l->arena, "pgc_plan_%s", suffix))};
    h.f = loop_function_create(l->arena, program_dims(program),
                               arena_printf(l->arena, "pgc_host_%s", suffix));
    h.f->runs_once = true;
    Inst **parameters[] = {&h.context, &h.sizes,   &h.slots,    &h.params,
                           &h.inputs,  &h.outputs, &h.workspace};
    for (int i = 0; i < COUNT_OF(parameters); i++) *parameters[i] = loop_parameter(h.f, POINTER);
    loop_bind_sizes(h.f, program, h.sizes);
    int most = 1;
    FOR_EACH_NESTED_OP (op, function) {
        int words = op_class(op) == CLASS_C_KERNEL ? c_call_words(op)
                                                   : op_operand_count(op) + op_result_count(op);
        if (words > most) most = words;
    }
    h.buffers = loop_local(h.f, most * (int64_t)sizeof(int64_t));
    h.places = loop_local(h.f, 0);
    VEC_PUSH(l->arena, l->functions, h.plan.function);
    VEC_PUSH(l->arena, l->functions, h.f);
    return h;
}

void host_emit_block(Host *h, const Block *block) {
    Lowering *l = h->lowering;
    FOR_EACH_OP (op, block) {
        host_check_sizes(h, op);
        if (!op_is_launched(op)) {
            host_emit_control(h, op);
            continue;
        }
        if (op_as_append(op).entry)
            host_emit_append(h, op);
        else
            emit_launch(l, h, op, h->code.sites.count);
        VEC_PUSH(l->arena, &h->code.sites, describe_launch(l->arena, op));
    }
}

/* Others go by their number, since a function's name need not suit a linker. */
static const char *symbol_suffix(const Lowering *l, const Function *function) {
    if (!l->manifest->hosts.count) return "run";
    if (!strcmp(function_name(function), "prepare")) return "prepare";
    return arena_printf(l->arena, "%d", l->manifest->hosts.count);
}

static void lower_function(Lowering *l, const Function *function) {
    Host h = begin_host(l, function, symbol_suffix(l, function));
    host_save_moved_params(&h, function);
    host_emit_block(&h, function_body(function));
    h.places->integer = h.region_count * (int64_t)sizeof(int64_t);
    if (h.region_count > l->manifest->region_count) l->manifest->region_count = h.region_count;
    h.code.plan_length = h.plan.length;
    VEC_PUSH(l->arena, &l->manifest->hosts, h.code);
}

static bool is_ready(const Op *op) {
    for (int i = 0; op_is(op, "return") && i < op_operand_count(op); i++) {
        const Value *result = op_operand(op, i);
        if (!value_op(result) || value_op_if(result, "param") || value_output_index(result) != i)
            return false;
    }
    if (op_is(op, "fused") && !op_find_attr(op, "tile")) return false;
    if (op_is_planned(op)) return op_find_attr(op, "offsets") != NULL;
    return op_is(op, "param") || op_class(op) == CLASS_STRUCTURE;
}

static bool check_ready(const Function *function, Diag *diag) {
    FOR_EACH_NESTED_OP (op, function)
        if (!is_ready(op))
            return diag_error(
                diag, "%s: code generation needs fusion_group, schedule and buffer_sharing first",
                op_name(op));
    return true;
}

bool lower_program(Arena *arena, const Program *program, const Target *target, Manifest *manifest,
                   LoopFunctions *functions, Diag *diag) {
    const Function *entry = program_entry(program);
    if (!entry) return diag_error(diag, "the program has no function to run");
    for (int i = 0; i < program_function_count(program); i++)
        if (!check_ready(program_function(program, i), diag)) return false;
    Lowering l = {arena, target, manifest, functions, map_create(arena), diag};
    lower_function(&l, entry);
    for (int i = 0; i < program_function_count(program); i++)
        if (program_function(program, i) != entry) lower_function(&l, program_function(program, i));
    for (int i = 0; i < functions->count; i++)
        if (functions->items[i]->overflowed)
            return diag_error(diag, "%s: an index is too large or too intricate to compute",
                              functions->items[i]->name);
    return true;
}
