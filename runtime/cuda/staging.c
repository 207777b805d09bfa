/* Moving the caller's tensors to and from the GPU. */
#include "runtime/cuda/stream.h"
#include "runtime/plan.h"

enum { KERNEL_ALIGNMENT = 16 };

void pgc_queue_deliver(Launcher *launcher, void *to, const void *from, size_t bytes) {
    Copy *copy = pgc_list_add(launcher, &launcher->queue->deliveries, sizeof(Copy));
    if (copy) *copy = (Copy){to, from, bytes};
    launcher->queue->must_wait = true;
}

/* An output of a found size is made elsewhere. */
static size_t bytes_to_stage(const pgc_tensor *tensor) {
    return pgc_has_open_size(tensor) ? 0 : pgc_tensor_bytes(tensor);
}

static bool is_usable_in_place(Launcher *launcher, const pgc_tensor *tensor) {
    bool is_held = false;
    if (bytes_to_stage(tensor) && (uintptr_t)tensor->data % KERNEL_ALIGNMENT == 0 &&
        !pgc_has_failed(launcher))
        pgc_succeeds(launcher, pgc_device_holds(launcher->device, tensor->data, &is_held,
                                                pgc_first_error(launcher)));
    return is_held;
}

void pgc_queue_stage(Launcher *launcher, const pgc_info *info, const pgc_tensor *inputs,
                     const pgc_tensor *outputs, void **buffers) {
    Queue *queue = launcher->queue;
    size_t input_count = info->input_count, count = input_count + info->output_count, size = 0;
    for (size_t i = 0; i < count; i++) {
        const pgc_tensor *tensor = i < input_count ? &inputs[i] : &outputs[i - input_count];
        buffers[i] = is_usable_in_place(launcher, tensor) ? tensor->data : NULL;
        if (!buffers[i]) size += pgc_align(bytes_to_stage(tensor), CACHE_LINE);
    }
    if (!size || pgc_has_failed(launcher) ||
        !pgc_succeeds(launcher, pgc_device_reserve(launcher->device, &queue->staged, size,
                                                   "the inputs and outputs", &launcher->error)))
        return;
    queue->must_wait = true;
    char *next = queue->staged.data;
    for (size_t i = 0; i < count; i++) {
        if (buffers[i]) continue;
        const pgc_tensor *tensor = i < input_count ? &inputs[i] : &outputs[i - input_count];
        size_t bytes = bytes_to_stage(tensor);
        if (i < input_count)
            pgc_stream_copy(launcher, next, tensor->data, bytes);
        else
            pgc_queue_deliver(launcher, tensor->data, next, bytes);
        buffers[i] = next;
        next += pgc_align(bytes, CACHE_LINE);
    }
}

void pgc_queue_show_loans(Launcher *launcher, pgc_tensor *outputs, size_t count, Region *host) {
    if (launcher->queue->options.device_outputs || pgc_has_failed(launcher)) return;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        if (outputs[i].borrowed) size += pgc_align(pgc_tensor_bytes(&outputs[i]), CACHE_LINE);
    if (!pgc_succeeds(launcher, pgc_region_reserve(host, size, "the outputs", &launcher->error)))
        return;
    char *next = host->data;
    for (size_t i = 0; i < count; i++) {
        if (!outputs[i].borrowed) continue;
        pgc_queue_deliver(launcher, next, outputs[i].data, pgc_tensor_bytes(&outputs[i]));
        outputs[i].data = next;
        next += pgc_align(pgc_tensor_bytes(&outputs[i]), CACHE_LINE);
    }
}
