/* A loaded model, as its contexts see it. */
#ifndef PGC_RUNTIME_LOAD_H
#define PGC_RUNTIME_LOAD_H

#include "runtime/description.h"
#include "runtime/region.h"

struct pgc_model {
    const Description *description;
    Region weights; /* the bound and prepared params that outlast loading */
    void *params[]; /* for a mutable one, its initial value */
};

/* Copies the caller's options, which may be NULL or of an older or newer size, into the zeroed
 * `options`. A newer field is refused unless it is zero. */
pgc_status pgc_copy_options(const void *given, void *options, size_t size, pgc_error *error);

#endif
