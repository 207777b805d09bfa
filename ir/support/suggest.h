/* Finding the name that a mistyped one was meant to be. */
#ifndef PGC_IR_SUPPORT_SUGGEST_H
#define PGC_IR_SUPPORT_SUGGEST_H

#include "ir/support/arena.h"

typedef struct Suggestion {
    const char *typed;
    const char *nearest; /* NULL while no candidate is near enough */
    size_t distance;     /* what the next candidate must beat */
} Suggestion;

Suggestion suggestion_for(const char *typed);
void suggestion_consider(Suggestion *suggestion, const char *candidate);
/* "; did you mean 'NAME'?", or "". */
const char *suggestion_text(Arena *arena, const Suggestion *suggestion);

#endif
