/* Finding and reading a model's weights file. */
#ifndef PGC_RUNTIME_WEIGHTS_H
#define PGC_RUNTIME_WEIGHTS_H

#include "runtime/load.h"

/* Fills the memory that the model has for each bound param. The file must hold exactly those
 * tensors, unless it is a checkpoint. A NULL path means the file beside the library. */
pgc_status pgc_read_weights(const pgc_model *model, const char *path, pgc_error *error);

#endif
