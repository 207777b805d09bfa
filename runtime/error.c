#include "runtime/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append(pgc_error *error, const char *format,
                                                         va_list args) {
    char raw[sizeof error->message];
    if (vsnprintf(raw, sizeof raw, format, args) < 0) return;
    char *end = error->message + strlen(error->message);
    const char *limit = error->message + sizeof error->message - sizeof "\\x00";
    for (const unsigned char *at = (unsigned char *)raw; *at && end <= limit; at++) {
        if (*at < ' ' || *at == 0x7f)
            end += snprintf(end, sizeof "\\x00", "\\x%02x", *at);
        else
            *end++ = (char)*at;
    }
    *end = '\0';
}

void pgc_error_set(pgc_error *error, const char *format, ...) {
    if (!error) return;
    error->message[0] = '\0';
    va_list args;
    va_start(args, format);
    append(error, format, args);
    va_end(args);
}

void pgc_error_add(pgc_error *error, const char *format, ...) {
    if (!error) return;
    va_list args;
    va_start(args, format);
    append(error, format, args);
    va_end(args);
}

void pgc_error_add_type(pgc_error *error, pgc_dtype dtype, int32_t rank, const int64_t *shape) {
    static const char *const names[] = {"f32", "f64", "f16", "bf16", "i8",
                                        "i16", "i32", "i64", "u8",   "bool"};
    pgc_error_add(error, "%s[", pgc_dtype_size(dtype) ? names[dtype] : "unknown");
    for (int32_t axis = 0; axis < rank; axis++)
        pgc_error_add(error, "%s%" PRId64, axis ? "," : "", shape[axis]);
    pgc_error_add(error, "]");
}
