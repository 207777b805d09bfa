#include "tests/cuda/stand_in/machine/locate.h"

#include <inttypes.h>

#include "tests/cuda/stand_in/machine/heap.h"

typedef struct Request {
    Warp *warp;
    const Instruction *in;
    uint32_t bytes, alignment;
    Use use;
    uint64_t addresses[LANES];
} Request;

/* A stretch of addresses, and the data that lane 0 has there. */
typedef struct Extent {
    const char *name;
    uint64_t start, bytes;
    char *data;
    uint64_t lane_stride;
} Extent;

static const char *verb(const Request *request) { return request->use < WRITE ? "read" : "write"; }

static void compute_addresses(const Warp *warp, const Address *address, uint64_t *restrict out) {
    uint64_t offset = (uint64_t)address->offset;
    if (address->is_wide)
        for (int i = 0; i < LANES; i++) out[i] = ROW(uint64_t, address->base)[i] + offset;
    else
        for (int i = 0; i < LANES; i++) out[i] = ROW(uint32_t, address->base)[i] + (uint32_t)offset;
}

static Extent global_extent(const Request *request, uint32_t lane) {
    uint64_t address = request->addresses[lane];
    const Allocation *allocation = heap_near(address);
    const char *problem = NULL;
    if (!allocation)
        problem = "is out of bounds: no allocation is near it";
    else if (allocation->device != request->warp->block->launch->device)
        problem = "is in the memory of another GPU";
    else if (allocation->is_constant && request->use >= WRITE)
        problem = "is in constant memory";
    if (problem)
        fault(request->warp, request->in, lane, FAULT_ADDRESS, "a %s at %#" PRIx64 " %s",
              verb(request), address, problem);
    return (Extent){"an allocation", allocation->address, allocation->bytes, allocation->data};
}

/* What a lane's address is in or near. */
static Extent extent_of(const Request *request, Space space, uint32_t lane) {
    const Warp *warp = request->warp;
    const Block *block = warp->block;
    const Kernel *kernel = block->launch->kernel;
    uint64_t window = space == GENERIC ? request->addresses[lane] >> 32 << 32 : 0;
    if (space == SHARED || window == SHARED_WINDOW)
        return (Extent){"shared memory", window + SHARED_START, block->shared_bytes, block->shared};
    if (space == LOCAL || window == LOCAL_WINDOW)
        return (Extent){"local memory", window, kernel->local_bytes, warp->local,
                        kernel->local_bytes};
    if (space == PARAM)
        return (Extent){"the parameters", 0, kernel->parameter_bytes, block->launch->parameters};
    return global_extent(request, lane);
}

/* The lanes whose accesses are aligned and inside the extent. */
static Mask lanes_within(const Request *request, const Extent *extent) {
    if (extent->bytes < request->bytes) return 0;
    uint64_t start = extent->start, last = extent->bytes - request->bytes, outside = 0;
    uint64_t low_bits = request->alignment - 1;
    for (int i = 0; i < LANES; i++) {
        uint64_t address = request->addresses[i], offset = address - start;
        uint64_t signs = offset | (last - offset) | -(address & low_bits);
        outside |= -(signs >> 63) & lane_bit[i];
    }
    return (Mask)~outside;
}

static _Noreturn void report(const Request *request, const Extent *extent, uint32_t lane) {
    uint64_t address = request->addresses[lane];
    bool is_aligned = address % request->alignment == 0;
    fault(request->warp, request->in, lane, is_aligned ? FAULT_ADDRESS : FAULT_ALIGNMENT,
          "a %s of %u bytes is %s: offset %" PRId64 " in %s of %" PRIu64 " bytes", verb(request),
          request->bytes, is_aligned ? "out of bounds" : "misaligned",
          (int64_t)(address - extent->start), extent->name, extent->bytes);
}

static void place_lanes(const Request *request, const Extent *extent, Mask mask,
                        char **restrict places) {
    const uint64_t *addresses = request->addresses;
    if (mask == ALL_LANES && !extent->lane_stride)
        for (int i = 0; i < LANES; i++) places[i] = extent->data + (addresses[i] - extent->start);
    else
        FOR_EACH_LANE (lane, mask)
            places[lane] =
                extent->data + lane * extent->lane_stride + (addresses[lane] - extent->start);
    if (extent->data != request->warp->block->shared) return;
    uint32_t offsets[LANES];
    for (int i = 0; i < LANES; i++) offsets[i] = (uint32_t)(addresses[i] - extent->start);
    note_shared(request->warp, request->in, mask, offsets, request->bytes, request->use);
}

static void locate_aligned(Warp *warp, const Instruction *in, const Address *address, Mask mask,
                           uint32_t bytes, uint32_t alignment, Use use, char **places) {
    /* An initialiser would clear the addresses first. */
    Request request;
    request.warp = warp, request.in = in, request.use = use;
    request.bytes = bytes, request.alignment = alignment;
    compute_addresses(warp, address, request.addresses);
    while (mask) {
        uint32_t lane = first_lane(mask);
        Extent extent = extent_of(&request, address->space, lane);
        Mask within = lanes_within(&request, &extent) & mask;
        if (!(within & lane_bit[lane])) report(&request, &extent, lane);
        place_lanes(&request, &extent, within, places);
        mask &= ~within;
    }
}

void locate(Warp *warp, const Instruction *in, const Address *address, Mask mask, uint32_t bytes,
            Use use, char *places[LANES]) {
    locate_aligned(warp, in, address, mask, bytes, bytes, use, places);
}

char *locate_part(Warp *warp, const Instruction *in, const Address *address, uint32_t lane,
                  uint32_t bytes, uint32_t alignment) {
    char *places[LANES] = {0};
    locate_aligned(warp, in, address, lane_bit[lane], bytes, alignment, READ, places);
    return places[lane];
}
