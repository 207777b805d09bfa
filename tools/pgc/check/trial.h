/* One way of computing the program, held against the interpreter's results for the original. */
#ifndef PGC_TOOLS_PGC_CHECK_TRIAL_H
#define PGC_TOOLS_PGC_CHECK_TRIAL_H

#include "tools/pgc/check/evaluate.h"

typedef struct Reference {
    Job *job;
    Passes passes;
    const Tensor *inputs;
    Results expected;   /* the outputs, then the `telling_values` */
    const char **names; /* of each of those, for messages */
    int input_count, output_count;
    double tolerance;
} Reference;

MUST_USE bool reference_compute(Job *job, Reference *reference);

/* The program after the passes. */
typedef struct Trial {
    Job job;
    Program *program;   /* NULL on an error, which is in the job's Diag */
    bool is_probed;     /* it returns the `telling_values` too */
    Instruments record; /* of its rewrites */
} Trial;

/* The program as users would compile it, watched as the flags ask and verified after each pass. */
Trial trial_as_flagged(const Reference *reference);
/* With only the first `limit` rewrites, or all for -1. Destroy its job's arena when done. */
Trial trial_begin(const Reference *reference, Passes passes, bool is_probed, int64_t limit);

/* Probes add and remove a few rewrites, so the numbers shift. This finds a rewrite of `from` among
 * those of `to`; NULL if it is not there. */
const Rewrite *trial_counterpart(const Rewrite *rewrite, const Trial *from, const Trial *to);

typedef struct Difference {
    const char *text; /* NULL if there is none */
    int index;        /* of the first result that differs; -1 if they cannot be compared */
    double error;     /* the largest so far */
} Difference;

/* How the trial's results, or its failure to give any, differ from the reference. */
Difference trial_difference(const Reference *reference, const Trial *trial, Results results);

#endif
