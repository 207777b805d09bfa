/* Vectors side by side in one, each from the start of a row, as coalesced params lie. The gradients
 * of a fused update lie so, and those in a *bucket*: the result of a fused `all_reduce`. */
#ifndef PGC_PASSES_OPTIMIZERS_BUCKETS_H
#define PGC_PASSES_OPTIMIZERS_BUCKETS_H

#include "passes/pass.h"

enum { ROW_WIDTH = 64 }; /* in elements: whole vectors and cache lines */

static inline int64_t padded_length(int64_t elements) {
    return rows_for(elements, ROW_WIDTH) * ROW_WIDTH;
}

/* With zeros in the gaps. Their lengths are fixed. */
Value *side_by_side(PassContext *context, Values vectors);

typedef struct Place {
    Value *bucket; /* NULL if it is in none */
    int64_t start;
} Place;

Place place_in_bucket(const Value *value);

#endif
