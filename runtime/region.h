/* Memory for tensors: aligned to 64 bytes, and on huge pages when it is large. */
#ifndef PGC_RUNTIME_REGION_H
#define PGC_RUNTIME_REGION_H

#include "runtime/model.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

/* All zeros is an empty one. */
typedef struct Region {
    char *data;
    size_t size;
} Region;

static inline size_t pgc_align(size_t size, size_t to) { return (size + to - 1) & ~(to - 1); }

static inline size_t pgc_larger(size_t a, size_t b) { return a > b ? a : b; }

/* Makes the region hold at least `size` bytes. If it grows, its contents are lost. */
pgc_status pgc_region_reserve(Region *region, size_t size, const char *purpose, pgc_error *error);
void pgc_region_release(Region *region);

#endif
