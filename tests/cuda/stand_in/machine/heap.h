/* Device memory. Its addresses lie outside the host's address space, and far from each other. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_HEAP_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_HEAP_H

#include "ir/support/arena.h"

#define HEAP_START (UINT64_C(1) << 54)
enum { HEAP_STRIDE_BITS = 36, MAX_ALLOCATIONS = 1 << 16 };

/* As floats of any width, it makes NaNs. */
enum { GARBAGE = 0xff };

typedef struct Allocation {
    char *data; /* NULL unless it is live */
    uint64_t address, bytes;
    int device;
    bool is_constant;
} Allocation;

extern Allocation heap[MAX_ALLOCATIONS];

/* Full of garbage; NULL if there is no room. */
Allocation *heap_allocate(uint64_t bytes, int device);
void heap_free(Allocation *allocation);

static inline bool is_device_address(uint64_t address) {
    return (address - HEAP_START) >> HEAP_STRIDE_BITS < MAX_ALLOCATIONS;
}

/* The live allocation that is nearest to an address, which may be outside it; or NULL. */
static inline Allocation *heap_near(uint64_t address) {
    if (!is_device_address(address)) return NULL;
    Allocation *allocation = &heap[(address - HEAP_START) >> HEAP_STRIDE_BITS];
    return allocation->data ? allocation : NULL;
}

/* The allocation that holds all these bytes, or NULL. */
static inline Allocation *heap_find(uint64_t address, uint64_t bytes) {
    Allocation *near = heap_near(address);
    return near && bytes <= near->bytes && address - near->address <= near->bytes - bytes ? near
                                                                                          : NULL;
}

static inline char *heap_data(const Allocation *allocation, uint64_t address) {
    return allocation->data + (address - allocation->address);
}

#endif
