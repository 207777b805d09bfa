#include "codegen/kernels/kernel.h"

#include "codegen/gpu_kernels/stages.h"
#include "codegen/kernels/direct.h"
#include "ir/core/in_place.h"

Inst *kernel_borrow_scratch(KernelBuilder *k) {
    Inst *place = loop_local(k->f, sizeof(int64_t));
    loop_call(k->f, "pgc_borrow_scratch", (Inst *[]){k->context, place}, 2);
    return loop_load_item(k->f, place, POINTER, 0);
}

void kernel_return_scratch(KernelBuilder *k, Inst *scratch) {
    loop_call(k->f, "pgc_return_scratch", (Inst *[]){k->context, scratch}, 2);
}

static Dim emit_stage(KernelBuilder *k) {
    if (kernel_is_cascade(k->fused)) return emit_cascade(k);
    if (!k->anchor) return emit_map(k);
    if (op_is_direct(k->anchor)) return emit_direct(k);
    if (winograd_patch(k->anchor) && op_find_attr(k->fused, "panels")) return emit_winograd(k);
    if (op_class(k->anchor) == CLASS_WINDOW || op_is_depthwise_conv(k->anchor))
        return emit_window(k);
    return op_class(k->anchor) == CLASS_CONTRACTION ? emit_contraction(k) : emit_map(k);
}

/* Takes the parameters that runtime/generated.h describes. */
static void begin_kernel(KernelBuilder *k, const Program *program, int buffer_count) {
    LoopFunction *f = k->f;
    Inst *sizes = loop_parameter(f, POINTER);
    sizes->read_only = true;
    loop_bind_sizes(f, program, sizes);
    Inst *buffers = loop_parameter(f, POINTER);
    k->begin = loop_name(f, loop_parameter(f, I64), dim_of(MAX_ELEMENTS));
    k->end = loop_name(f, loop_parameter(f, I64), dim_of(MAX_ELEMENTS));
    for (int i = 0; i < buffer_count; i++) k->buffers[i] = loop_load_item(f, buffers, POINTER, i);
}

void kernel_begin_op(KernelBuilder *k, const Op *fused) {
    Ints tile = op_ints(fused, "tile");
    k->fused = fused;
    k->anchor = kernel_anchor(fused);
    k->rows = (int)tile.at[0];
    k->columns = (int)tile.at[1];
    k->buffers = NEW_ARRAY(k->f->arena, Inst *, op_operand_count(fused) + op_result_count(fused));
}

LoopFunction *emit_kernel(Arena *arena, const Op *fused, const Target *target, Manifest *manifest,
                          Dim *tasks) {
    const Program *program = function_program(block_function(op_parent(fused)));
    LoopFunction *f = loop_function_create(arena, program_dims(program), NULL);
    KernelBuilder k = {f, target, manifest, .span = SCALAR_SPAN};
    kernel_begin_op(&k, fused);
    k.context = loop_parameter(f, POINTER);
    int operands = op_operand_count(fused), buffer_count = operands + op_result_count(fused);
    (target->gpu_arch ? begin_gpu_kernel : begin_kernel)(&k, program, buffer_count);
    for (int i = 0; i < operands; i++) k.buffers[i]->read_only = true;
    /* What is overwritten is read through the result's pointer, which is not read-only. */
    for (int i = 0; i < op_result_count(fused); i++)
        if (value_tie(op_result(fused, i)) != NOT_TIED)
            k.buffers[value_tie(op_result(fused, i))] = k.buffers[operands + i];
    bool empty = dim_is(dims_product(value_shape(op_result(k.anchor ? k.anchor : fused, 0))), 0);
    *tasks = dim_of(0);
    if (!empty && !kernel_is_alias(fused))
        *tasks = target->gpu_arch ? emit_gpu_stage(&k) : emit_stage(&k);
    return f;
}
