/* What the stand-in offers tests besides the driver's API. Link with it, or use dlsym.
 *
 * The environment says what machine it is, at each cuInit:
 *   STAND_IN_CAPABILITY      such as 75; 90 by default
 *   STAND_IN_DEVICES         how many GPUs; 1 by default
 *   STAND_IN_DRIVER_VERSION  13000 by default */
#ifndef PGC_TESTS_CUDA_STAND_IN_CONTROLS_H
#define PGC_TESTS_CUDA_STAND_IN_CONTROLS_H

#include <stdint.h>

typedef struct StandInCounters {
    int64_t calls;    /* of the API, but for the names of errors */
    int64_t mistakes; /* calls that were refused, and kernels that faulted */
    int64_t launches, graph_launches, copies, synchronisations; /* calls of each kind */
    int64_t captures;                                           /* graphs that were instantiated */
    int64_t kernels;                                            /* that have run, in graphs too */
    /* What exists now. Objects are modules, streams, events, graphs and references to contexts. */
    int64_t allocations, allocated_bytes, objects, pending_work;
} StandInCounters;

#pragma GCC visibility push(default)

StandInCounters stand_in_counters(void);

/* Makes the `nth` call from now, counting from 1, return `result` and do nothing. 0 cancels it. */
void stand_in_fail_call(int64_t nth, unsigned result);

/* The name of the function that last failed in that way, or NULL. */
const char *stand_in_failed_call(void);

#pragma GCC visibility pop

#endif
