/* What `pgc bench` measured, as a table or as JSON. */
#ifndef PGC_TOOLS_PGC_BENCH_REPORT_H
#define PGC_TOOLS_PGC_BENCH_REPORT_H

#include "tools/pgc/inputs.h"
#include "tools/pgc/peak.h"

typedef struct Measurement {
    Inputs inputs;
    const Tensor *tensors;
    int threads, runs, kernels;
    double median_ms, min_ms, compile_ms;
    bool was_cached;
    size_t workspace_bytes;
    int64_t bytes_moved;
    pgc_profile_entry *launches; /* one a kernel, with its median time; NULL without --profile */
    Peak peak;                   /* not measured for a GPU */
} Measurement;

void report_as_text(Text *out, const Measurement *m);
void report_as_json(Text *out, const Measurement *m);

#endif
