/* A loaded model, as its contexts see it. */
#ifndef PGC_RUNTIME_LOAD_H
#define PGC_RUNTIME_LOAD_H

#include "runtime/device.h"

struct pgc_model {
    const Description *description;
    Device *device;
    Region weights; /* the loaded params that outlast loading */
    void *params[]; /* for a mutable one, its initial value, which may be on the host */
};

/* Copies the caller's options, which may be NULL or of an older or newer size, into the zeroed
 * `options`. A newer field is refused unless it is zero. */
pgc_status pgc_copy_options(const void *given, void *options, size_t size, pgc_error *error);

#endif
