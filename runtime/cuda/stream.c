#include "runtime/cuda/stream.h"

#include <stdlib.h>

#include "runtime/api.h"
#include "runtime/context.h"
#include "runtime/error.h"

void *pgc_list_add(Launcher *launcher, List *list, size_t bytes) {
    size_t size = list->size + bytes;
    if (size > list->capacity) {
        size_t capacity = pgc_larger(size, 2 * list->capacity);
        char *data = realloc(list->data, capacity);
        if (!data) {
            pgc_succeeds(launcher, OUT_OF_MEMORY(pgc_first_error(launcher)));
            return NULL;
        }
        list->data = data;
        list->capacity = capacity;
    }
    list->size = size;
    return list->data + size - bytes;
}

static pgc_status check_workspace(const Device *device, const void *workspace, pgc_error *error) {
    bool is_held = false;
    TRY(pgc_device_enter(device, error));
    TRY(pgc_device_leave(device, pgc_device_holds(device, workspace, &is_held, error), error));
    if (is_held) return PGC_OK;
    return FAIL(error, PGC_BAD_ARGUMENT, "option 'workspace': expected memory of GPU %d, found %p",
                device->number, workspace);
}

pgc_status pgc_queue_create(Launcher *launcher, const pgc_context_options *options,
                            pgc_error *error) {
    if (options->workspace) TRY(check_workspace(launcher->device, options->workspace, error));
    /* A collective ends a stretch where it starts and where it is finished. With too few places, a
     * step would lose each stretch before it came again. These last for two sizes of batch. */
    size_t count = MOST_GRAPHS + 4 * launcher->description->collective_count;
    Queue *queue = launcher->queue = calloc(1, sizeof(Queue) + count * sizeof(Stretch));
    if (!queue) return OUT_OF_MEMORY(error);
    queue->stretch_count = count;
    queue->options = *options;
    return pgc_device_reserve(launcher->device, &queue->failure, sizeof(FailureRecord),
                              "the failure record", error);
}

void pgc_queue_free(Launcher *launcher) {
    Queue *queue = launcher->queue;
    if (!queue) return;
    pgc_release_memory(launcher, &queue->failure);
    pgc_release_memory(launcher, &queue->staged);
    pgc_forget_stretches(launcher);
    pgc_region_release(&queue->c_call);
    free(queue->commands.data);
    free(queue->deliveries.data);
    free(queue->pointers.data);
    free(queue);
}

/* ---- Waiting ---- */

void pgc_stream_copy(Launcher *launcher, void *to, const void *from, size_t bytes) {
    if (bytes && launcher->status == PGC_OK)
        QUEUE_CALL(launcher, cuMemcpyAsync, pgc_address(to), pgc_address(from), bytes,
                   launcher->queue->options.stream);
}

/* A kernel's check comes before any failure that the host has found since its launch. */
void pgc_stream_wait(Launcher *launcher) {
    Queue *queue = launcher->queue;
    bool has_checks = launcher->description->checks[0] != NULL;
    FailureRecord record = {0};
    if (has_checks) pgc_stream_copy(launcher, &record, queue->failure.data, sizeof record);
    pgc_succeeds(launcher, pgc_wait_for_stream(&launcher->device->driver, queue->options.stream,
                                               pgc_first_error(launcher)));
    if (launcher->status != PGC_OK || !record.failed) return;
    atomic_store(&launcher->failed, false);
    pgc_check_failed(launcher, record.check, record.found);
}

void pgc_queue_settle(Launcher *launcher) {
    pgc_queue_submit(launcher);
    if (launcher->status == PGC_OK) pgc_stream_wait(launcher);
}

const void *pgc_queue_read(Launcher *launcher, const void *scalar, size_t bytes) {
    if (!pgc_has_failed(launcher)) {
        pgc_queue_submit(launcher);
        pgc_stream_copy(launcher, &launcher->queue->scalar, scalar, bytes);
        pgc_stream_wait(launcher);
    }
    return &launcher->queue->scalar;
}

/* ---- Calls ---- */

bool pgc_stream_enter(Launcher *launcher) {
    return pgc_succeeds(launcher, pgc_device_enter(launcher->device, pgc_first_error(launcher)));
}

void pgc_stream_leave(Launcher *launcher) {
    pgc_succeeds(launcher, pgc_device_leave(launcher->device, PGC_OK, pgc_first_error(launcher)));
}

/* The record is cleared only once a failure has been reported, so one in an asynchronous call
 * stops the calls after it too. */
void pgc_queue_begin(Launcher *launcher) {
    Queue *queue = launcher->queue;
    queue->must_wait = !queue->options.asynchronous;
    queue->has_entered = pgc_stream_enter(launcher);
    if (queue->has_entered && !queue->is_clear)
        queue->is_clear = QUEUE_CALL(launcher, cuMemsetD8Async, pgc_address(queue->failure.data), 0,
                                     sizeof(FailureRecord), queue->options.stream);
}

void pgc_queue_end(Launcher *launcher) {
    Queue *queue = launcher->queue;
    if (!queue->has_entered) return;
    pgc_queue_submit(launcher);
    const Copy *copies = (const Copy *)queue->deliveries.data;
    for (size_t i = 0; i < queue->deliveries.size / sizeof(Copy) && !pgc_has_failed(launcher); i++)
        pgc_stream_copy(launcher, copies[i].to, copies[i].from, copies[i].bytes);
    queue->deliveries.size = 0;
    if (queue->must_wait || pgc_has_failed(launcher)) pgc_stream_wait(launcher);
    pgc_stream_leave(launcher);
    if (pgc_has_failed(launcher)) queue->is_clear = false;
}

pgc_status pgc_wait(pgc_context *context, pgc_error *error) {
    REQUIRE(context, "a context", error);
    pgc_launcher_begin(&context->launcher);
    context->launcher.queue->must_wait = true;
    return pgc_launcher_finish(&context->launcher, error);
}
