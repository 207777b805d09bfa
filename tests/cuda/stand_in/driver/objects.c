#include "tests/cuda/stand_in/driver/driver.h"

static Arena *handles;
static Object *newest;

void *create_object(ObjectKind kind, size_t size, Object *owner) {
    if (!handles) handles = arena_create();
    Object *object = arena_alloc(handles, size);
    *object = (Object){kind, current_context(), .owner = owner};
    if (owner) return object;
    object->arena = arena_create();
    object->older = newest;
    counters.objects++;
    return newest = object;
}

static void release(Object *object) {
    arena_destroy(object->arena);
    object->arena = NULL;
    object->kind = 0;
}

void destroy_object(Object *object) {
    release(object);
    counters.objects--;
}

void destroy_objects_of(CUcontext context) {
    for (Object *object = newest; object; object = object->older)
        if (object->kind && object->context == context) release(object);
}

CUresult check_handle(const void *handle, ObjectKind kind) {
    static const char *const names[] = {[MODULE] = "module", [FUNCTION] = "function",
                                        [STREAM] = "stream", [EVENT] = "event",
                                        [GRAPH] = "graph",   [EXECUTABLE] = "executable graph"};
    const Object *object = handle;
    REQUIRE(object && object->kind == kind && (!object->owner || object->owner->kind),
            INVALID_HANDLE, "the %s does not exist, or no longer", names[kind]);
    return CUDA_SUCCESS;
}

CUresult destroy_handle(void *handle, ObjectKind kind) {
    TRY(check_handle(handle, kind));
    destroy_object(handle);
    return CUDA_SUCCESS;
}

CUresult check_own_handle(const void *handle, ObjectKind kind) {
    TRY(check_handle(handle, kind));
    REQUIRE(((const Object *)handle)->context == current_context(), INVALID_HANDLE,
            "the handle belongs to another context");
    return CUDA_SUCCESS;
}
