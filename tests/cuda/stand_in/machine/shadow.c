#include "tests/cuda/stand_in/machine/shadow.h"

#define IN_FLIGHT UINT32_MAX
enum { SEVERAL_WARPS = 0xff };

typedef struct Cell {
    Time written, read;
    Mask reader_lanes; /* since the last barrier, as is `reader_warp` */
    uint16_t writer;
    uint8_t reader_warp;
    bool is_atomic; /* the last write */
} Cell;

struct Shadow {
    Cell *cells;
    /* Whether a cell was written before the last barrier and has been read by several warps since.
     * Most reads are of such cells, and have nothing to check or record. */
    uint8_t *is_settled;
    uint32_t count;
    int grain_bits;
};

typedef struct Access {
    Warp *warp;
    const Instruction *in;
    uint32_t lane, offset;
    Use use;
} Access;

Shadow *make_shadow(const Block *block) {
    Shadow *shadow = NEW(block->arena, Shadow);
    shadow->grain_bits = __builtin_ctz(block->launch->kernel->shared_grain);
    shadow->count = block->shared_bytes >> shadow->grain_bits;
    shadow->cells = NEW_ARRAY(block->arena, Cell, shadow->count);
    shadow->is_settled = NEW_ARRAY(block->arena, uint8_t, shadow->count);
    return shadow;
}

void order_block(Block *block) {
    block->last_barrier = ++block->now;
    memset(block->shadow->is_settled, false, block->shadow->count);
}

void order_lanes(Warp *warp, Mask lanes) {
    Time now = ++warp->block->now;
    FOR_EACH_LANE (lane, lanes)
        for (int other = 0; other < LANES; other++)
            if (lanes & lane_bit[other]) warp->synced[lane][other] = now;
}

static _Noreturn void report(Access access, const char *what) {
    fault(access.warp, access.in, access.lane, FAULT_OTHER, "a %s of shared memory at offset %u %s",
          access.use <= READ_BY_WARP ? "read" : "write", access.offset, what);
}

static _Noreturn void report_race(Access access, const char *other, uint32_t thread) {
    report(access,
           arena_printf(access.warp->block->arena, "races with a %s by thread %u", other, thread));
}

/* Whether a lane of this warp did something at `time` that `lane` has not synchronised with. */
static bool is_unordered(const Warp *warp, uint32_t lane, uint32_t other, Time time) {
    return other != lane && time >= warp->synced[lane][other];
}

/* For a cell that was not written between the block's start and its last barrier. */
static __attribute__((noinline)) void check_last_write(Access access, const Cell *cell) {
    const Warp *warp = access.warp;
    if (cell->written < warp->block->started) {
        if (access.use != WRITE && access.use != WRITE_LATER) report(access, "finds it unwritten");
        return;
    }
    if (cell->written == IN_FLIGHT) report(access, "comes before the wait for a cp.async to it");
    if (cell->is_atomic && access.use == UPDATE) return;
    if (cell->writer / LANES != warp->index) report_race(access, "write", cell->writer);
    FOR_EACH_LANE (lane, access.use == READ_BY_WARP ? ALL_LANES : lane_bit[access.lane])
        if (is_unordered(warp, lane, cell->writer % LANES, cell->written))
            report_race(access, "write", cell->writer);
}

static __attribute__((noinline)) void check_last_reads(Access access, const Cell *cell) {
    if (cell->reader_warp == SEVERAL_WARPS) report(access, "races with reads by several warps");
    FOR_EACH_LANE (other, cell->reader_lanes)
        if (cell->reader_warp != access.warp->index ||
            is_unordered(access.warp, access.lane, other, cell->read))
            report_race(access, "read", cell->reader_warp * (uint32_t)LANES + other);
}

ALWAYS_INLINE void note_cell(Access access, uint32_t index) {
    const Block *block = access.warp->block;
    Cell *cell = &block->shadow->cells[index];
    bool is_old = cell->written - block->started < block->last_barrier - block->started;
    bool was_read = cell->read >= block->last_barrier;
    uint8_t warp = (uint8_t)access.warp->index;
    if (!is_old) check_last_write(access, cell);
    if (access.use >= WRITE) {
        if (was_read) check_last_reads(access, cell);
        *cell = (Cell){.written = access.use == WRITE_LATER ? IN_FLIGHT : block->now,
                       .writer = (uint16_t)(warp * (uint32_t)LANES + access.lane),
                       .is_atomic = access.use == UPDATE};
        return;
    }
    Mask lanes = access.use == READ_BY_WARP ? ALL_LANES : lane_bit[access.lane];
    cell->reader_lanes = was_read ? cell->reader_lanes | lanes : lanes;
    cell->reader_warp = was_read && cell->reader_warp != warp ? SEVERAL_WARPS : warp;
    cell->read = block->now;
    block->shadow->is_settled[index] = is_old && cell->reader_warp == SEVERAL_WARPS;
}

ALWAYS_INLINE void note_lanes(Warp *warp, const Instruction *in, Mask mask, const uint32_t *offsets,
                              uint32_t count, Use use) {
    const Shadow *shadow = warp->block->shadow;
    FOR_EACH_LANE (lane, mask) {
        uint32_t first = offsets[lane] >> shadow->grain_bits;
        if (use < WRITE &&
            !memcmp(&shadow->is_settled[first], "\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1", count))
            continue;
        for (uint32_t i = first; i < first + count; i++)
            note_cell((Access){warp, in, lane, offsets[lane], use}, i);
    }
}

void note_shared(Warp *warp, const Instruction *in, Mask mask, const uint32_t *offsets,
                 uint32_t bytes, Use use) {
    uint32_t count = bytes >> warp->block->shadow->grain_bits;
    /* The usual counts get code of their own. */
    switch (count) {
    case 1: note_lanes(warp, in, mask, offsets, 1, use); break;
    case 2: note_lanes(warp, in, mask, offsets, 2, use); break;
    case 4: note_lanes(warp, in, mask, offsets, 4, use); break;
    case 8: note_lanes(warp, in, mask, offsets, 8, use); break;
    default: note_lanes(warp, in, mask, offsets, count, use);
    }
}

void note_arrival(const Warp *warp, uint32_t offset, uint32_t bytes) {
    const Shadow *shadow = warp->block->shadow;
    for (uint32_t i = offset >> shadow->grain_bits; i < (offset + bytes) >> shadow->grain_bits; i++)
        shadow->cells[i].written = warp->block->now;
}
