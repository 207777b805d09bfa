/* The CPU's kernels work in the host's memory, so its Device is NULL. */
#include "runtime/device.h"

#include <string.h>

pgc_status pgc_device_open(const Description *description, int64_t number, Device **device,
                           pgc_error *error) {
    (void)description, (void)number, (void)device, (void)error;
    return PGC_OK;
}

void pgc_device_close(Device *device) { (void)device; }

pgc_status pgc_device_reserve(const Device *device, Region *region, size_t size,
                              const char *purpose, pgc_error *error) {
    (void)device;
    return pgc_region_reserve(region, size, purpose, error);
}

pgc_status pgc_device_release(const Device *device, Region *region, pgc_status status,
                              pgc_error *error) {
    (void)device, (void)error;
    pgc_region_release(region);
    return status;
}

pgc_status pgc_device_copy(const Device *device, void *to, const void *from, size_t bytes,
                           pgc_error *error) {
    (void)device, (void)error;
    if (bytes && to != from) memcpy(to, from, bytes);
    return PGC_OK;
}

pgc_status pgc_device_clear(const Device *device, Region region, pgc_error *error) {
    (void)device, (void)error;
    memset(region.data, 0, region.size);
    return PGC_OK;
}

pgc_status pgc_host_twin(void **data, size_t bytes, Region *spare, pgc_error *error) {
    (void)data, (void)bytes, (void)spare, (void)error;
    return PGC_OK;
}
