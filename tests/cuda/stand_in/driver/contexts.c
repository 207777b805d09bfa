/* Devices, their primary contexts, and each thread's stack of current ones. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/stand_in/driver/driver.h"

enum { MAX_DEVICES = 8, MAX_DEPTH = 64, MULTIPROCESSORS = 4 };

static struct CUctx_st contexts[MAX_DEVICES];
static int device_count, device_capability;

static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static int setting(const char *name, int fallback) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : fallback;
}

int capability(void) { return device_capability; }

/* From the table of compute capabilities in the CUDA programming guide. */
uint32_t max_shared_bytes(void) {
    int version = capability();
    return (version < 80 ? 64 : version == 80 ? 163 : version < 90 ? 99 : 227) * 1024u;
}

CUcontext current_context(void) { return depth ? stack[depth - 1] : NULL; }

CUresult check_needs(Needs needs) {
    CUcontext context = current_context();
    REQUIRE(needs < INITIALISED || device_count, NOT_INITIALIZED, "cuInit has not succeeded");
    REQUIRE(needs < CONTEXT || (context && context->references), INVALID_CONTEXT,
            "this thread has no current context");
    if (needs == WORKING_CONTEXT && context->fault)
        return MISTAKE(context->fault, "earlier, %s", context->fault_message);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    ENTER(NOTHING);
    *version = setting("STAND_IN_DRIVER_VERSION", 13000);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    ENTER(NOTHING);
    REQUIRE(!flags, INVALID_VALUE, "the flags must be 0");
    int count = setting("STAND_IN_DEVICES", 1);
    if (count < 1) return CUDA_ERROR_NO_DEVICE;
    device_count = count < MAX_DEVICES ? count : MAX_DEVICES;
    device_capability = setting("STAND_IN_CAPABILITY", 90);
    return CUDA_SUCCESS;
}

static CUresult check_device(int device) {
    REQUIRE(device >= 0 && device < device_count, INVALID_DEVICE, "there is no GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER(INITIALISED);
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(int *device, int ordinal) {
    ENTER(INITIALISED);
    TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, int device) {
    ENTER(INITIALISED);
    TRY(check_device(device));
    REQUIRE(size > 0, INVALID_VALUE, "there is no room for the name");
    (void)snprintf(name, (size_t)size, "stand-in for sm_%d", capability());
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    ENTER(INITIALISED);
    TRY(check_device(device));
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = MAX_THREADS; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = MULTIPROCESSORS; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        *value = (int)max_shared_bytes();
        break;
    default: return MISTAKE(CUDA_ERROR_NOT_SUPPORTED, "unknown attribute %u", attribute);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int device) {
    ENTER(INITIALISED);
    TRY(check_device(device));
    CUcontext primary = *context = &contexts[device];
    if (!primary->references)
        *primary = (struct CUctx_st){device, .default_stream = {{STREAM, primary}},
                                     .arena = arena_create()};
    primary->references++;
    counters.objects++;
    return CUDA_SUCCESS;
}

/* The last release takes everything with it, but the counters still show it as leaked. */
CUresult cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER(INITIALISED);
    TRY(check_device(device));
    CUcontext context = &contexts[device];
    REQUIRE(context->references, INVALID_CONTEXT, "the context is not retained");
    counters.objects--;
    if (--context->references) return CUDA_SUCCESS;
    drop_work(context);
    destroy_objects_of(context);
    free_memory_of(device);
    arena_destroy(context->arena);
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext context) {
    REQUIRE(context && context->references, INVALID_CONTEXT, "the context is not retained");
    REQUIRE(depth < MAX_DEPTH, INVALID_CONTEXT, "%d contexts were pushed and not popped", depth);
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    ENTER(INITIALISED);
    return push(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    ENTER(INITIALISED);
    REQUIRE(depth, INVALID_CONTEXT, "this thread has no current context");
    if (context) *context = current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER(INITIALISED);
    if (depth) depth--;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER(INITIALISED);
    *context = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(int *device) {
    ENTER(CONTEXT);
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER(WORKING_CONTEXT);
    TRY(check_captures(WAITS_FOR_ALL));
    counters.synchronisations++;
    return finish_work(current_context(), NULL);
}
