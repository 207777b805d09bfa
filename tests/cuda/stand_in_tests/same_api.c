/* Compiles only if the stand-in's declarations and constants agree with those of cuda.h. */
#if __has_include(<cuda.h>)
#include <cuda.h>
#endif

#include "tests/cuda/stand_in/api.h"

#define SAME_ERROR(name, value) _Static_assert(CUDA_ERROR_##name == (value), #name);
#define SAME_CONSTANT(name, value) _Static_assert(name == (value), #name);

CUDA_ERRORS(SAME_ERROR)
CUDA_CONSTANTS(SAME_CONSTANT)
