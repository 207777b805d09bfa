#include "tests/cuda/stand_in/machine/heap.h"

#include <stdlib.h>
#include <string.h>

#define STRIDE (UINT64_C(1) << HEAP_STRIDE_BITS)
#define LARGEST (UINT64_C(16) << 30)

Allocation heap[MAX_ALLOCATIONS];

/* Addresses are used again as late as possible, so that a stale one finds nothing. */
static uint64_t next;

Allocation *heap_allocate(uint64_t bytes, int device) {
    if (bytes > LARGEST) return NULL;
    for (int tries = 0; tries < MAX_ALLOCATIONS; tries++) {
        uint64_t index = next++ % MAX_ALLOCATIONS;
        if (heap[index].data) continue;
        char *data = malloc(bytes ? bytes : 1);
        if (!data) return NULL;
        memset(data, GARBAGE, bytes);
        /* The driver promises an alignment of 256 bytes, and gets no more. */
        heap[index] =
            (Allocation){data, HEAP_START + index * STRIDE + STRIDE / 2 + 256, bytes, device};
        return &heap[index];
    }
    return NULL;
}

void heap_free(Allocation *allocation) {
    free(allocation->data);
    *allocation = (Allocation){0};
}
