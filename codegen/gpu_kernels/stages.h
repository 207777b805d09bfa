/* The stages of GPU kernels. They ask for elements just as those of codegen/kernels do.
 *
 * When one is called, the sizes are bound, `k->buffers` are aligned to GPU_VECTOR_BYTES,
 * `k->f->threads` is the kernel's `threads` annotation and `k->thread` this thread's number. It
 * goes over its tasks with FOR_EACH_TASK, and returns how many there are. */
#ifndef PGC_CODEGEN_GPU_KERNELS_STAGES_H
#define PGC_CODEGEN_GPU_KERNELS_STAGES_H

#include "codegen/kernels/kernel.h"
#include "codegen/loops/simt.h"

/* Takes the parameters of a GpuKernel, after the first. */
void begin_gpu_kernel(KernelBuilder *k, const Program *program, int buffer_count);
/* Whichever of the stages below suits the kernel. */
Dim emit_gpu_stage(KernelBuilder *k);

Dim emit_gpu_map(KernelBuilder *k);
Dim emit_gpu_transpose(KernelBuilder *k);
Dim emit_gpu_gather_grad(KernelBuilder *k);
Dim emit_gpu_rows(KernelBuilder *k);
Dim emit_gpu_window(KernelBuilder *k);
/* For a matmul or conv with a block_tile that suits the target. */
bool kernel_is_tiled(const KernelBuilder *k);
Dim emit_gpu_tiled_contraction(KernelBuilder *k);
/* A thread for each element of the result, for any type. */
Dim emit_gpu_plain_contraction(KernelBuilder *k);

/* How many tasks it takes to give each of `count` items a thread. */
Dim tasks_for(const KernelBuilder *k, Dim count);
/* Names this thread's item in a task, for the statement that follows, unless it has none. */
#define WITH_ITEM(k, item, task, count) \
    for (Dim item = item_begin(k, task, count); dim_is_valid(item); (item) = loop_end((k)->f))

Dim item_begin(KernelBuilder *k, Dim task, Dim count);
/* The most lanes, up to the tile's, that provably divide `size`. */
int whole_lanes(const KernelBuilder *k, Dim size);

#endif
