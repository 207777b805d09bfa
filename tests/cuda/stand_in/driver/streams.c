/* Streams and events. */
#include "tests/cuda/stand_in/driver/driver.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER(WORKING_CONTEXT);
    REQUIRE(flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE, "unknown flags %#x", flags);
    *stream = create_object(STREAM, sizeof **stream, NULL);
    (*stream)->is_blocking = !flags;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream stream) {
    ENTER(INITIALISED);
    TRY(check_handle(stream, STREAM));
    REQUIRE(!stream->capture, ILLEGAL_STATE, "the stream is capturing");
    destroy_object(&stream->object);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER(WORKING_CONTEXT);
    TRY(resolve_stream(&stream));
    stream->is_capture_broken = stream->capture;
    REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED, "the stream is capturing");
    counters.synchronisations++;
    return finish_work(current_context(), stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(event, EVENT));
    TRY(resolve_stream(&stream));
    REQUIRE(!flags && !stream->capture, NOT_SUPPORTED, "a wait with flags, or in a capture");
    return submit(stream, &(Work){WAIT, .awaited = event->last_record});
}

/* The function runs under the driver's lock, so it must not call the driver. */
CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument) {
    ENTER(WORKING_CONTEXT);
    TRY(resolve_stream(&stream));
    return submit(stream, &(Work){CALL, .callback = function, .argument = argument});
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    ENTER(WORKING_CONTEXT);
    *event = create_object(EVENT, sizeof **event, NULL);
    (*event)->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
    ENTER(INITIALISED);
    return destroy_handle(event, EVENT);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(event, EVENT));
    TRY(resolve_stream(&stream));
    /* In a capture an event only orders work, and has no time. */
    event->is_recorded = !stream->capture;
    return stream->capture ? CUDA_SUCCESS : submit(stream, &(Work){RECORD, .event = event});
}

CUresult cuEventSynchronize(CUevent event) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(event, EVENT));
    counters.synchronisations++;
    return finish_event(event);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(start, EVENT));
    TRY(check_own_handle(end, EVENT));
    REQUIRE(start->is_timed && start->is_recorded && end->is_timed && end->is_recorded,
            INVALID_HANDLE, "an event has no time");
    REQUIRE(!start->pending && !end->pending, NOT_READY, "an event has not been waited for");
    *milliseconds = (float)(end->milliseconds - start->milliseconds);
    return CUDA_SUCCESS;
}
