/* What all GPU kernels share. */
#include "codegen/gpu_kernels/stages.h"
#include "ir/core/dim_terms.h"

/* For a kernel whose schedule was made for a CPU. */
enum { USUAL_THREADS = 128 };

void begin_gpu_kernel(KernelBuilder *k, const Program *program, int buffer_count) {
    LoopFunction *f = k->f;
    int threads = (int)op_int(k->fused, "threads");
    f->threads = threads ? threads : USUAL_THREADS;
    for (int i = 0; i < program_size_count(program); i++)
        loop_bind(f, program_size_at(program, i), loop_parameter(f, I64));
    for (int i = 0; i < buffer_count; i++) {
        k->buffers[i] = loop_parameter(f, POINTER);
        k->buffers[i]->alignment = GPU_VECTOR_BYTES;
    }
    k->thread = loop_thread(f);
}

static bool has_check(const KernelBuilder *k) {
    if (!op_is(k->fused, "fused")) return false;
    FOR_EACH_OP (op, op_body(k->fused))
        if (op_is(op, "check")) return true;
    return false;
}

/* Where the kernel may itself set the flag meanwhile, one thread reads it for its whole block,
 * since the others could not do without one that had left. */
static Inst *read_failure_flag(const KernelBuilder *k) {
    LoopFunction *f = k->f;
    if (!has_check(k)) return loop_load_item(f, k->context, I64, 0);
    Inst *copy = loop_shared(f, sizeof(int64_t));
    WHEN (f, loop_less(f, k->thread, dim_of(1)))
        loop_store_item(f, copy, 0, loop_load_item(f, k->context, I64, 0));
    loop_barrier(f);
    return loop_load_item(f, copy, I64, 0);
}

static Dim emit_stage(KernelBuilder *k) {
    if (op_is(k->fused, "gather_grad")) return emit_gpu_gather_grad(k);
    if (k->rows > 1 && kernel_transposition(k->fused).value) return emit_gpu_transpose(k);
    if (!k->anchor || op_is(k->anchor, "concat")) return emit_gpu_map(k);
    if (op_class(k->anchor) == CLASS_REDUCE) return emit_gpu_rows(k);
    if (op_class(k->anchor) == CLASS_WINDOW || op_is_depthwise_conv(k->anchor))
        return emit_gpu_window(k);
    return kernel_is_tiled(k) ? emit_gpu_tiled_contraction(k) : emit_gpu_plain_contraction(k);
}

Dim emit_gpu_stage(KernelBuilder *k) {
    k->f->must_not_spill = k->anchor && op_class(k->anchor) == CLASS_CONTRACTION;
    Dim tasks = dim_of(0);
    WHEN (k->f, loop_with(k->f, SCALAR_EQ, read_failure_flag(k), 0)) tasks = emit_stage(k);
    return tasks;
}

Dim tasks_for(const KernelBuilder *k, Dim count) {
    return dim_ceil_div(count, dim_of(k->f->threads));
}

Dim item_begin(KernelBuilder *k, Dim task, Dim count) {
    Dim item = dim_add(dim_times(task, k->f->threads), k->thread);
    if (!when_begin(k->f, loop_less(k->f, item, count))) return dim_invalid();
    return loop_let(k->f, item, count);
}

int whole_lanes(const KernelBuilder *k, Dim size) {
    return loop_dim_divisor(size, k->columns & -k->columns);
}
