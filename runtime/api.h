/* The model ABI's functions. A model exports them through wrappers that carry its prefix. */
#ifndef PGC_RUNTIME_API_H
#define PGC_RUNTIME_API_H

#include "runtime/description.h"

/* The first that this processor can run, or else the last. The list ends in NULL. */
const Description *pgc_choose(const Description *const *versions);

pgc_status pgc_load(const Description *description, const pgc_load_options *options,
                    pgc_model **model, pgc_error *error);
pgc_free_function pgc_free;
pgc_query_function pgc_query;
pgc_context_create_function pgc_context_create;
pgc_context_free_function pgc_context_free;
pgc_run_function pgc_run;
pgc_profile_function pgc_profile;

const char *pgc_entry_name(const Description *description, size_t index);
const pgc_info *pgc_entry_info(const Description *description, const char *entry);
pgc_entry_query_function pgc_entry_query;
pgc_call_function pgc_call;

pgc_state_create_function pgc_state_create;
pgc_state_free_function pgc_state_free;
pgc_context_bind_function pgc_context_bind;
const pgc_state_info *pgc_describe_state(const Description *description, size_t index);
pgc_state_tensor_function pgc_state_tensor;
pgc_learning_rate_function pgc_learning_rate;
pgc_set_learning_rate_function pgc_set_learning_rate;
pgc_note_function pgc_note;
pgc_set_note_function pgc_set_note;
pgc_state_save_function pgc_state_save;
pgc_state_load_function pgc_state_load;

pgc_saved_create_function pgc_saved_create;
pgc_saved_free_function pgc_saved_free;
pgc_forward_function pgc_forward;
pgc_backward_function pgc_backward;

pgc_context_join_function pgc_context_join;

/* Only for a GPU. */
pgc_wait_function pgc_wait;
pgc_transfer_function pgc_transfer;

#endif
