/* Writing error messages. All of these accept a NULL error, and escape control characters. */
#ifndef PGC_RUNTIME_ERROR_H
#define PGC_RUNTIME_ERROR_H

#include "runtime/model.h"

/* Starts the message. */
__attribute__((format(printf, 2, 3))) void pgc_error_set(pgc_error *error, const char *format, ...);
__attribute__((format(printf, 2, 3))) void pgc_error_add(pgc_error *error, const char *format, ...);

/* Adds a type, as in `f32[1,3]`. */
void pgc_error_add_type(pgc_error *error, pgc_dtype dtype, int32_t rank, const int64_t *shape);

/* For `return FAIL(error, PGC_BAD_INPUT, "...")`. */
#define FAIL(error, status, ...) (pgc_error_set(error, __VA_ARGS__), (pgc_status)(status))

#define OUT_OF_MEMORY(error) FAIL(error, PGC_NO_RESOURCES, "out of memory")

/* Returns from the calling function if `pointer`, an argument, is NULL. */
#define REQUIRE(pointer, what, error)                                                          \
    do {                                                                                       \
        if (!(pointer)) return FAIL(error, PGC_BAD_ARGUMENT, "expected " what ", found NULL"); \
    } while (0)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                          \
    do {                                   \
        pgc_status tried = (call);         \
        if (tried != PGC_OK) return tried; \
    } while (0)

#endif
