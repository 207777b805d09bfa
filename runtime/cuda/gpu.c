#include "runtime/cuda/gpu.h"

#include <inttypes.h>
#include <stdlib.h>

#include "runtime/cuda/copy_kernel.h"
#include "runtime/error.h"

pgc_status pgc_device_enter(const Device *device, pgc_error *error) {
    return DRIVER_CALL(&device->driver, error, cuCtxPushCurrent, device->context);
}

pgc_status pgc_device_leave(const Device *device, pgc_status status, pgc_error *error) {
    DriverContext left = NULL;
    pgc_status popped =
        DRIVER_CALL(&device->driver, status == PGC_OK ? error : NULL, cuCtxPopCurrent, &left);
    return status == PGC_OK ? popped : status;
}

/* ---- Opening ---- */

static pgc_status choose_gpu(Device *device, int64_t number, pgc_error *error) {
    int count = 0;
    TRY(DRIVER_CALL(&device->driver, error, cuDeviceGetCount, &count));
    if (!count) return FAIL(error, PGC_NO_DEVICE, "the model runs on a GPU, and there is none");
    if (number < 0 || number >= count)
        return FAIL(error, PGC_NO_DEVICE, "option 'device': expected 0 to %d, found %" PRId64,
                    count - 1, number);
    device->number = (int)number;
    return DRIVER_CALL(&device->driver, error, cuDeviceGet, &device->handle, device->number);
}

static pgc_status check_capability(const Device *device, int needed, pgc_error *error) {
    const Driver *driver = &device->driver;
    int major = 0, minor = 0, handle = device->handle;
    TRY(DRIVER_CALL(driver, error, cuDeviceGetAttribute, &major, DRIVER_CAPABILITY_MAJOR, handle));
    TRY(DRIVER_CALL(driver, error, cuDeviceGetAttribute, &minor, DRIVER_CAPABILITY_MINOR, handle));
    if (10 * major + minor >= needed) return PGC_OK;
    return FAIL(error, PGC_NO_DEVICE, "the model was compiled for sm_%d, but GPU %d is sm_%d%d",
                needed, device->number, major, minor);
}

static pgc_status load_module(const Driver *driver, const char *ptx, DriverModule *module,
                              pgc_error *error) {
    char log[1024] = "";
    unsigned options[] = {DRIVER_ERROR_LOG, DRIVER_ERROR_LOG_BYTES};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes every value as a pointer */
    void *values[] = {log, (void *)(sizeof log - 1)};
    DriverModule loaded = NULL;
    pgc_status status =
        DRIVER_CALL(driver, error, cuModuleLoadDataEx, &loaded, ptx, 2, options, values);
    if (status == PGC_OK)
        *module = loaded;
    else if (*log)
        pgc_error_add(error, ": %s", log);
    return status;
}

static pgc_status load_kernels(Device *device, const GpuCode *code, pgc_error *error) {
    const Driver *driver = &device->driver;
    TRY(load_module(driver, copy_kernel_ptx, &device->copy_module, error));
    TRY(DRIVER_CALL(driver, error, cuModuleGetFunction, &device->copy, device->copy_module,
                    COPY_KERNEL));
    if (code->kernel_count) TRY(load_module(driver, code->ptx, &device->model_module, error));
    for (size_t i = 0; i < code->kernel_count; i++) {
        const GpuEntry *kernel = &code->kernels[i];
        TRY(DRIVER_CALL(driver, error, cuModuleGetFunction, &device->kernels[i],
                        device->model_module, kernel->name));
        /* Unless it asks, a kernel gets at most 48 KB. */
        if (kernel->shared_bytes)
            TRY(DRIVER_CALL(driver, error, cuFuncSetAttribute, device->kernels[i],
                            DRIVER_MAX_DYNAMIC_SHARED_BYTES, (int)kernel->shared_bytes));
    }
    return PGC_OK;
}

pgc_status pgc_device_open(const Description *description, int64_t number, Device **device,
                           pgc_error *error) {
    const GpuCode *code = description->gpu;
    Device *made = *device =
        calloc(1, sizeof(Device) + code->kernel_count * sizeof(DriverFunction));
    if (!made) return OUT_OF_MEMORY(error);
    TRY(pgc_driver_open(&made->driver, error));
    TRY(choose_gpu(made, number, error));
    TRY(check_capability(made, code->version, error));
    DriverContext context = NULL;
    TRY(DRIVER_CALL(&made->driver, error, cuDevicePrimaryCtxRetain, &context, made->handle));
    made->context = context;
    TRY(pgc_device_enter(made, error));
    return pgc_device_leave(made, load_kernels(made, code, error), error);
}

void pgc_device_close(Device *device) {
    if (device && device->context) {
        const Driver *driver = &device->driver;
        if (pgc_device_enter(device, NULL) == PGC_OK) {
            if (device->model_module) driver->cuModuleUnload(device->model_module);
            if (device->copy_module) driver->cuModuleUnload(device->copy_module);
            pgc_device_leave(device, PGC_OK, NULL);
        }
        driver->cuDevicePrimaryCtxRelease(device->handle);
    }
    free(device);
}
