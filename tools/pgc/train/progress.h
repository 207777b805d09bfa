/* What `pgc train` shows while it runs: a bar on a terminal, and plain lines anywhere else. */
#ifndef PGC_TOOLS_PGC_TRAIN_PROGRESS_H
#define PGC_TOOLS_PGC_TRAIN_PROGRESS_H

#include <stdio.h>

#include "ir/support/arena.h"

typedef struct Progress {
    FILE *stream;
    bool is_terminal, has_bar;
    int64_t last_step;
    /* Of the steps since it was last shown. Times are in nanoseconds. */
    int64_t shown_at, steps, rows, losses;
    double loss_sum;
} Progress;

/* Without a stream it shows nothing. */
Progress progress_begin(FILE *stream, int64_t last_step);
/* Steps count from 1. A loss that is not finite is left out of the mean that is shown. */
void progress_step(Progress *progress, int64_t step, int64_t rows, double loss);
/* A line that stays. */
void progress_print(Progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the bar behind, so that other text may follow. */
void progress_end(Progress *progress);

#endif
