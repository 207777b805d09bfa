/* Most reads are of data that was written before the last barrier and will not be written before
 * the next. So such reads are only logged, and reach the cells only if a write comes near. */
#include "tests/cuda/stand_in/machine/shadow.h"

#define IN_FLIGHT UINT32_MAX
enum { SEVERAL_WARPS = 0xff, LOG_LENGTH = 4096 };

typedef struct Cell {
    Time written, read;
    Mask reader_lanes; /* since the last barrier, as is `reader_warp` */
    uint16_t writer;
    uint8_t reader_warp;
    bool is_atomic; /* the last write */
} Cell;

typedef struct LoggedRead {
    uint32_t offsets[LANES], count;
    Mask mask;
    Time time;
    uint8_t warp, use;
} LoggedRead;

struct Shadow {
    Cell *cells;
    /* For each cell: whether it has data, whether that is from before the last barrier, and whether
     * the log reads it. */
    uint8_t *is_written, *is_old, *is_logged;
    uint32_t count;
    int grain_bits;
    LoggedRead *log;
    int logged;
};

typedef struct Access {
    Warp *warp;
    const Instruction *in;
    uint32_t lane, offset;
    Use use;
} Access;

Shadow *make_shadow(Block *block) {
    Shadow *shadow = NEW(block->arena, Shadow);
    shadow->grain_bits = __builtin_ctz(block->launch->kernel->shared_grain);
    shadow->count = block->shared_bytes >> shadow->grain_bits;
    shadow->cells = NEW_ARRAY(block->arena, Cell, shadow->count);
    shadow->is_written = NEW_ARRAY(block->arena, uint8_t, shadow->count);
    shadow->is_old = NEW_ARRAY(block->arena, uint8_t, shadow->count);
    shadow->is_logged = NEW_ARRAY(block->arena, uint8_t, shadow->count);
    if (shadow->count) shadow->log = allocate(block, LOG_LENGTH * sizeof(LoggedRead));
    return shadow;
}

static void clear_log(Shadow *shadow) {
    if (shadow->logged) memset(shadow->is_logged, false, shadow->count);
    shadow->logged = 0;
}

void order_block(Block *block) {
    Shadow *shadow = block->shadow;
    block->last_barrier = ++block->now;
    memcpy(shadow->is_old, shadow->is_written, shadow->count);
    clear_log(shadow);
}

void forget_shared(Block *block) {
    memset(block->shadow->is_written, false, block->shadow->count);
    order_block(block);
}

void order_lanes(Warp *warp, Mask lanes) {
    Time now = ++warp->block->now;
    FOR_EACH_LANE (lane, lanes)
        for (int other = 0; other < LANES; other++)
            if (lanes & lane_bit[other]) warp->synced[lane][other] = now;
}

/* ---- Checks ---- */

static _Noreturn void report(Access access, const char *what) {
    fault(access.warp, access.in, access.lane, FAULT_OTHER, "a %s of shared memory at offset %u %s",
          access.use < WRITE ? "read" : "write", access.offset, what);
}

static _Noreturn void report_race(Access access, const char *other, uint32_t thread) {
    report(access,
           arena_printf(access.warp->block->arena, "races with a %s by thread %u", other, thread));
}

/* Whether a lane of this warp did something at `time` that `lane` has not synchronised with. */
static bool is_unordered(const Warp *warp, uint32_t lane, uint32_t other, Time time) {
    return other != lane && time >= warp->synced[lane][other];
}

static Mask lanes_of(Use use, uint32_t lane) {
    return use == READ_BY_WARP ? ALL_LANES : lane_bit[lane];
}

static void check_recent_write(Access access, const Cell *cell) {
    const Warp *warp = access.warp;
    if (cell->written == IN_FLIGHT) report(access, "comes before the wait for a cp.async to it");
    if (cell->is_atomic && access.use == UPDATE) return;
    if (cell->writer / LANES != warp->index) report_race(access, "write", cell->writer);
    FOR_EACH_LANE (lane, lanes_of(access.use, access.lane))
        if (is_unordered(warp, lane, cell->writer % LANES, cell->written))
            report_race(access, "write", cell->writer);
}

static void check_recent_reads(Access access, const Cell *cell) {
    if (cell->reader_warp == SEVERAL_WARPS) report(access, "races with reads by several warps");
    FOR_EACH_LANE (other, cell->reader_lanes)
        if (cell->reader_warp != access.warp->index ||
            is_unordered(access.warp, access.lane, other, cell->read))
            report_race(access, "read", cell->reader_warp * (uint32_t)LANES + other);
}

/* ---- Records ---- */

static void record_read(const Block *block, Cell *cell, uint8_t warp, Mask lanes, Time time) {
    bool was_read = cell->read >= block->last_barrier;
    cell->reader_lanes = was_read ? cell->reader_lanes | lanes : lanes;
    cell->reader_warp = was_read && cell->reader_warp != warp ? SEVERAL_WARPS : warp;
    if (time > cell->read) cell->read = time;
}

static void record_log(const Block *block) {
    Shadow *shadow = block->shadow;
    for (const LoggedRead *read = shadow->log; read < shadow->log + shadow->logged; read++)
        FOR_EACH_LANE (lane, read->mask) {
            Cell *cells = &shadow->cells[read->offsets[lane] >> shadow->grain_bits];
            for (uint32_t i = 0; i < read->count; i++)
                record_read(block, &cells[i], read->warp, lanes_of(read->use, lane), read->time);
        }
    clear_log(shadow);
}

/* Returns false if a cell is not old. Then the read has to be checked. */
ALWAYS_INLINE bool log_read(const Warp *warp, Mask mask, const uint32_t *offsets, uint32_t count,
                            Use use) {
    Shadow *shadow = warp->block->shadow, local = *shadow;
    if (shadow->logged == LOG_LENGTH) record_log(warp->block);
    LoggedRead *read = &shadow->log[shadow->logged++];
    memcpy(read->offsets, offsets, sizeof read->offsets);
    read->count = count, read->mask = mask, read->time = warp->block->now;
    read->warp = (uint8_t)warp->index, read->use = (uint8_t)use;
    size_t step = count < 8 ? count : 8;
    uint64_t expected = UINT64_C(0x0101010101010101) >> (64 - 8 * step), all = expected;
    FOR_EACH_LANE (lane, mask)
        for (size_t i = 0; i < count; i += step) {
            size_t at = (offsets[lane] >> local.grain_bits) + i;
            uint64_t flags = 0;
            memcpy(&flags, &local.is_old[at], step);
            memcpy(&local.is_logged[at], &expected, step);
            all &= flags;
        }
    return all == expected;
}

static __attribute__((noinline)) void check_lanes(Access access, Mask mask, const uint32_t *offsets,
                                                  uint32_t count) {
    const Block *block = access.warp->block;
    const Shadow *shadow = block->shadow;
    bool needs_data = access.use != WRITE && access.use != WRITE_LATER;
    FOR_EACH_LANE (lane, mask) {
        access.lane = lane, access.offset = offsets[lane];
        for (uint32_t first = access.offset >> shadow->grain_bits, i = first; i < first + count;
             i++) {
            const Cell *cell = &shadow->cells[i];
            if (cell->written >= block->last_barrier) check_recent_write(access, cell);
            if (needs_data && !shadow->is_written[i]) report(access, "finds it unwritten");
            if (access.use < WRITE) continue;
            if (shadow->is_logged[i]) record_log(block);
            if (cell->read >= block->last_barrier) check_recent_reads(access, cell);
        }
    }
}

/* Only cells that were used since the last barrier need checks. */
ALWAYS_INLINE void note_writes(Warp *warp, const Instruction *in, Mask mask,
                               const uint32_t *offsets, uint32_t count, Use use) {
    const Shadow shadow = *warp->block->shadow;
    Time barrier = warp->block->last_barrier,
         time = use == WRITE_LATER ? IN_FLIGHT : warp->block->now;
    uint32_t first_thread = warp->index * LANES;
    FOR_EACH_LANE (lane, mask) {
        uint32_t first = offsets[lane] >> shadow.grain_bits;
        Cell *cells = &shadow.cells[first];
        bool was_used = use == UPDATE;
        for (uint32_t i = 0; i < count; i++)
            was_used |= (cells[i].written >= barrier) | (cells[i].read >= barrier) |
                        shadow.is_logged[first + i];
        if (was_used) check_lanes((Access){warp, in, .use = use}, lane_bit[lane], offsets, count);
        for (uint32_t i = 0; i < count; i++) {
            cells[i].written = time;
            cells[i].read = 0;
            cells[i].writer = (uint16_t)(first_thread + lane);
            cells[i].is_atomic = use == UPDATE;
        }
        memset(&shadow.is_written[first], use != WRITE_LATER, count);
        memset(&shadow.is_old[first], false, count);
    }
}

ALWAYS_INLINE void note_lanes(Warp *warp, const Instruction *in, Mask mask, const uint32_t *offsets,
                              uint32_t count, Use use) {
    if (use >= WRITE)
        note_writes(warp, in, mask, offsets, count, use);
    else if (!log_read(warp, mask, offsets, count, use))
        check_lanes((Access){warp, in, .use = use}, mask, offsets, count);
}

void note_shared(Warp *warp, const Instruction *in, Mask mask, const uint32_t *offsets,
                 uint32_t bytes, Use use) {
    /* Each number of cells gets code of its own. */
    switch (bytes >> warp->block->shadow->grain_bits) {
    case 1: note_lanes(warp, in, mask, offsets, 1, use); break;
    case 2: note_lanes(warp, in, mask, offsets, 2, use); break;
    case 4: note_lanes(warp, in, mask, offsets, 4, use); break;
    case 8: note_lanes(warp, in, mask, offsets, 8, use); break;
    default: note_lanes(warp, in, mask, offsets, LARGEST_ACCESS, use);
    }
}

void note_arrival(const Warp *warp, uint32_t offset, uint32_t bytes) {
    const Shadow shadow = *warp->block->shadow;
    for (uint32_t i = offset >> shadow.grain_bits; i < (offset + bytes) >> shadow.grain_bits; i++) {
        shadow.cells[i].written = warp->block->now;
        shadow.is_written[i] = true;
    }
}
