/* A GPU, with a model's kernels loaded into its primary context. */
#ifndef PGC_RUNTIME_CUDA_GPU_H
#define PGC_RUNTIME_CUDA_GPU_H

#include "runtime/cuda/driver.h"
#include "runtime/device.h"

/* A failing `check` fills this in, and every kernel returns at once while `failed` is set. */
typedef struct FailureRecord {
    int64_t failed, check, found;
} FailureRecord;

struct Device {
    Driver driver;
    int number, handle;
    DriverContext context;
    DriverModule copy_module, model_module;
    DriverFunction copy;
    DriverFunction kernels[];
};

/* Makes the context current on this thread, for the calls of the driver up to the matching leave.
 * That gives the thread its own context back, and returns `status` unless only it has failed. */
pgc_status pgc_device_enter(const Device *device, pgc_error *error);
pgc_status pgc_device_leave(const Device *device, pgc_status status, pgc_error *error);

pgc_status pgc_wait_for_stream(const Driver *driver, DriverStream stream, pgc_error *error);

/* Whether `data` is this device's memory. */
pgc_status pgc_device_holds(const Device *device, const void *data, bool *holds, pgc_error *error);

#endif
