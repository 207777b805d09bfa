/* The model ABI's functions. A model exports them through wrappers that carry its prefix. */
#ifndef PGC_RUNTIME_API_H
#define PGC_RUNTIME_API_H

#include "runtime/description.h"

pgc_status pgc_load(const Description *description, const pgc_load_options *options,
                    pgc_model **model, pgc_error *error);
pgc_free_function pgc_free;
pgc_query_function pgc_query;
pgc_context_create_function pgc_context_create;
pgc_context_free_function pgc_context_free;
pgc_run_function pgc_run;
pgc_profile_function pgc_profile;

#endif
