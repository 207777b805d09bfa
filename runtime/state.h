/* A model's mutable params, as contexts and checkpoints see them. */
#ifndef PGC_RUNTIME_STATE_H
#define PGC_RUNTIME_STATE_H

#include "runtime/load.h"
#include "runtime/notes.h"

struct pgc_state {
    const pgc_model *model;
    Region memory;
    Note *notes;
    void *params[]; /* the model's, except that the mutable ones lie in `memory` */
};

/* A state whose mutable params are all zeros. */
pgc_status pgc_state_allocate(const pgc_model *model, pgc_state **state, pgc_error *error);

/* Where the host can read a param's values: in place, or in `spare`. */
pgc_status pgc_state_view(const pgc_state *state, const StateParam *param, Region *spare,
                          void **view, pgc_error *error);

static inline bool pgc_is_mutable(const StateParam *param) {
    return param->info.kind != PGC_FROZEN;
}

#endif
