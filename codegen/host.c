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
    const char *tag;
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

/* A kernel that has been emitted. */
typedef struct KnownKernel {
    const char *name;
    int number; /* among those of the program, which for a GPU are the manifest's */
} KnownKernel;

static KnownKernel *add_kernel(Lowering *l, const Op *fused, LoopFunction *kernel) {
    const Op *anchor = kernel_anchor(fused);
    KnownKernel *known = NEW(l->arena, KnownKernel);
    known->number = l->kernel_count++;
    const char *kind = anchor ? op_name(anchor) : kernel_kind(l->arena, fused);
    if (kernel_is_cascade(fused)) kind = "cascade";
    known->name = kernel->name = arena_printf(l->arena, "pgc_%s_%d%s", kind, known->number, l->tag);
    VEC_PUSH(l->arena, l->functions, kernel);
    if (l->target->gpu_arch)
        VEC_PUSH(l->arena, &l->manifest->gpu_kernels,
                 (GpuKernel){kernel->name, kernel->threads, kernel->shared_bytes,
                             launch_buffer_count(fused)});
    return known;
}

/* Kernels of one text may differ in their last buffers, if those are unused. A GPU's kernel has a
 * parameter for each. */
static const KnownKernel *find_kernel(Lowering *l, const Op *fused, Dim *tasks) {
    LoopFunction *kernel = emit_kernel(l->arena, fused, l->target, l->manifest, tasks);
    Arena *scratch = arena_create();
    Text text = text_create(scratch);
    loop_print_body(&text, kernel);
    if (l->target->gpu_arch) text_printf(&text, "%d", launch_buffer_count(fused));
    void **slot = map_slot(l->kernels, text.data, text.length);
    arena_destroy(scratch);
    if (!*slot || kernel->overflowed) *slot = add_kernel(l, fused, kernel);
    return *slot;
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

Launch host_prepare_launch(const Host *h, const Op *op) {
    Launch launch = {
        .tasks = dim_of(1), op_flops(op), kernel_bytes(op), dim_of(kernel_overlap_flops(op))};
    Lowering *l = h->lowering;
    if (op_runs_as_c(op, h->target)) {
        launch.check = c_kernel_check(l, h, op);
        launch.kernel = loop_function_address(h->f, c_kernel_name(l, op_def(op)));
        return launch;
    }
    const KnownKernel *kernel = find_kernel(l, op, &launch.tasks);
    launch.kernel = l->target->gpu_arch ? loop_int(h->f, I64, kernel->number)
                                        : loop_function_address(h->f, kernel->name);
    return launch;
}

static void emit_launch(Host *h, const Op *op) {
    LoopFunction *f = h->f;
    for (int i = 0; i < op_result_count(op); i++)
        host_reserve(h, op_result(op, i), op_result(op, i));
    for (int i = 0; i < launch_buffer_count(op); i++)
        loop_store_item(f, h->buffers, launch_buffer_word(op, h->target, i),
                        host_buffer(h, launch_buffer(op, i)));
    Launch launch = host_prepare_launch(h, op);
    if (launch.check) emit_c_call(f, op, h->buffers);
    Inst *arguments[9] = {h->context, launch.check ? launch.check : h->sizes, launch.kernel,
                          h->buffers};
    Dim numbers[] = {dim_of(h->code.sites.count), launch.tasks, launch.flops, launch.bytes,
                     launch.overlap};
    for (int i = 0; i < COUNT_OF(numbers); i++) arguments[4 + i] = loop_index(f, numbers[i]);
    bool is_on_gpu = h->target->gpu_arch && !launch.check;
    loop_call(f, is_on_gpu ? "pgc_launch_on_gpu" : "pgc_launch", arguments,
              COUNT_OF(arguments) - is_on_gpu);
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
              l->target,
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
    FOR_EACH_NESTED_OP (op, function)
        if (launch_words(op, l->target) > most) most = launch_words(op, l->target);
    h.buffers = loop_local(h.f, most * (int64_t)sizeof(int64_t));
    h.places = loop_local(h.f, 0);
    VEC_PUSH(l->arena, l->functions, h.plan.function);
    VEC_PUSH(l->arena, l->functions, h.f);
    return h;
}

static void emit_kernel_op(Host *h, const Op *op) {
    Arena *arena = h->lowering->arena;
    bool appends = op_as_append(op).entry != NULL;
    if (op_class(op) == CLASS_COLLECTIVE) {
        host_end_series(h);
        host_start_collective(h, op);
        h->code.collective_count++;
    } else if (!appends && host_can_cache(h, op)) {
        VEC_PUSH(arena, &h->series, op);
    } else {
        host_end_series(h);
        (appends ? host_emit_append : emit_launch)(h, op);
    }
    VEC_PUSH(arena, &h->code.sites, describe_launch(arena, op));
}

void host_emit_block(Host *h, const Block *block) {
    FOR_EACH_OP (op, block) {
        host_check_sizes(h, op);
        host_await_collectives(h, op);
        if (op_is_launched(op)) {
            emit_kernel_op(h, op);
            continue;
        }
        /* A store is only noted, so it need not wait for the launches before it. */
        if (!op_is(op, "param") && !op_is(op, "store")) host_end_series(h);
        host_emit_control(h, op);
    }
}

/* Others go by their number, since a function's name need not suit a linker. */
static const char *symbol_name(const Lowering *l, const Function *function) {
    if (!l->manifest->hosts.count) return "run";
    if (!strcmp(function_name(function), "prepare")) return "prepare";
    return arena_printf(l->arena, "%d", l->manifest->hosts.count);
}

static void lower_function(Lowering *l, const Function *function) {
    Host h =
        begin_host(l, function, arena_printf(l->arena, "%s%s", symbol_name(l, function), l->tag));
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
    if (op_is(op, "fused") && !op_find_attr(op, "tile") && !kernel_is_cascade(op)) return false;
    if (op_is_planned(op)) return op_find_attr(op, "offsets") != NULL;
    return op_is(op, "param") || op_class(op) == CLASS_STRUCTURE;
}

static bool check_ready(const Function *function, const Target *target, Diag *diag) {
    FOR_EACH_NESTED_OP (op, function)
        if (target->gpu_arch && kernel_is_cascade(op))
            return diag_error(diag, "the program has a cascade, which only a CPU can run");
    FOR_EACH_NESTED_OP (op, function)
        if (op_class(op) == CLASS_COLLECTIVE && collective_obstacle(op))
            return diag_error(diag, "%s: unsupported %s %s", function_name(function), op_name(op),
                              collective_obstacle(op));
    FOR_EACH_NESTED_OP (op, function)
        if (!is_ready(op))
            return diag_error(
                diag, "%s: code generation needs fusion_group, schedule and buffer_sharing first",
                op_name(op));
    return true;
}

bool lower_program(Arena *arena, const Version *version, Manifest *manifest,
                   LoopFunctions *functions, Diag *diag) {
    const Program *program = version->program;
    const Target *target = &version->target;
    const Function *entry = program_entry(program);
    if (!entry) return diag_error(diag, "the program has no function to run");
    for (int i = 0; i < program_function_count(program); i++)
        if (!check_ready(program_function(program, i), target, diag)) return false;
    Lowering l = {arena,    target,    version->tag ? version->tag : "",
                  manifest, functions, map_create(arena),
                  diag};
    lower_function(&l, entry);
    for (int i = 0; i < program_function_count(program); i++)
        if (program_function(program, i) != entry) lower_function(&l, program_function(program, i));
    for (int i = 0; i < functions->count; i++)
        if (functions->items[i]->overflowed)
            return diag_error(diag, "%s: an index is too large or too intricate to compute",
                              functions->items[i]->name);
    return true;
}
