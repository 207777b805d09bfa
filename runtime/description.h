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
    bool read_by_run;
} LoadedParam;

typedef struct GeneratedFunction {
    PlanFunction *plan;
    HostFunction *host;
    size_t plan_length;
} GeneratedFunction;

typedef struct Description {
    pgc_info info;
    const InputAxes *input_axes;
    /* For each output, a bit for each axis whose size only a run finds. Such an output is made in
     * the region of its own number. May be NULL. */
    const unsigned *found_axes;
    size_t region_count;
    size_t size_count, rule_count;
    const char *const *size_names;
    const SizeRule *rules;
    const char *const *sites, *const *checks;

    size_t param_count, prepared_count;
    const void *const *constants; /* for each param; NULL for all but constants */
    const LoadedParam *bound;     /* info.external_count of them */
    const LoadedParam *prepared;  /* in the order of prepare's outputs */
    /* The weights file's name, for a model that is linked into something else. A library of its
     * own has NULL, and looks for a file that is named after it. */
    const char *weights_name;

    GeneratedFunction run, prepare;
} Description;

#endif
