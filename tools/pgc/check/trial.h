/* One way of computing the program, held against the interpreter's results for the original. */
#ifndef PGC_TOOLS_PGC_CHECK_TRIAL_H
#define PGC_TOOLS_PGC_CHECK_TRIAL_H

#include "tools/pgc/check/evaluate.h"

typedef struct Reference {
    Job *job;
    Passes passes, decomposition; /* for code generation, and for the interpreter */
    const Tensor *inputs;
    Results expected;   /* the outputs, then the `telling_values` */
    const char **names; /* of each of those, for messages */
    int input_count, output_count;
    double tolerance;
} Reference;

MUST_USE bool reference_compute(Job *job, Reference *reference);

/* The program after the passes. Destroy the job's arena when done. */
typedef struct Trial {
    Job job;
    Program *program;   /* NULL on an error, which is in the job's Diag */
    bool is_probed;     /* it returns the `telling_values` too */
    Instruments record; /* of its rewrites */
} Trial;

/* Runs the passes under `instruments`, whose arena is ignored. */
Trial trial_begin(const Reference *reference, bool is_probed, Instruments instruments);

/* Probes add and remove a few rewrites, so the numbers shift. This finds a rewrite of `from` among
 * those of `to`; NULL if it is not there. */
const Rewrite *trial_counterpart(const Rewrite *rewrite, const Trial *from, const Trial *to);

/* How the trial's results, or its failure to give any, differ from the reference; NULL if they do
 * not. Raises `*largest_error`, unless it is NULL. */
const char *trial_difference(const Reference *reference, const Trial *trial, Results results,
                             double *largest_error);

#endif
