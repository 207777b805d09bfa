/* The state of a running block, which the handlers of instructions work on. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_WARP_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_WARP_H

#include <setjmp.h>
#include <string.h>

#include "tests/cuda/stand_in/machine/launch.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Counts synchronisations. What happened at an earlier time than one is ordered before it. */
typedef uint32_t Time;

/* Lanes that are at the same instruction. */
typedef struct Path {
    int next;
    Mask lanes;
    bool is_waiting;
} Path;

/* A `cp.async` of one thread that has not been waited for. */
typedef struct AsyncCopy {
    const char *from;
    uint32_t to, group;
    uint8_t lane, bytes, source_bytes;
} AsyncCopy;

typedef struct Block Block;
typedef struct Shadow Shadow;

struct Warp {
    char *registers, *local;
    Block *block;
    uint32_t index;
    Mask threads, live;
    Path paths[LANES];
    int path_count;
    const Instruction *barrier; /* that the whole warp waits at */
    Time synced[LANES][LANES];  /* when two lanes last met at a `bar.warp.sync` */
    VEC(AsyncCopy) copies;
    uint32_t committed[LANES]; /* groups of copies */
};

struct Block {
    const Launch *launch;
    Arena *arena;
    uint32_t index[3], warp_count;
    Warp *warps;
    char *shared;
    uint32_t shared_bytes;
    Shadow *shadow;
    Time now, last_barrier;
    Fault *fault;
    jmp_buf on_fault;
};

/* Uninitialised memory that lasts as long as the launch. */
void *allocate(Block *block, size_t bytes);

/* Ends the launch. */
_Noreturn void fault(const Warp *warp, const Instruction *in, uint32_t lane, FaultKind kind,
                     const char *format, ...) PRINTF_LIKE(5, 6);

/* Runs until the warp has exited or waits at a barrier; or, if asked, until its first branch. */
void run_warp(Warp *warp, bool only_start);

#define ROW(T, slot) ((T *)__builtin_assume_aligned(warp->registers + (slot), 64))
#define PREDICATE_AT(slot) (*ROW(Mask, slot))

static inline uint32_t first_lane(Mask mask) { return (uint32_t)__builtin_ctz(mask); }

/* A table, since not every processor can shift each element of a vector differently. */
#define FOUR_BITS(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
static const Mask lane_bit[LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),  FOUR_BITS(12),
                                     FOUR_BITS(16), FOUR_BITS(20), FOUR_BITS(24), FOUR_BITS(28)};

ALWAYS_INLINE void write_32(Warp *warp, Slot slot, const uint32_t *restrict values, Mask mask) {
    uint32_t *row = ROW(uint32_t, slot);
    if (mask == ALL_LANES)
        for (int i = 0; i < LANES; i++) row[i] = values[i];
    else
        for (int i = 0; i < LANES; i++)
            row[i] ^= (row[i] ^ values[i]) & -(uint32_t)((mask & lane_bit[i]) != 0);
}

ALWAYS_INLINE void write_64(Warp *warp, Slot slot, const uint64_t *restrict values, Mask mask) {
    uint64_t *row = ROW(uint64_t, slot);
    if (mask == ALL_LANES)
        for (int i = 0; i < LANES; i++) row[i] = values[i];
    else
        for (int i = 0; i < LANES; i++)
            row[i] ^= (row[i] ^ values[i]) & -(uint64_t)((mask & lane_bit[i]) != 0);
}

static inline void write_predicate(Warp *warp, Slot slot, Mask values, Mask mask) {
    PREDICATE_AT(slot) = (PREDICATE_AT(slot) & ~mask) | (values & mask);
}

static inline uint64_t read_lane(const Warp *warp, Slot slot, bool is_wide, uint32_t lane) {
    return is_wide ? ROW(uint64_t, slot)[lane] : ROW(uint32_t, slot)[lane];
}

static inline void write_lane(Warp *warp, Slot slot, bool is_wide, uint32_t lane, uint64_t value) {
    if (is_wide)
        ROW(uint64_t, slot)[lane] = value;
    else
        ROW(uint32_t, slot)[lane] = (uint32_t)value;
}

/* The low bits that a type has, extended as its sign says. */
static inline uint64_t extend(uint64_t bits, Type type) {
    int unused = 64 - 8 * type.bytes;
    return type.kind == SIGNED ? (uint64_t)((int64_t)(bits << unused) >> unused)
                               : bits << unused >> unused;
}

#endif
