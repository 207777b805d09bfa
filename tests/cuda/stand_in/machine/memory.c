/* Loads, stores, atomics and asynchronous copies. */
#include "tests/cuda/stand_in/machine/handlers.h"
#include "tests/cuda/stand_in/machine/locate.h"

ALWAYS_INLINE void load_elements(Warp *warp, const Instruction *in, Mask mask, char **places,
                                 Type type, bool is_wide) {
    for (size_t k = 0; k < in->count; k++) {
        char *row = warp->registers + in->at[k];
        size_t width = is_wide ? 8 : 4;
#define LOAD_LANE(lane)                                           \
    {                                                             \
        uint64_t bits = 0;                                        \
        memcpy(&bits, places[lane] + k * type.bytes, type.bytes); \
        bits = extend(bits, type);                                \
        memcpy(row + (lane) * width, &bits, width);               \
    }
        if (mask == ALL_LANES)
            for (size_t lane = 0; lane < LANES; lane++) LOAD_LANE(lane)
        else
            FOR_EACH_LANE (lane, mask) LOAD_LANE(lane)
    }
}

/* Whole vectors are fetched first, and then dealt out to the registers. */
ALWAYS_INLINE void load_words(Warp *warp, const Instruction *in, char **places, size_t count) {
    uint32_t words[LANES * 4];
    for (size_t lane = 0; lane < LANES; lane++)
        memcpy(&words[lane * count], places[lane], 4 * count);
    uint32_t rows[4][LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        for (size_t k = 0; k < count; k++) rows[k][lane] = words[lane * count + k];
    for (size_t k = 0; k < count; k++) write_32(warp, in->at[k], rows[k], ALL_LANES);
}

void run_load(Warp *warp, const Instruction *in, Mask mask) {
    char *places[LANES];
    locate(warp, in, &in->address, mask, (uint32_t)in->type.bytes * in->count, READ, places);
    bool has_words = in->type.bytes == 4 && !in->is_wide;
    if (has_words && mask == ALL_LANES && in->count == 4)
        load_words(warp, in, places, 4);
    else if (in->type.bytes == 8)
        load_elements(warp, in, mask, places, (Type){BITS, 8}, true);
    else if (has_words)
        load_elements(warp, in, mask, places, (Type){BITS, 4}, false);
    else
        load_elements(warp, in, mask, places, in->type, in->is_wide);
}

ALWAYS_INLINE void store_elements(const Warp *warp, const Instruction *in, Mask mask, char **places,
                                  size_t bytes) {
    size_t width = in->is_wide ? 8 : 4;
    for (size_t k = 0; k < in->count; k++) {
        const char *row = warp->registers + in->at[k];
        FOR_EACH_LANE (lane, mask) memcpy(places[lane] + k * bytes, row + lane * width, bytes);
    }
}

void run_store(Warp *warp, const Instruction *in, Mask mask) {
    char *places[LANES];
    locate(warp, in, &in->address, mask, (uint32_t)in->type.bytes * in->count, WRITE, places);
    switch (in->type.bytes) {
    case 1: store_elements(warp, in, mask, places, 1); break;
    case 2: store_elements(warp, in, mask, places, 2); break;
    case 4: store_elements(warp, in, mask, places, 4); break;
    default: store_elements(warp, in, mask, places, 8);
    }
}

uint64_t combine(Combination how, Type type, uint64_t old, uint64_t operand, uint64_t replacement) {
    old = extend(old, type);
    operand = extend(operand, type);
    bool is_less = type.kind == SIGNED ? (int64_t)old < (int64_t)operand : old < operand;
    switch (how) {
    case COMBINE_ADD: return old + operand;
    case COMBINE_MIN: return is_less ? old : operand;
    case COMBINE_MAX: return is_less ? operand : old;
    case COMBINE_AND: return old & operand;
    case COMBINE_OR: return old | operand;
    case COMBINE_XOR: return old ^ operand;
    case COMBINE_EXCH: return operand;
    case COMBINE_CAS: return old == operand ? replacement : old;
    case COMBINE_INC: return old >= operand ? 0 : old + 1;
    default: return old == 0 || old > operand ? operand : old - 1;
    }
}

void run_atomic(Warp *warp, const Instruction *in, Mask mask) {
    char *places[LANES];
    locate(warp, in, &in->address, mask, in->type.bytes, UPDATE, places);
    bool is_wide = in->type.bytes == 8;
    FOR_EACH_LANE (lane, mask) {
        uint64_t old = 0;
        memcpy(&old, places[lane], in->type.bytes);
        uint64_t new = combine(in->mode, in->type, old, read_lane(warp, in->at[1], is_wide, lane),
                               read_lane(warp, in->at[2], is_wide, lane));
        memcpy(places[lane], &new, in->type.bytes);
        write_lane(warp, in->at[0], is_wide, lane, old);
    }
}

void run_copy_async(Warp *warp, const Instruction *in, Mask mask) {
    const uint32_t *sizes = ROW(uint32_t, in->at[0]);
    Mask whole = 0;
    for (int i = 0; i < LANES; i++) whole |= sizes[i] == in->count ? lane_bit[i] : 0;
    char *from[LANES], *to[LANES];
    locate(warp, in, &in->source, mask & whole, in->count, READ, from);
    FOR_EACH_LANE (lane, mask & ~whole) {
        if (sizes[lane] > in->count)
            fault(warp, in, lane, FAULT_OTHER, "a cp.async of %u bytes has a source of %u",
                  in->count, sizes[lane]);
        from[lane] =
            sizes[lane] ? locate_part(warp, in, &in->source, lane, sizes[lane], in->count) : NULL;
    }
    locate(warp, in, &in->address, mask, in->count, WRITE_LATER, to);
    Block *block = warp->block;
    FOR_EACH_LANE (lane, mask)
        VEC_PUSH(block->arena, &warp->copies,
                 (AsyncCopy){from[lane], (uint32_t)(to[lane] - block->shared),
                             warp->committed[lane], (uint8_t)lane, in->count,
                             (uint8_t)sizes[lane]});
}

void run_commit_copies(Warp *warp, const Instruction *in, Mask mask) {
    (void)in;
    FOR_EACH_LANE (lane, mask) warp->committed[lane]++;
}

static void finish_copy(const Warp *warp, const AsyncCopy *copy) {
    char *to = warp->block->shared + copy->to;
    if (copy->source_bytes) memcpy(to, copy->from, copy->source_bytes);
    if (copy->source_bytes < copy->bytes)
        memset(to + copy->source_bytes, 0, (size_t)(copy->bytes - copy->source_bytes));
    note_arrival(warp, copy->to, copy->bytes);
}

void run_wait_for_copies(Warp *warp, const Instruction *in, Mask mask) {
    uint32_t pending_groups = ROW(uint32_t, in->at[0])[0];
    int kept = 0;
    for (int i = 0; i < warp->copies.count; i++) {
        const AsyncCopy *copy = &warp->copies.items[i];
        if (mask & lane_bit[copy->lane] &&
            warp->committed[copy->lane] - copy->group > pending_groups)
            finish_copy(warp, copy);
        else
            warp->copies.items[kept++] = *copy;
    }
    warp->copies.count = kept;
}
