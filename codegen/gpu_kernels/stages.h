/* The stages of GPU kernels. They ask for elements just as those of codegen/kernels do.
 *
 * When one is called, the sizes are bound, `k->buffers` are aligned to GPU_VECTOR_BYTES,
 * `k->f->threads` is the kernel's `threads` annotation and `k->thread` this thread's number. It
 * goes over its tasks with FOR_EACH_TASK, and returns how many there are. */
#ifndef PGC_CODEGEN_GPU_KERNELS_STAGES_H
#define PGC_CODEGEN_GPU_KERNELS_STAGES_H

#include "codegen/kernels/kernel.h"
#include "codegen/loops/simt.h"

Dim emit_gpu_map(KernelBuilder *k);
Dim emit_gpu_rows(KernelBuilder *k);
Dim emit_gpu_window(KernelBuilder *k);
/* A thread for each element of the result, for any type. */
Dim emit_gpu_plain_contraction(KernelBuilder *k);

#endif
