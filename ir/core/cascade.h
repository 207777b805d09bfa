/* Cascades: kernels that run together, a line of their images at a time.
 *
 * A cascade is a `fused` op whose body holds scheduled kernels, its stages, in place of primitives.
 * Only the last one's result is stored. Of each other, a ring in scratch memory holds the few
 * lines that later stages have yet to read, so it never leaves the cache. */
#ifndef PGC_IR_CORE_CASCADE_H
#define PGC_IR_CORE_CASCADE_H

#include "ir/core/kernel.h"

enum { MOST_CASCADE_STAGES = 12, MOST_RING_BYTES = 1 << 20 };

/* Line y of one image needs the lines from stride * y + low to stride * y + high of another. */
typedef struct LineReach {
    int64_t stride, low, high;
} LineReach;

typedef struct CascadeStage {
    const Op *kernel;
    LineReach reach;    /* from the cascade's result to this stage's */
    int64_t ring_lines; /* 0 for the last stage */
} CascadeStage;

typedef struct Cascade {
    CascadeStage stages[MOST_CASCADE_STAGES]; /* from the last to the first */
    int count;
    int64_t ring_bytes;
} Cascade;

bool kernel_is_cascade(const Op *op);
/* Puts `kernel` before the stages so far, which must be all its readers; or says why it cannot. */
const char *cascade_prepend(Cascade *cascade, const Op *kernel);
/* The stages of a `fused` op's body, or what is wrong with them. */
const char *cascade_read(const Block *body, Cascade *cascade);
/* The stage that computes `value`, or NULL. */
const CascadeStage *cascade_stage_of(const Cascade *cascade, const Value *value);
int64_t stage_ring_bytes(const CascadeStage *stage);
/* The arithmetic on lines that both sides need, where the result is cut between two threads. */
int64_t stage_overlap_flops(const CascadeStage *stage);
/* That of all its stages; 0 for an op that is no cascade. */
int64_t kernel_overlap_flops(const Op *op);
/* Whether its tiles run on from line to line unless it is annotated `by_line`. */
bool kernel_is_dense_conv(const Op *kernel);

#endif
