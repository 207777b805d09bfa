/* Allocation and copies. Freeing does not wait for the work that uses the memory. */
#include "tests/cuda/stand_in/driver/driver.h"
#include "tests/cuda/stand_in/machine/heap.h"

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
    ENTER(WORKING_CONTEXT);
    TRY(check_captures(ALLOCATES));
    REQUIRE(bytes, INVALID_VALUE, "an allocation cannot be empty");
    const Allocation *allocation = heap_allocate(bytes, current_context()->device);
    if (!allocation) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = allocation->address;
    counters.allocations++;
    counters.allocated_bytes += (int64_t)bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
    ENTER(CONTEXT);
    TRY(check_captures(ALLOCATES));
    Allocation *allocation = heap_near(address);
    REQUIRE(allocation && allocation->address == address, INVALID_VALUE,
            "%#llx is not the start of an allocation", address);
    counters.allocations--;
    counters.allocated_bytes -= (int64_t)allocation->bytes;
    heap_free(allocation);
    return CUDA_SUCCESS;
}

void free_memory_of(int device) {
    for (int i = 0; i < MAX_ALLOCATIONS; i++)
        if (heap[i].data && heap[i].device == device) heap_free(&heap[i]);
}

CUresult cuPointerGetAttributes(unsigned count, unsigned *attributes, void **values,
                                CUdeviceptr address) {
    ENTER(INITIALISED);
    enum { NO_DEVICE = -2 };
    const Allocation *allocation = heap_find(address, 1);
    for (unsigned i = 0; i < count; i++)
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)values[i] = allocation ? CU_MEMORYTYPE_DEVICE : 0;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)values[i] = allocation ? allocation->device : NO_DEVICE;
        else
            return MISTAKE(CUDA_ERROR_NOT_SUPPORTED, "unknown attribute %u", attributes[i]);
    return CUDA_SUCCESS;
}

char *find_bytes(CUdeviceptr address, size_t bytes) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the API passes host pointers as numbers */
    if (!is_device_address(address)) return (char *)(uintptr_t)address;
    const Allocation *allocation = heap_find(address, bytes);
    return allocation ? heap_data(allocation, address) : NULL;
}

static CUresult check_bytes(CUdeviceptr address, size_t bytes) {
    REQUIRE(find_bytes(address, bytes), INVALID_VALUE, "%zu bytes at %#llx are out of bounds",
            bytes, address);
    return CUDA_SUCCESS;
}

/* Even the host's side is read or written only when the stream gets there, as if it were pinned. */
static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    TRY(resolve_stream(&stream));
    if (!bytes) return CUDA_SUCCESS;
    TRY(check_bytes(to, bytes));
    TRY(check_bytes(from, bytes));
    REQUIRE(to - from >= bytes && from - to >= bytes, INVALID_VALUE, "the two sides overlap");
    counters.copies++;
    return submit(stream, &(Work){COPY, .to = to, .from = from, .bytes = bytes});
}

static CUresult copy_now(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
    TRY(copy(to, from, bytes, NULL));
    return finish_work(current_context(), &current_context()->default_stream);
}

static CUresult check_on_device(CUdeviceptr address) {
    REQUIRE(is_device_address(address), INVALID_VALUE, "%#llx is not device memory", address);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    ENTER(WORKING_CONTEXT);
    return copy(to, from, bytes, stream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes) {
    ENTER(WORKING_CONTEXT);
    TRY(check_on_device(to));
    return copy_now(to, (uintptr_t)from, bytes);
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes) {
    ENTER(WORKING_CONTEXT);
    TRY(check_on_device(from));
    return copy_now((uintptr_t)to, from, bytes);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    ENTER(WORKING_CONTEXT);
    TRY(resolve_stream(&stream));
    if (!bytes) return CUDA_SUCCESS;
    TRY(check_on_device(to));
    TRY(check_bytes(to, bytes));
    return submit(stream, &(Work){FILL, .to = to, .from = value, .bytes = bytes});
}
