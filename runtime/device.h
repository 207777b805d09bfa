/* The memory that kernels work in. This and queue.h are all that differs between targets: cpu/ and
 * cuda/ each define both, and a model is linked with one of them. */
#ifndef PGC_RUNTIME_DEVICE_H
#define PGC_RUNTIME_DEVICE_H

#include "runtime/description.h"
#include "runtime/region.h"

/* It never changes once it is open, so threads may share it. */
typedef struct Device Device;

/* `*device` starts as NULL, and must be closed even if this fails. */
pgc_status pgc_device_open(const Description *description, int64_t number, Device **device,
                           pgc_error *error);
void pgc_device_close(Device *device);

/* As in region.h. Whatever frees, copies or clears waits first for all work on the device, and has
 * finished when it returns. */
pgc_status pgc_device_reserve(const Device *device, Region *region, size_t size,
                              const char *purpose, pgc_error *error);
/* For cleaning up after work that came to `status`. Returns that, unless only this fails. */
pgc_status pgc_device_release(const Device *device, Region *region, pgc_status status,
                              pgc_error *error);

/* Either side may be the host's memory, and they may be the same. */
pgc_status pgc_device_copy(const Device *device, void *to, const void *from, size_t bytes,
                           pgc_error *error);
pgc_status pgc_device_clear(const Device *device, Region region, pgc_error *error);

/* Makes `*data`, an address on the device, that of as many bytes which the host can reach. They are
 * the same bytes if possible, and else lie in `spare`, with no values yet. */
pgc_status pgc_host_twin(void **data, size_t bytes, Region *spare, pgc_error *error);

#endif
