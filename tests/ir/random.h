/* Seeded choices that are the same on every machine. */
#ifndef PGC_TESTS_IR_RANDOM_H
#define PGC_TESTS_IR_RANDOM_H

#include "ir/support/arena.h"

typedef struct Random {
    uint64_t state;
} Random;

/* From `low` to `high`, both included. */
static inline int random_in(Random *r, int low, int high) {
    r->state = (r->state ^ (r->state >> 29)) * 0xd1342543de82ef95U + 0x9e3779b97f4a7c15U;
    return low + (int)((r->state >> 33) % (uint64_t)(high - low + 1));
}

static inline bool one_in(Random *r, int count) { return random_in(r, 1, count) == 1; }

#define PICK(r, array) ((array)[random_in(r, 0, COUNT_OF(array) - 1)])

#endif
