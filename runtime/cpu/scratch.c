#include "runtime/cpu/scratch.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/region.h"

typedef struct Loan {
    alignas(CACHE_LINE) atomic_bool is_out;
    atomic_uintptr_t last_borrower; /* 0 before the first */
} Loan;

/* The pieces follow the loans. */
struct Scratch {
    int count;
    Loan loans[];
};

static size_t header_bytes(int count) { return sizeof(Scratch) + ((size_t)count * sizeof(Loan)); }

static char *piece_at(Scratch *scratch, int index) {
    return (char *)scratch + header_bytes(scratch->count) + ((size_t)index * SCRATCH_BYTES);
}

Scratch *pgc_scratch_create(int threads) {
    size_t header = header_bytes(threads);
    Scratch *scratch = aligned_alloc(CACHE_LINE, header + ((size_t)threads * SCRATCH_BYTES));
    if (!scratch) return NULL;
    memset(scratch, 0, header);
    scratch->count = threads;
    return scratch;
}

void pgc_scratch_destroy(Scratch *scratch) { free(scratch); }

void *pgc_scratch_take(Scratch *scratch) {
    uintptr_t self = (uintptr_t)pthread_self();
    for (bool takes_any = false;; takes_any = true) {
        for (int i = 0; i < scratch->count; i++) {
            Loan *loan = &scratch->loans[i];
            uintptr_t last = atomic_load_explicit(&loan->last_borrower, memory_order_relaxed);
            if (!takes_any && last && last != self) continue;
            if (atomic_exchange_explicit(&loan->is_out, true, memory_order_acquire)) continue;
            atomic_store_explicit(&loan->last_borrower, self, memory_order_relaxed);
            return piece_at(scratch, i);
        }
        if (takes_any) sched_yield();
    }
}

void pgc_scratch_put_back(Scratch *scratch, const void *piece) {
    Loan *loan = &scratch->loans[((const char *)piece - piece_at(scratch, 0)) / SCRATCH_BYTES];
    atomic_store_explicit(&loan->is_out, false, memory_order_release);
}
