/* Finding and reading a model's weights file. */
#ifndef PGC_RUNTIME_WEIGHTS_H
#define PGC_RUNTIME_WEIGHTS_H

#include "runtime/description.h"

/* Fills the memory that `params` has for each bound param. The file must hold exactly those
 * tensors. A NULL path means the file beside the library. */
pgc_status pgc_read_weights(const Description *description, const char *path, void *const *params,
                            pgc_error *error);

static inline size_t pgc_param_bytes(const LoadedParam *param) {
    size_t bytes = pgc_dtype_size(param->tensor.dtype);
    for (int32_t i = 0; i < param->tensor.rank; i++) bytes *= (size_t)param->tensor.shape[i];
    return bytes;
}

#endif
