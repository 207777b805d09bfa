/* Work runs as late as it may: when a synchronisation needs it. So one that is missing shows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/cuda/stand_in/driver/driver.h"

typedef struct Pending {
    struct Pending *earlier, *later;
    CUstream stream;
    int64_t number;
    bool is_needed;
    Work work;
    char parameters[];
} Pending;

/* A ring, in the order of submission. */
static Pending queue = {&queue, &queue};
static int64_t submitted;

CUresult resolve_stream(CUstream *stream) {
    /* 1 and 2 stand for the legacy and the per-thread default streams. */
    if ((uintptr_t)*stream > 2) return check_own_handle(*stream, STREAM);
    *stream = &current_context()->default_stream;
    return check_captures(USES_DEFAULT_STREAM);
}

CUresult submit(CUstream stream, const Work *work) {
    if (stream->capture) return capture_work(stream, work);
    size_t parameter_bytes = work->kind == LAUNCH ? work->bytes : 0;
    Pending *pending = malloc(sizeof(Pending) + parameter_bytes);
    if (!pending) return CUDA_ERROR_OUT_OF_MEMORY;
    *pending = (Pending){queue.earlier, &queue, stream, ++submitted, false, *work};
    if (parameter_bytes) memcpy(pending->parameters, work->launch.parameters, parameter_bytes);
    pending->work.launch.parameters = pending->parameters;
    queue.earlier = queue.earlier->later = pending;
    counters.pending_work++;
    if (work->kind == RECORD) {
        work->event->pending++;
        work->event->last_record = pending->number;
    }
    return CUDA_SUCCESS;
}

static void remove_pending(Pending *pending) {
    if (pending->work.kind == RECORD) pending->work.event->pending--;
    pending->earlier->later = pending->later;
    pending->later->earlier = pending->earlier;
    free(pending);
    counters.pending_work--;
}

void drop_work(CUcontext context) {
    for (Pending *pending = queue.later, *next; pending != &queue; pending = next) {
        next = pending->later;
        if (pending->stream->object.context == context) remove_pending(pending);
    }
}

static Fault run_work(const Work *work) {
    if (work->kind == LAUNCH) {
        if (!((const Object *)work->function)->owner->kind)
            return (Fault){FAULT_OTHER, "a module was unloaded before its kernel ran"};
        counters.kernels++;
        return run_kernel(&work->launch);
    }
    if (work->kind == RECORD) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        work->event->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
        return (Fault){NO_FAULT};
    }
    if (work->kind == CALL) work->callback(work->argument);
    if (work->kind == CALL || work->kind == WAIT) return (Fault){NO_FAULT};
    char *to = find_bytes(work->to, work->bytes);
    const char *from = work->kind == COPY ? find_bytes(work->from, work->bytes) : to;
    if (!to || !from) return (Fault){FAULT_ADDRESS, "memory was freed before a copy or a fill ran"};
    if (work->kind == COPY)
        memcpy(to, from, work->bytes);
    else
        memset(to, (int)work->from, work->bytes);
    return (Fault){NO_FAULT};
}

static CUresult record_fault(CUcontext context, const Fault *fault) {
    static const CUresult results[] = {[FAULT_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
                                       [FAULT_ALIGNMENT] = CUDA_ERROR_MISALIGNED_ADDRESS,
                                       [FAULT_OTHER] = CUDA_ERROR_LAUNCH_FAILED};
    drop_work(context);
    (void)snprintf(context->fault_message, sizeof context->fault_message, "%s", fault->message);
    return context->fault = MISTAKE(results[fault->kind], "%s", fault->message);
}

/* Marks the work of a stream up to `last`, and what that waits for: the default stream and the
 * blocking ones wait for each other's earlier work. */
static void mark_needed(CUcontext context, CUstream stream, int64_t last) {
    CUstream shared = &context->default_stream;
    bool needs_default = stream == shared, needs_blocking = stream == shared;
    for (Pending *pending = queue.earlier; pending != &queue; pending = pending->earlier) {
        CUstream on = pending->stream;
        pending->is_needed = false;
        if (on->object.context != context || pending->number > last) continue;
        pending->is_needed = !stream || on == stream || (on == shared && needs_default) ||
                             (on->is_blocking && needs_blocking);
        needs_default |= pending->is_needed && on->is_blocking;
        needs_blocking |= pending->is_needed && on == shared;
    }
}

static CUresult run_needed(CUcontext context) {
    for (Pending *pending = queue.later, *next; pending != &queue; pending = next) {
        next = pending->later;
        if (!pending->is_needed) continue;
        Fault fault = run_work(&pending->work);
        if (fault.kind) return record_fault(context, &fault);
        remove_pending(pending);
    }
    return CUDA_SUCCESS;
}

static Pending *first_needed_wait(CUcontext context, CUstream stream, int64_t last) {
    mark_needed(context, stream, last);
    for (Pending *pending = queue.later; pending != &queue; pending = pending->later)
        if (pending->is_needed && pending->work.awaited) return pending;
    return NULL;
}

static CUresult finish_record(CUcontext context, int64_t number);

/* What a stream waits for runs ahead of that stream's earlier work, unless it waits for that in
 * turn. So a wait that is missing shows in either direction. */
static CUresult finish_up_to(CUcontext context, CUstream stream, int64_t last) {
    for (Pending *wait; (wait = first_needed_wait(context, stream, last));) {
        int64_t awaited = wait->work.awaited;
        wait->work.awaited = 0;
        TRY(finish_record(context, awaited));
    }
    return run_needed(context);
}

static CUresult finish_record(CUcontext context, int64_t number) {
    for (Pending *pending = queue.later; pending != &queue; pending = pending->later)
        if (pending->number == number) return finish_up_to(context, pending->stream, number);
    return CUDA_SUCCESS;
}

CUresult finish_work(CUcontext context, CUstream stream) {
    return finish_up_to(context, stream, submitted);
}

CUresult finish_event(CUevent event) {
    return finish_record(event->object.context, event->last_record);
}
