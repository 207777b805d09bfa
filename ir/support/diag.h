/* Errors, collected as lines of text. A zeroed Diag is empty. */
#ifndef PGC_IR_SUPPORT_DIAG_H
#define PGC_IR_SUPPORT_DIAG_H

#include "ir/support/arena.h"

enum { DIAG_CAPACITY = 16 << 10 };

typedef struct Diag {
    int count;                /* errors reported, repeats included */
    char text[DIAG_CAPACITY]; /* one error a line, each ending in a newline */
} Diag;

static inline bool diag_ok(const Diag *diag) { return diag->count == 0; }

/* Adds a line, unless it is already there. Control characters are escaped, so a name from a model
 * stays text on a terminal. Returns false, for `return diag_error(...)`. */
bool diag_error(Diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "context: " before every line so far. Returns false. */
bool diag_context(Diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
