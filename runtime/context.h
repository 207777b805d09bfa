/* A context, as the parts of a call see it. */
#ifndef PGC_RUNTIME_CONTEXT_H
#define PGC_RUNTIME_CONTEXT_H

#include "runtime/launcher.h"
#include "runtime/plan.h"
#include "runtime/state.h"

struct pgc_context {
    const pgc_model *model;
    pgc_state *bound_state;
    pgc_state *own_state; /* made by a `run` that finds none bound */
    Launcher launcher;
    Plan *plans; /* one for each entry point, so that calling them in turn plans nothing anew */
    Plan *plan;  /* that of the call in progress */
    Region callers_workspace, own_workspace;
    Region lent;     /* the outputs that the caller borrows */
    Region shown;    /* their copies on the host, if they are made on a GPU */
    void *buffers[]; /* the inputs' data, and then the outputs' */
};

static inline pgc_state *pgc_context_state(const pgc_context *context) {
    return context->bound_state ? context->bound_state : context->own_state;
}

static inline bool pgc_wants_loan(const pgc_tensor *output) {
    return !output->capacity && (!output->data || output->borrowed);
}

pgc_status pgc_find_entry(const Description *description, const char *name,
                          const EntryPoint **entry, pgc_error *error);

/* As pgc_call. Borrowed outputs stay on the device if `shown` is NULL. */
pgc_status pgc_call_named(pgc_context *context, const char *entry, const pgc_tensor *inputs,
                          size_t input_count, pgc_tensor *outputs, size_t output_count,
                          Region *shown, pgc_error *error);

pgc_status pgc_check_buffers(const pgc_context *context, const pgc_tensor *inputs,
                             const pgc_tensor *outputs, pgc_error *error);
pgc_status pgc_lend_outputs(pgc_context *context, pgc_tensor *outputs, size_t count,
                            pgc_error *error);
/* Outputs of a found size are lent from where they were made, or copied to the caller's memory. */
pgc_status pgc_deliver_found_outputs(pgc_context *context, pgc_tensor *outputs, pgc_error *error);

#endif
