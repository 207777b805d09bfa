/* Parsing JSON, within the limits. */
#ifndef PGC_IR_FORMATS_JSON_H
#define PGC_IR_FORMATS_JSON_H

#include <jansson.h>

#include "ir/support/file.h"

/* It lives as long as the arena. `flags` are Jansson's, and `what` starts an error in the syntax.
 * NULL on an error. */
json_t *parse_json(Arena *arena, Bytes text, size_t flags, const char *what, Diag *diag);

#endif
