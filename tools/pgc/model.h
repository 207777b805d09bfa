/* Running a program the way its users will: through the library that `compile` ships. */
#ifndef PGC_TOOLS_PGC_MODEL_H
#define PGC_TOOLS_PGC_MODEL_H

#include "codegen/link/library.h"
#include "tools/pgc/inputs.h"
#include "tools/pgc/steps.h"

/* It lives as long as the job's arena. */
typedef struct Model {
    Library library;
    const pgc_info *info;
    pgc_model *weights;
    pgc_state *state; /* a fresh one; NULL if the model has none */
    pgc_context *context;
    pgc_tensor *inputs, *outputs;
    bool was_cached;
} Model;

/* Each returns NULL on an error. The first takes PROGRAM to be a compiled library. */
Model *model_open_library(Job *job);
Model *model_compile(Job *job, Passes passes, Program *program);

Inputs model_inputs(const Model *model);

/* The same tensor, as a library takes it and as the compiler does. The data is shared. */
pgc_tensor abi_tensor(const Tensor *tensor);
Tensor plain_tensor(const pgc_tensor *tensor);
/* Reports the error of a call into the library that failed. */
bool model_succeeded(Job *job, pgc_status status, const pgc_error *error);

/* Makes a new context, in place of any earlier one, and binds the state to it. */
MUST_USE bool model_new_context(Job *job, Model *model, bool profile);
/* The same, for runs on these inputs. */
MUST_USE bool model_prepare(Job *job, Model *model, const Tensor *inputs, bool profile);
MUST_USE bool model_run(Job *job, Model *model);
MUST_USE bool model_workspace_bytes(Job *job, const Model *model, size_t *bytes);
/* Its data lasts until the next run. */
Tensor model_output(const Model *model, int index);

#endif
