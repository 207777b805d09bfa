/* How large a program may be; docs/limits.md has every limit. These are checked before the memory
 * that they bound is spent. */
#ifndef PGC_IR_FORMATS_LIMITS_H
#define PGC_IR_FORMATS_LIMITS_H

#include "ir/support/file.h"

#define MAX_PROGRAM_BYTES ((size_t)2 << 30)

enum {
    MAX_SOURCE_OPS = 1 << 18,
    MAX_TEXT_OPS = 1 << 21, /* a dump has several for each op of its source */
    MAX_FUNCTIONS = 1 << 10,
    MAX_PARTS = 1 << 25, /* JSON's values, or protobuf's fields */
};

/* `what` is as in "ops". */
MUST_USE bool check_limit(size_t found, size_t most, const char *what, Diag *diag);

#endif
