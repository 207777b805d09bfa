/* A C kernel runs on the host, on copies of its tensors. */
#include "runtime/c_kernel.h"
#include "runtime/cpu.h"
#include "runtime/cuda/stream.h"

static const KernelTensor *tensor_of_call(const KernelCall *call, int64_t index) {
    return index < call->operand_count ? &call->operands[index]
                                       : &call->results[index - call->operand_count];
}

static size_t kernel_tensor_bytes(const KernelTensor *tensor) {
    return (size_t)tensor->count * pgc_dtype_size((pgc_dtype)tensor->dtype);
}

/* The operands and then the results, with room on the host; NULL if the launcher fails. */
static const KernelTensor *make_host_tensors(Launcher *launcher, const KernelCall *call) {
    int64_t count = call->operand_count + call->result_count;
    size_t start = pgc_align((size_t)count * sizeof(KernelTensor), CACHE_LINE), size = start;
    for (int64_t i = 0; i < count; i++)
        size += pgc_align(kernel_tensor_bytes(tensor_of_call(call, i)), CACHE_LINE);
    Region *memory = &launcher->queue->c_call;
    if (!pgc_succeeds(launcher, pgc_region_reserve(memory, size, "the tensors of a C kernel",
                                                   pgc_first_error(launcher))))
        return NULL;
    KernelTensor *tensors = (KernelTensor *)memory->data;
    for (int64_t i = 0; i < count; i++) {
        tensors[i] = *tensor_of_call(call, i);
        tensors[i].data = memory->data + start;
        start += pgc_align(kernel_tensor_bytes(&tensors[i]), CACHE_LINE);
    }
    return tensors;
}

static void copy_tensors(Launcher *launcher, const KernelTensor *to, const KernelTensor *from,
                         int64_t count) {
    if (pgc_has_failed(launcher)) return;
    for (int64_t i = 0; i < count; i++)
        pgc_stream_copy(launcher, to[i].data, from[i].data, kernel_tensor_bytes(&from[i]));
    pgc_stream_wait(launcher);
}

void pgc_launch(void *context, const int64_t *sizes, Kernel *kernel, void *const *buffers,
                int64_t site, int64_t tasks, int64_t flops, int64_t bytes, int64_t overlap) {
    (void)overlap;
    Launcher *launcher = context;
    if (pgc_has_failed(launcher)) return;
    pgc_queue_submit(launcher);
    int64_t start = launcher->profile ? pgc_nanoseconds() : 0;
    const KernelCall *call = (const KernelCall *)buffers;
    KernelCall on_host = *call;
    on_host.operands = make_host_tensors(launcher, call);
    if (!on_host.operands) return;
    on_host.results = on_host.operands + call->operand_count;

    copy_tensors(launcher, on_host.operands, call->operands, call->operand_count);
    if (!pgc_has_failed(launcher)) kernel(context, sizes, (void *const *)&on_host, 0, tasks);
    copy_tensors(launcher, call->results, on_host.results, call->result_count);
    if (launcher->profile)
        pgc_count_launch(launcher, site, (double)(pgc_nanoseconds() - start) * 1e-9, flops, bytes);
}
