#include "runtime/region.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/error.h"

/* A region of LARGE_REGION bytes or more is rounded up to whole huge pages. */
enum { LARGE_REGION = 512 << 10 };

static char *map_huge_pages(size_t size) {
    char *map =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (map == MAP_FAILED) return NULL;
    size_t before = pgc_align((uintptr_t)map, HUGE_PAGE) - (uintptr_t)map;
    if (before) munmap(map, before);
    munmap(map + before + size, HUGE_PAGE - before);
    madvise(map + before, size, MADV_HUGEPAGE);
    return map + before;
}

pgc_status pgc_region_reserve(Region *region, size_t size, const char *purpose, pgc_error *error) {
    if (region->data && size <= region->size) return PGC_OK;
    pgc_region_release(region);
    size_t rounded = pgc_align(size ? size : 1, CACHE_LINE);
    if (rounded >= LARGE_REGION) {
        rounded = pgc_align(rounded, HUGE_PAGE);
        region->data = map_huge_pages(rounded);
    } else {
        region->data = aligned_alloc(CACHE_LINE, rounded);
    }
    if (!region->data)
        return FAIL(error, PGC_NO_RESOURCES, "out of memory: cannot allocate %zu bytes for %s",
                    size, purpose);
    region->size = rounded;
    return PGC_OK;
}

void pgc_region_release(Region *region) {
    if (region->size >= LARGE_REGION)
        munmap(region->data, region->size);
    else
        free(region->data);
    *region = (Region){0};
}
