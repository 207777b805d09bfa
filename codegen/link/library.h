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
} Library;

/* True if `path` is a file that starts as ELF files do. */
bool is_library(const char *path);

/* The library stays loaded for the life of the arena; free its models and contexts before that. */
MUST_USE bool library_open(Arena *arena, const char *path, Library *library, Diag *diag);

#endif
