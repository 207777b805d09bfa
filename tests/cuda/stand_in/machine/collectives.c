/* Instructions by which threads talk to each other. */
#include "tests/cuda/stand_in/machine/handlers.h"
#include "tests/cuda/stand_in/machine/shadow.h"

static Mask members_of(const Warp *warp, const Instruction *in, uint32_t lane) {
    return ROW(Mask, in->members)[lane] & warp->threads;
}

/* Negative if it is out of range. */
static int source_lane(ShuffleMode mode, int lane, uint32_t b, uint32_t c) {
    int step = (int)(b & 31), clamp = (int)(c & 31), segment = (int)(c >> 8 & 31);
    int first = lane & segment, bound = first | (clamp & ~segment);
    if (mode == SHUFFLE_UP) return lane - step >= bound ? lane - step : -1;
    int source = mode == SHUFFLE_DOWN   ? lane + step
                 : mode == SHUFFLE_BFLY ? lane ^ step
                                        : first | (step & ~segment);
    return source <= bound ? source : -1;
}

void run_shuffle(Warp *warp, const Instruction *in, Mask mask) {
    uint32_t values[LANES] = {0};
    Mask in_range = 0;
    FOR_EACH_LANE (lane, mask) {
        int source = source_lane(in->mode, (int)lane, ROW(uint32_t, in->at[3])[lane],
                                 ROW(uint32_t, in->at[4])[lane]);
        if (source >= 0)
            in_range |= lane_bit[lane];
        else
            source = (int)lane;
        if (!(members_of(warp, in, lane) & lane_bit[source]))
            fault(warp, in, lane, FAULT_OTHER, "a shuffle reads lane %d, which takes no part",
                  source);
        values[lane] = ROW(uint32_t, in->at[2])[source];
    }
    write_32(warp, in->at[0], values, mask);
    write_predicate(warp, in->at[1], in_range, mask);
}

void run_vote(Warp *warp, const Instruction *in, Mask mask) {
    Mask votes = PREDICATE_AT(in->at[1]);
    FOR_EACH_LANE (lane, mask) {
        Mask members = members_of(warp, in, lane), yes = votes & members;
        bool result = in->mode == VOTE_ANY ? yes : yes == members || (in->mode == VOTE_UNI && !yes);
        if (in->mode == VOTE_BALLOT)
            write_lane(warp, in->at[0], false, lane, yes);
        else
            write_predicate(warp, in->at[0], result ? ALL_LANES : 0, lane_bit[lane]);
    }
}

void run_block_vote(Warp *warp, const Instruction *in, Mask mask) {
    Warp *first = warp->block->warps, *end = first + warp->block->warp_count;
    uint32_t yes = 0, all = 0;
    for (warp = first; warp < end; warp++) {
        yes += (uint32_t)__builtin_popcount(PREDICATE_AT(in->at[1]) & warp->threads);
        all += (uint32_t)__builtin_popcount(warp->threads);
    }
    bool result = in->mode == VOTE_ANY ? yes : yes == all;
    for (warp = first; warp < end; warp++)
        if (in->mode == VOTE_COUNT)
            FOR_EACH_LANE (lane, mask) write_lane(warp, in->at[0], false, lane, yes);
        else
            write_predicate(warp, in->at[0], result ? ALL_LANES : 0, mask);
}

void run_warp_reduction(Warp *warp, const Instruction *in, Mask mask) {
    const uint32_t *values = ROW(uint32_t, in->at[1]);
    uint32_t results[LANES] = {0};
    FOR_EACH_LANE (lane, mask) {
        results[lane] = values[lane];
        FOR_EACH_LANE (other, members_of(warp, in, lane) & ~lane_bit[lane])
            results[lane] = (uint32_t)combine(in->mode, in->type, results[lane], values[other], 0);
    }
    write_32(warp, in->at[0], results, mask);
}

void run_active_mask(Warp *warp, const Instruction *in, Mask mask) {
    FOR_EACH_LANE (lane, mask) write_lane(warp, in->at[0], false, lane, mask);
}

void run_warp_barrier(Warp *warp, const Instruction *in, Mask mask) {
    while (mask) {
        Mask members = members_of(warp, in, first_lane(mask));
        order_lanes(warp, members);
        mask &= ~members;
    }
}

void run_trap(Warp *warp, const Instruction *in, Mask mask) {
    fault(warp, in, first_lane(mask), FAULT_OTHER, "the thread executes a trap");
}
