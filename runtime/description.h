/* All that the runtime knows about one model. The compiler writes these tables as C. */
#ifndef PGC_RUNTIME_DESCRIPTION_H
#define PGC_RUNTIME_DESCRIPTION_H

#include <stdbool.h>

#include "runtime/generated.h"
#include "runtime/model.h"

/* For each axis of an input that is open, which of the open sizes it is. */
typedef struct InputAxes {
    int size[PGC_MAX_RANK];
} InputAxes;

typedef struct SizeRule {
    const char *left, *right; /* the two expressions */
    bool at_least;            /* else they must be equal */
    const char *reason;       /* with the origin */
} SizeRule;

/* A param that gets its memory at load. */
typedef struct LoadedParam {
    pgc_tensor_info tensor;
    size_t index;
    bool is_kept; /* else only `prepare` needs it */
} LoadedParam;

/* A param that checkpoints hold. The model has its initial value, or NULL for zeros. */
typedef struct StateParam {
    pgc_state_info info;
    size_t index;
} StateParam;

/* Where a mutable param lies in a state's memory. A coalesced one covers its parts. */
typedef struct StatePlace {
    size_t index, offset;
} StatePlace;

typedef struct GeneratedFunction {
    PlanFunction *plan;
    HostFunction *host;
    size_t plan_length;
} GeneratedFunction;

typedef struct EntryPoint {
    const char *name;
    pgc_info info;
    const InputAxes *input_axes;
    /* For each output, a bit for each axis whose size only a run finds. Such an output is made in
     * the region of its own number. May be NULL. */
    const unsigned *found_axes;
    size_t rule_count;
    const SizeRule *rules;
    const char *const *sites;
    bool uses_state;
    bool trains; /* it stores a trainable param */
    bool has_collectives;
    GeneratedFunction code;
} EntryPoint;

/* Its parameters are the address of a FailureRecord, the open sizes, and the buffers. */
typedef struct GpuEntry {
    const char *name;
    unsigned threads, shared_bytes, buffer_count;
} GpuEntry;

typedef struct GpuCode {
    int version; /* 80 for sm_80 */
    const char *ptx;
    size_t kernel_count;
    const GpuEntry *kernels;
} GpuCode;

typedef struct Description {
    size_t entry_count;
    const EntryPoint *entries; /* `run` calls the first */
    GeneratedFunction prepare, init;
    size_t region_count;     /* the most that any function uses */
    size_t collective_count; /* likewise */
    uint64_t fingerprint;    /* of a program that has any */
    const GpuCode *gpu;      /* NULL for the CPU */
    size_t size_count;
    const char *const *size_names, *const *checks;

    size_t param_count, bound_count, prepared_count, uploaded_count, state_count;
    const void *const *constants; /* for each param; NULL unless the library holds its data */
    const LoadedParam *bound;
    const LoadedParam *prepared; /* in the order of prepare's outputs */
    const LoadedParam *uploaded; /* the constants that a GPU needs copies of */
    const StateParam *state;
    size_t state_place_count, state_bytes;
    const StatePlace *state_places;
    const char *learning_rate; /* the name of that state; NULL if there is none */
    /* The weights file's name, for a model that is linked into something else. A library of its
     * own has NULL, and looks for a file that is named after it. */
    const char *weights_name;
} Description;

/* For a tensor without open sizes. */
static inline size_t pgc_info_bytes(const pgc_tensor_info *tensor) {
    size_t bytes = pgc_dtype_size(tensor->dtype);
    for (int32_t axis = 0; axis < tensor->rank; axis++) bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

#endif
