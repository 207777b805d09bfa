#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

#include "runtime/error.h"

#define DRIVER_LIBRARY "libcuda.so.1"
#define DRIVER_SYMBOL(name, version, ...) {#name #version, offsetof(Driver, name)},

static const struct {
    const char *name;
    size_t offset;
} driver_symbols[] = {DRIVER_FUNCTIONS(DRIVER_SYMBOL)};

pgc_status pgc_driver_status(const Driver *driver, const char *name, DriverResult result,
                             pgc_error *error) {
    if (!result) return PGC_OK;
    const char *code = NULL, *meaning = NULL;
    if (driver->cuGetErrorName(result, &code) || driver->cuGetErrorString(result, &meaning))
        pgc_error_set(error, "%s failed with CUDA error %u", name, result);
    else
        pgc_error_set(error, "%s failed with %s: %s", name, code, meaning);
    return result == DRIVER_OUT_OF_MEMORY ? PGC_NO_RESOURCES : PGC_DEVICE_ERROR;
}

/* Returns the first symbol that is missing, or NULL. */
static const char *bind_symbols(Driver *driver, void *library) {
    const char *missing = NULL;
    for (size_t i = 0; i < sizeof driver_symbols / sizeof *driver_symbols; i++) {
        void *address = dlsym(library, driver_symbols[i].name);
        memcpy((char *)driver + driver_symbols[i].offset, (void *)&address, sizeof address);
        if (!address && !missing) missing = driver_symbols[i].name;
    }
    return missing;
}

static pgc_status check_driver_version(const Driver *driver, pgc_error *error) {
    int version = 0;
    TRY(DRIVER_CALL(driver, error, cuDriverGetVersion, &version));
    if (version >= DRIVER_OLDEST_VERSION) return PGC_OK;
    return FAIL(error, PGC_NO_DEVICE, "expected a driver for CUDA %d or later, found one for %d.%d",
                DRIVER_OLDEST_VERSION / 1000, version / 1000, version % 1000 / 10);
}

pgc_status pgc_driver_open(Driver *driver, pgc_error *error) {
    /* The driver has threads and exit handlers of its own, so it is never unloaded. */
    void *library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(error, PGC_NO_DEVICE, "the model runs on a GPU, and needs NVIDIA's driver: %s",
                    dlerror());
    const char *missing = bind_symbols(driver, library);
    dlclose(library);
    if (missing)
        return FAIL(error, PGC_NO_DEVICE,
                    "expected a driver for CUDA %d or later, but " DRIVER_LIBRARY " lacks %s",
                    DRIVER_OLDEST_VERSION / 1000, missing);
    if (DRIVER_CALL(driver, error, cuInit, 0) == PGC_OK) return check_driver_version(driver, error);
    pgc_error_add(error, "; the model needs a GPU that it can use");
    return PGC_NO_DEVICE;
}
