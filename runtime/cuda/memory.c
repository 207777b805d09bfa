/* A GPU's memory, outside any queue. */
#include "runtime/api.h"
#include "runtime/cuda/gpu.h"
#include "runtime/error.h"
#include "runtime/load.h"

pgc_status pgc_device_holds(const Device *device, const void *data, bool *holds, pgc_error *error) {
    /* This form of the question is no error for memory that the driver does not know. */
    unsigned attributes[] = {DRIVER_POINTER_MEMORY_TYPE, DRIVER_POINTER_DEVICE}, type = 0;
    int number = -1;
    void *answers[] = {&type, &number};
    TRY(DRIVER_CALL(&device->driver, error, cuPointerGetAttributes, 2, attributes, answers,
                    pgc_address(data)));
    *holds = type == DRIVER_DEVICE_MEMORY && number == device->number;
    return PGC_OK;
}

static pgc_status wait_for_device(const Driver *driver, pgc_error *error) {
    return pgc_driver_status(driver, "cuCtxSynchronize", driver->cuCtxSynchronize(), error);
}

/* Even if the stream cannot be waited for, no copy may outlive the host's memory that it uses. */
pgc_status pgc_wait_for_stream(const Driver *driver, DriverStream stream, pgc_error *error) {
    pgc_status status = DRIVER_CALL(driver, error, cuStreamSynchronize, stream);
    if (status != PGC_OK) wait_for_device(driver, NULL);
    return status;
}

/* The memory is freed even if the work that used it has failed. */
static pgc_status free_memory(const Device *device, const void *data, pgc_error *error) {
    TRY(pgc_device_enter(device, error));
    const Driver *driver = &device->driver;
    pgc_status waited = wait_for_device(driver, error);
    pgc_status freed =
        DRIVER_CALL(driver, waited == PGC_OK ? error : NULL, cuMemFree, pgc_address(data));
    return pgc_device_leave(device, waited == PGC_OK ? freed : waited, error);
}

pgc_status pgc_device_release(const Device *device, Region *region, pgc_status status,
                              pgc_error *error) {
    pgc_status freed =
        region->data ? free_memory(device, region->data, status == PGC_OK ? error : NULL) : PGC_OK;
    *region = (Region){0};
    if (status != PGC_OK) return status;
    if (freed != PGC_OK) pgc_error_add(error, "; cannot free memory");
    return freed;
}

static pgc_status allocate_memory(const Driver *driver, Region *region, size_t size,
                                  const char *purpose, pgc_error *error) {
    size_t rounded = pgc_align(size ? size : 1, CACHE_LINE);
    DriverAddress address = 0;
    pgc_status status = DRIVER_CALL(driver, error, cuMemAlloc, &address, rounded);
    if (status == PGC_OK)
        *region =
            (Region){(char *)(uintptr_t)address, rounded}; /* NOLINT(performance-no-int-to-ptr) */
    else
        pgc_error_add(error, "; cannot allocate %zu bytes on the GPU for %s", size, purpose);
    return status;
}

pgc_status pgc_device_reserve(const Device *device, Region *region, size_t size,
                              const char *purpose, pgc_error *error) {
    if (region->data && size <= region->size) return PGC_OK;
    TRY(pgc_device_release(device, region, PGC_OK, error));
    TRY(pgc_device_enter(device, error));
    return pgc_device_leave(device, allocate_memory(&device->driver, region, size, purpose, error),
                            error);
}

/* Without a source, it writes zeros. */
static pgc_status write_memory(const Driver *driver, DriverAddress to, DriverAddress from,
                               size_t bytes, pgc_error *error) {
    TRY(wait_for_device(driver, error));
    TRY(from ? DRIVER_CALL(driver, error, cuMemcpyAsync, to, from, bytes, NULL)
             : DRIVER_CALL(driver, error, cuMemsetD8Async, to, 0, bytes, NULL));
    return pgc_wait_for_stream(driver, NULL, error);
}

pgc_status pgc_device_copy(const Device *device, void *to, const void *from, size_t bytes,
                           pgc_error *error) {
    if (!bytes || to == from) return PGC_OK;
    TRY(pgc_device_enter(device, error));
    pgc_status status =
        write_memory(&device->driver, pgc_address(to), pgc_address(from), bytes, error);
    return pgc_device_leave(device, status, error);
}

pgc_status pgc_device_clear(const Device *device, Region region, pgc_error *error) {
    return pgc_device_copy(device, region.data, NULL, region.size, error);
}

pgc_status pgc_host_twin(void **data, size_t bytes, Region *spare, pgc_error *error) {
    TRY(pgc_region_reserve(spare, bytes, "a tensor's copy on the host", error));
    *data = spare->data;
    return PGC_OK;
}

pgc_status pgc_transfer(const pgc_model *model, void *to, const void *from, size_t bytes,
                        pgc_error *error) {
    REQUIRE(model, "a model", error);
    REQUIRE(to || !bytes, "a place to copy to", error);
    REQUIRE(from || !bytes, "a place to copy from", error);
    return pgc_device_copy(model->device, to, from, bytes, error);
}
