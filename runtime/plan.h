/* From the inputs' shapes to the sizes of everything else, with all the checks on the way. */
#ifndef PGC_RUNTIME_PLAN_H
#define PGC_RUNTIME_PLAN_H

#include "runtime/description.h"

typedef struct Plan {
    const Description *description;
    const EntryPoint *entry;
    int64_t *sizes;       /* the open sizes */
    int64_t *values;      /* what the plan function made of them */
    int64_t *trial_sizes; /* after an update, a copy of `sizes` for the run to complete */
    int64_t *final_values;
    bool is_valid;
} Plan;

/* The plan must be released even if this fails. */
pgc_status pgc_plan_init(Plan *plan, const Description *description, const EntryPoint *entry,
                         pgc_error *error);
void pgc_plan_release(Plan *plan);

/* Checks the numbers of tensors and the inputs' types and shapes, and sets the outputs' types and
 * shapes. Computes nothing if the shapes are those of the last call. */
pgc_status pgc_plan_update(Plan *plan, const pgc_tensor *inputs, size_t input_count,
                           pgc_tensor *outputs, size_t output_count, pgc_error *error);

/* The bits of the output's axes that only a run finds. An update gives them as -1. */
static inline unsigned pgc_found_axes(const EntryPoint *entry, size_t output) {
    return entry->found_axes ? entry->found_axes[output] : 0;
}
static inline bool pgc_has_open_size(const pgc_tensor *tensor) {
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] < 0) return true;
    return false;
}
/* Sets those, after a run. */
void pgc_plan_complete(Plan *plan, pgc_tensor *outputs);

static inline size_t pgc_plan_workspace_bytes(const Plan *plan) { return (size_t)plan->values[0]; }

/* Starts a message with "input 'x': ", or with "output 2: " for a tensor without a name. */
void pgc_error_about(pgc_error *error, const char *kind, const pgc_tensor_info *all, size_t index);

#endif
