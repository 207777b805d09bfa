/* How fast this machine can compute and read, to set a kernel's speed against. */
#ifndef PGC_TOOLS_PGC_PEAK_H
#define PGC_TOOLS_PGC_PEAK_H

/* Each a second, and 0 if it was not measured. */
typedef struct Peak {
    double flops; /* of f32 multiply-adds, with the widest vectors */
    double bytes; /* read in order from main memory */
} Peak;

/* On that many threads at once. */
Peak measure_peak(int threads);

#endif
