/* Loading a compiled model into this process. */
#ifndef PGC_CODEGEN_LINK_LIBRARY_H
#define PGC_CODEGEN_LINK_LIBRARY_H

#include "ir/support/file.h"
#include "runtime/model.h"

/* The library's exports, without their prefix. docs/c-api.md says what each does. */
typedef struct Library {
    const char *name; /* the prefix */
    pgc_abi_version_function *abi_version;
    pgc_info_function *info;
    pgc_load_function *load;
    pgc_free_function *free;
    pgc_query_function *query;
    pgc_context_create_function *context_create;
    pgc_context_free_function *context_free;
    pgc_run_function *run;
    pgc_profile_function *profile;

    /* All NULL for a model with one entry point and no state. */
    pgc_entry_name_function *entry_name;
    pgc_entry_info_function *entry_info;
    pgc_entry_query_function *entry_query;
    pgc_call_function *call;
    pgc_step_function *step;
    pgc_evaluate_function *evaluate;
    pgc_state_create_function *state_create;
    pgc_state_free_function *state_free;
    pgc_context_bind_function *context_bind;
    pgc_state_info_function *state_info;
    pgc_state_tensor_function *state_tensor;
    pgc_learning_rate_function *learning_rate;
    pgc_set_learning_rate_function *set_learning_rate;
    pgc_note_function *note;
    pgc_set_note_function *set_note;
    pgc_state_save_function *state_save;
    pgc_state_load_function *state_load;
    pgc_saved_create_function *saved_create;
    pgc_saved_free_function *saved_free;
    pgc_forward_function *forward;
    pgc_backward_function *backward;

    /* NULL for a model that runs on the CPU. */
    pgc_wait_function *wait;
    pgc_transfer_function *transfer;

    pgc_context_join_function *context_join; /* NULL for a model without collectives */
} Library;

/* True if `path` is a file that starts as ELF files do. */
bool is_library(const char *path);

/* Where in the file the data of a symbol lies; -1 if nowhere, or if the symbols were stripped. */
int64_t library_find_data(Bytes file, const char *name);

/* The library stays loaded for the life of the arena; free its models and contexts before that. */
MUST_USE bool library_open(Arena *arena, const char *path, Library *library, Diag *diag);

#endif
